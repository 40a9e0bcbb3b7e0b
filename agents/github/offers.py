"""Work that is offered in the room. A reaction on an offer stands for a command."""

import json
import secrets

from agents.github.outpost import Outpost
from agents.messages.approvals import Seed
from agents.messages.github import IssuesOffered, Link
from agents.messages.post import Message, in_room, post
from config.accounts import Account
from storage import feeds, marks
from storage.database import Tx, now

HOUR = 3_600_000
_ONE_BY_ONE = 10
_LISTED = 20
_KEYCAPS = tuple(f"{digit}\ufe0f\u20e3" for digit in range(1, 6))


def offer(tx: Tx, team: int, message: Message, commands: dict[str, str]) -> None:
    """`commands` are by reaction."""
    room, marker = in_room(team, Account.ADMIN), f"offer-{secrets.token_hex(8)}"
    marks.put(tx, marker, json.dumps({key.replace("\ufe0f", ""): text for key, text in commands.items()}))
    post(tx, room, message, marker=marker)
    for key in commands:
        post(tx, room.but(target=marker), Seed(key=key))


def chosen(tx: Tx, marker: str, key: str) -> str | None:
    """The command that this reaction on this message stands for."""
    commands: dict[str, str] = json.loads(marks.get(tx, marker) or "{}")
    return commands.get("👍" if key == "✅" else key)


def offer_issues(tx: Tx, outpost: Outpost) -> None:
    """With `digest`, one message an hour. With `each`, ten, and the rest as the hour moves on."""
    team, mode = outpost.team.id, outpost.team.settings.issues
    waiting, sent = feeds.unoffered(tx, team), feeds.offer_times(tx, team, now() - HOUR)
    room_for = _ONE_BY_ONE - len(sent) if mode == "each" else 0
    if mode == "off":
        batches = []
    elif room_for > 0 and (sent or len(waiting) <= room_for):
        batches = [[item] for item in waiting[:room_for]]
    else:
        batches = [waiting] if waiting and not sent else []
    pages = f"{outpost.api.settings.web_url}/{outpost.team.source}/issues"
    for moment, batch in enumerate(batches, max([now(), *sent]) + 1):
        links = tuple(
            Link(number=item.number, url=f"{pages}/{item.number}", title=item.unoffered or "")
            for item in batch[:_LISTED]
        )
        keys = _KEYCAPS[: len(batch)] if len(batch) > 1 else ("👍",)
        commands = {key: f"!fix #{link.number}" for key, link in zip(keys, links, strict=False)}
        offer(tx, team, IssuesOffered(issues=links, keys=keys, total=len(batch)), commands)
        for item in batch:
            feeds.note(tx, team, item.number, unoffered=None, offered_at=moment)
