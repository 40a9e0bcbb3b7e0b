"""One request to the manager's model. Only the worker imports this."""

import asyncio
from collections.abc import Sequence

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.tools import ToolDefinition

from agents.coders.model import connect, usage_of
from agents.coders.prompts import render
from agents.jobs.channel import Channel, OverBudget
from agents.manager.situation import Situation
from agents.offer import Offer
from config.problem import Transient
from config.settings import Settings
from config.units import show_duration
from storage.talks import Order, Turn


async def think(
    settings: Settings,
    channel: Channel,
    situation: Situation,
    text: str,
    turns: Sequence[Turn],
    tools: Sequence[Offer],
) -> Turn:
    instructions = render("manager", turns=settings.manager.turns)
    task = render("manager-task", situation=situation, text=text)
    messages: list[ModelMessage] = [ModelRequest.user_text_prompt(task, instructions=instructions)]
    for turn in turns:
        results = [ToolReturnPart(o.name, render("manager-result", order=o), o.id) for o in turn.orders]
        messages += ModelMessagesTypeAdapter.validate_json(turn.response)
        messages.append(ModelRequest(results, instructions=instructions))
    definitions = [
        ToolDefinition(
            name=t.name, description=t.description, parameters_json_schema=t.parameters, strict=False
        )
        for t in tools
    ]
    connection = await connect(settings)
    if not await channel.may_spend():
        raise OverBudget
    try:
        response = await asyncio.wait_for(connection.ask(messages, definitions), settings.manager.time)
    except TimeoutError:
        waited = show_duration(settings.manager.time)
        raise Transient(f"{connection.endpoint} gave no answer in {waited}.") from None
    channel.spent(usage_of(messages, response))
    return Turn(
        response=ModelMessagesTypeAdapter.dump_json([response]).decode(),
        said=(response.text or "").strip(),
        orders=tuple(map(_order, response.tool_calls)),
    )


def _order(call: ToolCallPart) -> Order:
    try:
        arguments = call.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        arguments = None
    return Order(id=call.tool_call_id, name=call.tool_name, arguments=arguments)
