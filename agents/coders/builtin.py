"""The built-in coder: one attempt at a change."""

import re
import textwrap

from pydantic import Field

from agents.coders.briefing import briefing
from agents.coders.conversation import Role, converse
from agents.coders.prompts import clip, one_line
from agents.coders.tasks import LONGEST_CLAIM, Assignment, Attempt
from agents.coders.tool import Answer
from agents.coders.tools import CHANGING, LOOKING
from agents.coders.workbench import open_workbench
from agents.jobs.channel import Channel
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace
from config.model import ModelSettings


class Finish(Answer):
    """Ends your attempt. The files, as they are now, become one commit."""

    subject: str = Field(
        description="That commit's subject: at most 72 characters, in this repository's style."
    )
    summary: str = Field(
        description="Its body, which the approver reads: a few plain sentences on what was wrong, what you "
        "changed and anything left undone. If you changed nothing, why."
    )


FIXER = Role("fixer", Finish, (*LOOKING, *CHANGING))


async def code(
    settings: ModelSettings, assignment: Assignment, workspace: Workspace, recipe: Recipe, channel: Channel
) -> Attempt:
    repository, base, start = workspace.repository, assignment.base, assignment.start
    earlier = ""
    if start != base:
        # If the base has moved on, the earlier attempt's tree alone would undo what came in between.
        start = await repository.combine(base, start, "Combine the earlier attempt with the base")
        earlier = await repository.diff(base, start)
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
        )
        ending = await converse(settings, FIXER, task, channel, bench.use, channel.remarks)
        answer = ending.answer or Finish(subject="", summary="")
        message = _message(answer.subject.strip() or assignment.request.title, answer.summary)
        head = await bench.tree.commit(message) or start
    changed = await repository.tree_id(head) != await repository.tree_id(base)
    return Attempt(
        commit=await repository.squash(base, head, message) if changed else None,
        summary=clip(answer.summary or ending.said, LONGEST_CLAIM).strip(),
        stopped=ending.stopped,
    )


def _message(subject: str, summary: str) -> str:
    lines = clip(summary, LONGEST_CLAIM).strip().splitlines()
    body = "\n".join(
        textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in lines
    )
    subject = one_line(subject.strip().partition("\n")[0]) or "Make the requested change"
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", "", f"{subject}\n\n{body}".strip())
