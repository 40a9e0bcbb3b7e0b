"""A person's review before a member. The engine asks for it on entry, whichever route led here."""

from agents.approval import requests
from agents.engine.turn import Stuck, Turn
from agents.messages.blueprints import ChangeReview, PlanReview
from agents.roles.asking import ask, at_stake
from config.graph import Member, NodeType
from storage.approvals import Action


def stands_in(turn: Turn) -> bool:
    """With no model, a read-only member's check is not dropped: a person makes it."""
    return turn.node.type is NodeType.READER and not (turn.node.outside or turn.has_model)


async def clear(turn: Turn) -> Member | None:
    """None when the member may work. After a `revise`, whoever takes the work instead."""
    facts, card, member = turn.facts, turn.card, turn.step.member
    overtaken = facts.pull and facts.pull.merged
    if not (turn.node.review or stands_in(turn)) or facts.cleared_step == turn.step.id or overtaken:
        return None
    instructions = turn.node.instructions if stands_in(turn) else ""
    request = (
        ChangeReview(
            card=card.id, title=card.title, member=member, instructions=instructions, patch=facts.patch
        )
        if facts.patch
        else PlanReview(
            card=card.id, title=card.title, member=member, instructions=instructions, spec=facts.spec
        )
    )
    if await ask(turn, Action.PROCEED, request):
        return _revised(turn)
    turn.learn(cleared_step=turn.step.id)
    await turn.commit(
        lambda tx: requests.consume(tx, turn.run, Action.PROCEED, *at_stake(turn), turn.account)
    )
    return None


def _revised(turn: Turn) -> Member:
    wish = turn.facts.failure
    if turn.facts.patch is None:
        turn.record("remark", {"text": wish})
        turn.learn(spec="", brief=None, failure="", tried=(), acceptance=None)
        return Member.LEAD
    if Member.FIXER not in turn.run.graph.nodes:
        raise Stuck(f"{wish} The team has no fixer to make it.")
    turn.then(lambda tx: requests.void(tx, turn.run, wish))
    return Member.FIXER
