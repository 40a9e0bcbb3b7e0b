"""The locator's look at the ranked files, in a tree that is thrown away."""

from collections.abc import Sequence

from pydantic import Field

from agents.coders.briefing import briefing
from agents.coders.conversation import Role, converse
from agents.coders.prompts import clip, one_line
from agents.coders.tasks import LONGEST_CLAIM, MOST_LISTED, Brief, Request
from agents.coders.tool import Answer
from agents.coders.tools import LOOKING
from agents.coders.workbench import open_workbench
from agents.jobs.channel import Channel
from agents.search.hits import Hit
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace
from config.model import ModelSettings


class Finish(Answer):
    """Hands your brief to the fixer."""

    cause: str = Field(
        description="One to three sentences, starting with path:line: what the code does wrong, or where "
        "the new behaviour belongs."
    )
    confirmed: bool = Field(False, description="True only if a command that you ran showed the fault.")
    symbols: list[str] = Field([], description="The definitions to change, each as path:name.")
    reproduce: str = Field(
        "", description="One shell command that shows the fault and needs no file of yours."
    )


LOCATOR = Role("locator", Finish, LOOKING, most_steps=12)


async def investigate(
    settings: ModelSettings,
    request: Request,
    hits: Sequence[Hit],
    runbooks: Sequence[str],
    workspace: Workspace,
    recipe: Recipe,
    commit: str,
    channel: Channel,
) -> Brief:
    async with open_workbench(workspace, recipe, commit, channel) as bench:
        task = await briefing("locator-task", bench, request, hits, runbooks=runbooks)
        ending = await converse(settings, LOCATOR, task, channel, bench.use)
    answer = ending.answer or Finish(cause="" if ending.stopped else ending.said)
    return Brief(
        cause=clip(answer.cause.strip(), LONGEST_CLAIM),
        confirmed=answer.confirmed and bench.commands_run > 0,
        symbols=tuple(one_line(symbol, 200) for symbol in answer.symbols[:MOST_LISTED]),
        reproduce=clip(answer.reproduce.strip(), LONGEST_CLAIM),
    )
