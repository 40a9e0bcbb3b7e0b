"""Commands on teams as a whole."""

import re
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from agents import board
from agents.messages.portfolio import Watching
from agents.portfolio import changes, disposal, linking, queue, views
from agents.teams import people
from agents.teams.teardown import tear_down
from bot.commands.declaration import AnyCard, Call, Reply, Rest, command
from bot.commands.orders import card_id, read_order
from bot.commands.replies import MOST_SHOWN, TeamLine, TeamList
from bot.commands.work import taken
from config.problem import Problem, did_you_mean
from config.units import Seconds
from storage import news, portfolio, rooms, teams
from storage.cards import Card
from storage.grants import EVERY_TEAM, Rank
from storage.runs import WaitsFor
from storage.teams import Team

_GROUP = "Portfolio"


@command(_GROUP, Rank.GUEST)
def teams_(call: Call) -> Reply:
    """Lists the teams."""
    names = _in_view(call, call.team)
    shown = (teams.get(call.tx, id) for id in list(names)[:MOST_SHOWN])
    lines = tuple(
        TeamLine(
            name=team.name,
            source=team.source,
            keep=team.keep,
            gate=team.survey["gate"]["state"] if team.survey else "",
            room=rooms.room_of(call.tx, rooms.of_team(team.id)),
        )
        for team in shown
    )
    return TeamList(teams=lines, more=tuple(names.values())[MOST_SHOWN:])


@command(_GROUP, Rank.GUEST, hints={"page": "A page's number."})
def rollup(call: Call, team: Team | None, page: Rest = "") -> Reply:
    """Shows each team's counts and cost, and what is blocked, waits for a person or is on the critical path.

    The critical path is the unfinished foundation cards, and those that others wait for. With many teams, the
    quiet ones are folded into one line, and `!rollup 2` shows the next page of the rest.
    """
    names = _in_view(call, team)
    if not (number := re.fullmatch(r"(?:page[\s=]*)?([1-9]\d{0,5})", page.lower() or "1")):
        hint = did_you_mean(page, names.values()) or " Write: !rollup [TEAM] [PAGE]"
        raise Problem(f"“{page[:60]}” is neither a team here nor a page's number.{hint}")
    return views.rollup(call.tx, names, int(number[1]))


@command(_GROUP, Rank.GUEST, reads=False)
def diff(call: Call, team: Team | None) -> Reply:
    """Shows what merged, blocked, unblocked or appeared since you last asked."""
    return changes.take(call.tx, call.person, team.id if team else EVERY_TEAM)


@command(_GROUP, Rank.GUEST, reads=False, hints={"every": "An interval, such as 15m or 2h, or `off`."})
def watch(call: Call, team: Team | None, every: Rest = "") -> Reply:
    """Sends you the diff on a schedule, as in `!watch 15m`, whenever there is one. `!watch off` stops it.

    It comes as a DM from the manager. With no interval it keeps the one you have, or takes 15 minutes.
    """
    scope, name = (team.id, team.name) if team else (EVERY_TEAM, None)
    if every.lower().rstrip(".") in ("off", "stop"):
        if not news.stop_watching(call.tx, call.person, team.id if team else None):
            hint = " !watch off, sent to the manager, stops every watch." if team else " !watch 15m starts."
            raise Problem(f"You have no watch on {name or 'any team'}.{hint}")
        return Watching(team=name, seconds=None)
    if team:
        board.require_open(team)
    current = news.watch_of(call.tx, call.person, scope)
    seconds = _interval(every) if every else current.seconds if current else changes.USUAL_SECONDS
    changes.watch(call.tx, call.person, scope, seconds)
    return Watching(team=name, seconds=seconds)


_ORDER_HINT = (
    "The whole request. Its first line is the card's title, and the lines below it, after newlines, are the "
    "spec and the fields, as in: Add paging\\naccept: /items takes ?page=\\nafter: api-3"
)


@command(_GROUP, Rank.MEMBER, hints={"title": _ORDER_HINT})
def dispatch(call: Call, team: Team, title: Rest) -> Reply:
    """Gives a team a piece of work, with criteria or an order. For a plain request, `!fix` does the same.

    Further lines may start with `spec:`, `accept:` (one for each criterion), `difficulty:` (small, medium,
    large or architectural) and `after:` (cards of any team that must be merged first). The line `foundation`
    puts it on the critical path, and first in the queue.
    """
    order = read_order(call, team, title)
    card = board.take_in(
        call.tx, team, order.title, order.details, call.person, order.after, order.foundation
    )
    return taken(call, card)


@command(_GROUP, Rank.MEMBER)
def link(call: Call, card: Card, after: Literal["after"], blocker: AnyCard) -> Reply:
    """Makes a card wait until another, of any team, is merged. Then it starts by itself.

    If the card is under way, it stops, and any patch that it has is proven again after that merge.
    """
    linking.link(call.tx, card, blocker, call.person)
    said_in_thread = (
        call.card == card and not card.queued and portfolio.wait_of(call.tx, card.id) is WaitsFor.CARDS
    )
    return None if said_in_thread else queue.standing(call.tx, card.id)


@command(_GROUP, Rank.MEMBER)
def unlink(call: Call, card: Card, after: Literal["after"], blocker: str) -> Reply:
    """Undoes a link. A card that then waits for nothing starts."""
    linking.unlink(call.tx, card, card_id(card.prefix, blocker), call.person)
    return queue.standing(call.tx, card.id)


@command(_GROUP, Rank.GUEST)
def plan(call: Call, team: Team | None) -> Reply:
    """Shows the order of the unfinished cards, and what each waits for."""
    return views.plan(call.tx, _in_view(call, team))


@command(_GROUP, Rank.OWNER, destroys=True)
def autodispose(call: Call, *, dry: bool = False) -> Reply:
    """Tears down the disposable teams whose boards have drained. With `dry`, it only says which.

    It spares a standing team, a board that never had work, and one with a blocked card. It asks first about a
    team that watches GitHub.
    """
    return disposal.dispose(call.tx, _in_view(call, call.team), call.person, call.reply_to, dry)


@command(_GROUP, Rank.OWNER, destroys=True)
def teardown(call: Call, team: Team) -> Reply:
    """Closes a team's room and removes its workspace.

    It asks first if work is live, or if another team waits for a card. The repository is not touched, the
    evidence stays, and unmerged commits are saved as a git bundle.
    """
    tear_down(call.tx, team, call.person, call.reply_to)
    return None


def _in_view(call: Call, team: Team | None) -> dict[int, str]:
    return {team.id: team.name} if team else people.visible_teams(call.tx, call.person)


def _interval(written: str) -> int:
    try:
        return TypeAdapter(Seconds).validate_python(written.lower().removeprefix("every").rstrip("."))
    except ValidationError:
        raise Problem(
            f"“{written[:60]}” is no team and no interval. Write: !watch 15m, or !watch off"
        ) from None
