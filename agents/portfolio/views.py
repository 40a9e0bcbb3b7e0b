"""Cards, boards and the portfolio as people are shown them. These only read, and check no rights."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from agents.messages.portfolio import Board, CardLine, Plan, Rollup, Some, Tally, TeamRollup
from storage import cards, links, portfolio, spending
from storage.cards import Card, Lane
from storage.database import Tx
from storage.spending import Spent
from storage.teams import Team

TEAMS_A_PAGE = 8
_MOST_STAGES = 8
_MOST_CARDS = 20
_FEWEST_CARDS = 2
_CARDS_A_LANE = {Lane.DONE: 5, Lane.REVIEWS: 5, Lane.CANCELLED: 0}
_MOST_A_LANE = 15


def line_of(tx: Tx, card: Card) -> CardLine:
    finished = card.lane in (Lane.DONE, Lane.CANCELLED)
    return CardLine(
        id=card.id,
        title=card.title,
        lane=card.lane,
        blocked=card.blocked,
        wait=portfolio.wait_of(tx, card.id),
        queued=card.queued,
        foundation=card.foundation and not finished,
        after=() if finished else tuple(links.blockers(tx, card.id)),
        holds_up=() if card.lane is Lane.DONE else tuple(links.waiters(tx, card.id)),
    )


def first_of(tx: Tx, ids: list[str], most: int) -> Some:
    return Some(first=tuple(line_of(tx, cards.get(tx, id)) for id in ids[:most]), total=len(ids))


def board_of(tx: Tx, team: Team, most: int | None = None) -> Board:
    """`most` cards of each lane, the newest first. Without it, as many as suit a message."""
    lanes = {
        lane: tuple(
            line_of(tx, card)
            for card in cards.newest_in(tx, team.id, lane, most or _CARDS_A_LANE.get(lane, _MOST_A_LANE))
        )
        for lane in Lane
    }
    return Board(team=team.name, counts=cards.lane_counts(tx, team.id).get(team.id, {}), lanes=lanes)


def rollup(
    tx: Tx, names: Mapping[int, str], page: int = 1, size: int = TEAMS_A_PAGE, fold: bool = True
) -> Rollup:
    """Teams that need a person come first, then those on the critical path. The others are quiet, and are
    folded unless all teams fit on one page. A page past the end is the last one."""
    needy, critical = portfolio.teams_needing_people(tx), portfolio.teams_on_critical_path(tx)
    counts, costs = cards.lane_counts(tx, next(iter(names)) if len(names) == 1 else None), spending.costs(tx)

    def tally(teams: Collection[int]) -> Tally:
        lanes: Counter[Lane] = Counter()
        for team in teams:
            lanes.update(counts.get(team, {}))
        money, tokens = (sum(costs.get(team, (0, 0))[part] for team in teams) for part in (0, 1))
        return Tally(teams=len(teams), lanes=lanes, spent=Spent(micro_usd=money, unpriced_tokens=tokens))

    ranked = sorted(names, key=lambda id: (id not in needy, id not in critical))
    listed = len(names.keys() & (needy | critical)) if fold and len(names) > size else len(names)
    pages = max(math.ceil(listed / size), 1)
    page = min(page, pages)
    shown = ranked[:listed][(page - 1) * size : page * size]
    paused, most = portfolio.paused_teams(tx, shown), max(_MOST_CARDS // max(len(shown), 1), _FEWEST_CARDS)
    rows = tuple(
        TeamRollup(
            name=names[id],
            paused=id in paused,
            tally=tally([id]),
            notable=first_of(tx, portfolio.notable(tx, id), most),
        )
        for id in shown
    )
    return Rollup(
        teams=rows,
        everything=tally(names),
        needing_people=len(names.keys() & needy),
        quiet=tally(ranked[listed:]),
        page=page,
        pages=pages,
    )


def plan(tx: Tx, names: Mapping[int, str]) -> Plan:
    """Each card is one stage after its last blocker. A blocker on another team takes a stage, unseen."""
    order = {id: place for place, id in enumerate(portfolio.unfinished(tx, names))}
    pairs = links.behind(tx, order)
    waiters = defaultdict(list)
    for card, blocker in pairs:
        waiters[blocker].append(card)
    waits = Counter(card for card, _ in pairs)
    free = (order.keys() | waiters.keys()) - waits.keys()
    stages: list[list[str]] = []
    # graphlib would order every card before it gave the first, and few stages are shown.
    while free and len(stages) < _MOST_STAGES:
        if own := order.keys() & free:
            stages.append(sorted(own, key=lambda id: (id not in waiters, order[id])))
        nearer = [card for blocker in free for card in waiters.get(blocker, ())]
        waits.subtract(nearer)
        free = {card for card in nearer if not waits[card]}
    most = max(_MOST_CARDS // max(len(stages), 1), _FEWEST_CARDS)
    return Plan(
        team=next(iter(names.values())) if len(names) == 1 else None,
        stages=tuple(first_of(tx, stage, most) for stage in stages),
        later=len(order) - sum(map(len, stages)),
    )
