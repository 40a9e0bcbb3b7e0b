"""One attempt at a change, by whichever coder is named."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable
from functools import partial

from agents.coders import builtin
from agents.coders.tasks import Assignment, Attempt
from agents.jobs.channel import Channel
from agents.workspace.recipe import Recipe
from agents.workspace.repository import Conflict
from agents.workspace.workspace import Workspace
from config.coders import Coder, CoderSettings
from config.model import ModelSettings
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
    code = await _acp_coder(model, coder) if coder.acp else partial(builtin.code, model)
    try:
        return await code(assignment, workspace, recipe, channel)
    except Conflict:
        # The earlier attempt no longer fits the base.
        return await code(assignment.but(start=assignment.base), workspace, recipe, channel)


async def _acp_coder(model: ModelSettings, coder: Coder) -> Callable[..., Awaitable[Attempt]]:
    # The protocol's library is slow to import, and other teams' jobs must go on meanwhile.
    await asyncio.to_thread(importlib.import_module, "agents.coders.acp.coder")
    from agents.coders.acp.coder import code

    return partial(code, model, coder)
