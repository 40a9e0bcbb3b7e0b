"""A role's answer to a person's question, from the code and the record. Nothing is run or changed."""

from pydantic import Field

from agents.coders.conversation import Role, converse
from agents.coders.prompts import clip, render
from agents.coders.tasks import LONGEST_CLAIM
from agents.coders.tool import Answer
from agents.coders.tools import Grep, Read, Search
from agents.coders.workbench import entries_of, open_workbench
from agents.jobs.channel import Channel, Remark
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace
from config.model import ModelSettings
from config.problem import Problem


class Finish(Answer):
    """Posts your answer in the chat."""

    answer: str = Field(description="A few plain sentences.")


ANSWERING = Role("answer", Finish, (Search, Grep, Read), most_steps=8, may_end_in_prose=True)


async def answer(
    settings: ModelSettings,
    role: str,
    question: Remark,
    record: str,
    workspace: Workspace,
    recipe: Recipe,
    commit: str,
    channel: Channel,
) -> str:
    # Reading needs no environment, and `commit` may be a patch, on which set-up must never run.
    async with open_workbench(workspace, recipe.but(setup=""), commit, channel) as bench:
        task = render(
            "answer-task", role=role, question=question, record=record, entries=entries_of(bench.paths)
        )
        ending = await converse(settings, ANSWERING, task, channel, bench.use)
    said = ending.answer.answer if ending.answer else "" if ending.stopped else ending.said
    if not said.strip():
        raise Problem("The model reached no answer. Ask a narrower question.")
    return clip(said.strip(), LONGEST_CLAIM)
