"""What all coders have in common: the tree that they get, their task, and the commit that they leave."""

import re
import textwrap
from collections.abc import Awaitable, Callable

from agents.coders.briefing import briefing
from agents.coders.prompts import clip, one_line
from agents.coders.tasks import LONGEST_CLAIM, Assignment, Attempt, Stop
from agents.coders.workbench import Workbench, open_workbench
from agents.jobs.channel import Channel
from agents.workspace.recipe import Recipe
from agents.workspace.repository import Conflict
from agents.workspace.workspace import Workspace
from config.problem import Transient
from config.value import Value

_MOST_PARTIALS = 4


class Claim(Value):
    """What a coder says of the files that it leaves."""

    subject: str = ""
    summary: str = ""
    stopped: Stop = ""


async def carry_out(
    assignment: Assignment,
    workspace: Workspace,
    recipe: Recipe,
    channel: Channel,
    work: Callable[[Workbench, str], Awaitable[Claim]],
    *,
    agent: bool = False,
) -> Attempt:
    """`work` is given the tree and the task. `agent`: it has tools of its own.

    An outage is raised only if it costs no edits. Otherwise it stops the attempt, and is its summary.
    """
    repository, base, start = workspace.repository, assignment.base, assignment.start
    earlier = ""
    if start != base:
        # If the base has moved on, the earlier attempt's tree alone would undo what came in between.
        try:
            start = await repository.combine(base, start, "Combine the earlier attempt with the base")
        except Conflict:
            start = base
        earlier = await repository.diff(base, start)
    partials = [
        (
            partial,
            await repository.diff(await repository.merge_base(base, partial.commit) or base, partial.commit),
        )
        for partial in assignment.partials[:_MOST_PARTIALS]
    ]
    async with open_workbench(workspace, recipe, base, channel, start) as bench:
        task = await briefing(
            "fixer-task",
            bench,
            assignment.request,
            assignment.hits,
            runbooks=assignment.runbooks,
            brief=assignment.brief,
            earlier=earlier,
            failure=assignment.failure,
            partials=partials,
            variant=assignment.variant,
            agent=agent,
        )
        outage = None
        try:
            claim = await work(bench, task)
        except Transient as trouble:
            outage, claim = trouble, Claim(summary=str(trouble), stopped="outage")
        summary = clip(claim.summary, LONGEST_CLAIM).strip()
        message = _message(claim.subject.strip() or assignment.request.title, summary)
        head = await bench.tree.commit(message) or start
    changed = await repository.tree_id(head) != await repository.tree_id(base)
    if outage and (head == start or not changed):
        raise outage
    commit = await repository.squash(base, head, message) if changed else None
    return Attempt(commit=commit, summary=summary, stopped=claim.stopped)


def _message(subject: str, summary: str) -> str:
    body = "\n".join(
        textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False)
        for line in summary.splitlines()
    )
    subject = one_line(subject.strip().partition("\n")[0]) or "Make the requested change"
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", "", f"{subject}\n\n{body}".strip())
