"""What a model does for a custom member, and for a sentence on a route. None means that it gave no answer."""

from pydantic import Field

from agents.coders.assignment import Claim, carry_out
from agents.coders.briefing import briefing
from agents.coders.conversation import Role, converse
from agents.coders.prompts import clip, render
from agents.coders.tasks import LONGEST_CLAIM, Attempt
from agents.coders.tool import Answer
from agents.coders.tools import CHANGING, LOOKING
from agents.coders.workbench import Workbench, open_workbench
from agents.jobs.custom import Judge, Opinion, ReadFor, WriteFor
from agents.jobs.job import Site
from agents.workspace.repository import Conflict
from config.problem import Transient


class Reading(Answer):
    """Ends your turn."""

    passed: bool = Field(description="False sends the work back.")
    summary: str = Field(
        min_length=1, description="What you found. For each fault: its path and line, and the remedy."
    )


class Writing(Answer):
    """Ends your turn. The files, as they are now, become the team's change."""

    summary: str = Field(description="One to three plain sentences on what you added, or why nothing.")


class Judgement(Answer):
    """Gives your answer."""

    holds: bool | None = Field(
        None, description="Whether the statement is true of this work, if you can tell."
    )
    why: str = Field("", description="One sentence.")


READER = Role("reader", Reading, LOOKING, most_steps=20)
WRITER = Role("writer", Writing, (*LOOKING, *CHANGING))
JUDGE = Role("judge", Judgement, most_steps=3)


async def read(job: ReadFor, site: Site) -> Opinion | None:
    """In a tree that is thrown away."""
    async with open_workbench(site.workspace, job.recipe, job.base, site.channel, job.commit) as bench:
        task = await briefing(
            "reader-task", bench, job.request, member=job.member, instructions=job.instructions, diff=job.diff
        )
        answer = (await converse(site.settings, READER, task, site.channel, bench.use)).answer
    return Opinion(yes=answer.passed, why=clip(answer.summary.strip(), LONGEST_CLAIM)) if answer else None


async def write(job: WriteFor, site: Site) -> Attempt:
    repository, assignment = site.workspace.repository, job.assignment
    (made,) = await repository.log(assignment.start, limit=1)
    try:
        start = await repository.combine(assignment.base, assignment.start, made.subject)
    except Conflict:
        return Attempt(commit=None, summary="The change conflicts with its base, so I left it alone.")
    said = ""

    async def work(bench: Workbench, task: str) -> Claim:
        nonlocal said
        task = render("writer-task", task=task, member=job.member, instructions=job.instructions)
        ending = await converse(site.settings, WRITER, task, site.channel, bench.use, site.channel.remarks)
        said = clip(ending.answer.summary if ending.answer else ending.said, LONGEST_CLAIM).strip()
        return Claim(subject=made.subject, summary=f"{job.so_far}\n\n{said}", stopped=ending.stopped)

    attempt = await carry_out(assignment.but(start=start), site.workspace, job.recipe, site.channel, work)
    if attempt.stopped == "outage":
        raise Transient(attempt.summary)
    commit = attempt.commit
    changed = commit and await repository.tree_id(commit) != await repository.tree_id(start)
    return attempt.but(commit=commit if changed else None, summary=said)


async def judge(job: Judge, site: Site) -> Opinion | None:
    task = render("judge-task", **dict(job))
    answer = (await converse(site.settings, JUDGE, task, site.channel)).answer
    if answer is None or answer.holds is None:
        return None
    return Opinion(yes=answer.holds, why=clip(answer.why.strip(), LONGEST_CLAIM))
