"""The lead's parts of a large request become cards. The request's own card is the last part.

So that card is still done only by a merge, its pull request is the one that closes the issue, and whatever
waits for it waits for the whole.
"""

from collections.abc import Sequence

from agents.coders.tasks import Part
from agents.messages.portfolio import Split
from agents.messages.post import say
from agents.portfolio import linking, queue, starting, views
from config.accounts import Account
from storage import cards, evidence, teams
from storage.cards import Card, Details, Kind, Lane
from storage.database import Tx
from storage.runs import Run


def may_split(tx: Tx, card: Card) -> bool:
    """Once, and never what a person has called small or medium."""
    if card.parent or card.details.difficulty in ("small", "medium"):
        return False
    return all(part.lane is Lane.CANCELLED for part in cards.parts_of(tx, card.id))


def spec_of(part: Part) -> str:
    return f"The request was split, and other cards do its other parts. Do only this one:\n{part.spec}"


def split(tx: Tx, run: Run, parts: Sequence[Part]) -> None:
    """Commits with the end of the lead's turn, so it happens once or not at all."""
    whole, team = cards.get(tx, run.card), teams.get(tx, run.team)
    made: list[Card] = []
    for part in parts[:-1]:
        request = f"The whole request, {whole.id}, for context:\n{whole.details.text or whole.title}"
        details = Details(
            text=f"{spec_of(part)}\n\n{request}",
            accept=part.accept,
            difficulty=part.difficulty,
            url=whole.details.url,
        )
        card = starting.add_card(tx, team, Kind.FIX, part.title, details, whole.requester)
        card = cards.update(tx, card.id, parent=whole.id, foundation=whole.foundation)
        linking.add(tx, card, [made[number - 1] for number in part.after], Account.LEAD)
        queue.hold(tx, card.id, whole.requester)
        made.append(card)
    linking.add(tx, whole, made, Account.LEAD)
    queue.hold(tx, whole.id, whole.requester)
    evidence.for_run(tx, run.id, Account.LEAD, "split", {"parts": [card.id for card in made]})
    lines = tuple(views.line_of(tx, cards.get(tx, card.id)) for card in made)
    say(tx, run, Account.LEAD, Split(card=whole.id, parts=lines, last=parts[-1].title))
