"""The built-in coder: one attempt at a change."""

from pydantic import Field

from agents.coders.assignment import Claim, carry_out
from agents.coders.conversation import Role, converse
from agents.coders.tasks import Assignment, Attempt
from agents.coders.tool import Answer
from agents.coders.tools import CHANGING, LOOKING
from agents.coders.workbench import Workbench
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


FIXER = Role("fixer", Finish, (*LOOKING, *CHANGING), keeps_work=True)


async def code(
    settings: ModelSettings, assignment: Assignment, workspace: Workspace, recipe: Recipe, channel: Channel
) -> Attempt:
    async def work(bench: Workbench, task: str) -> Claim:
        ending = await converse(settings, FIXER, task, channel, bench.use, channel.remarks)
        answer = ending.answer or Finish(subject="", summary="")
        return Claim(subject=answer.subject, summary=answer.summary or ending.said, stopped=ending.stopped)

    return await carry_out(assignment, workspace, recipe, channel, work)
