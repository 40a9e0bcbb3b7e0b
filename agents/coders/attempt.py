"""One attempt at a change, by whichever coder is named."""

import asyncio
import importlib

from agents.coders import builtin
from agents.coders.tasks import Assignment, Attempt
from agents.jobs.channel import Channel
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace
from config.coders import CoderSettings
from config.problem import Problem


async def attempt(
    settings: CoderSettings,
    coder_name: str,
    assignment: Assignment,
    workspace: Workspace,
    recipe: Recipe,
    channel: Channel,
) -> Attempt:
    coder = settings.coder(coder_name)
    model = settings.model_of(coder)
    if not (model.model or coder.signs_in_itself):
        raise Problem(f"The coder {coder_name} has no model. Set its `model`, or the top-level one.")
    if not coder.acp:
        return await builtin.code(model, assignment, workspace, recipe, channel)
    # The protocol's library is slow to import, and other teams' jobs must go on meanwhile.
    await asyncio.to_thread(importlib.import_module, "agents.coders.acp.coder")
    from agents.coders.acp.coder import code

    return await code(model, coder, assignment, workspace, recipe, channel)
