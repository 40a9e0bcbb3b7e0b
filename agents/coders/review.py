"""Prose for the review of someone's pull request. The model is given no tool."""

from pydantic_ai.messages import ModelRequest

from agents.coders.model import CHARACTERS_A_TOKEN, connect, usage_of
from agents.coders.prompts import clip, render
from agents.jobs.channel import Channel, OverBudget
from agents.proof.results import Proof
from config.model import ModelSettings

_LONGEST_REVIEW = 12_000


async def review(
    settings: ModelSettings, title: str, description: str, diff: str, proof: Proof, channel: Channel
) -> str:
    if not await channel.may_spend():
        raise OverBudget
    channel.progress("reading the diff")
    connection = await connect(settings)
    room = connection.context * CHARACTERS_A_TOKEN * 3 // 4
    task = render("reviewer-task", title=title, description=description, diff=diff, proof=proof, room=room)
    request = ModelRequest.user_text_prompt(task, instructions=render("reviewer"))
    response = await connection.ask_once(request, settings.model_limits.time)
    channel.spent(usage_of([request], response))
    prose = clip((response.text or "").strip(), _LONGEST_REVIEW)
    if prose and len(diff) > room:
        prose += (
            f"\n\nThis diff is too long to read whole: the review covers {room * 100 // len(diff)}% of it."
        )
    return prose
