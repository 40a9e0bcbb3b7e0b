"""The portfolio, a team's board, and a card that has no run yet."""

from itertools import islice

from starlette.responses import RedirectResponse, Response

from agents.portfolio import queue, views
from agents.teams import people
from bot.commands.deciding import describe, waits_for
from bot.web.console.deciding import ballot
from bot.web.console.visit import Visit, missing
from bot.wording.text import link
from bot.wording.word import word
from storage import approvals, cards, history, rooms, runs, spending, teams
from storage.cards import Lane

_TEAMS_A_PAGE = 30
_MOST_WAITING = 10
_CARDS_A_COLUMN = 12
_CARDS_A_PAGE = 100


def portfolio(visit: Visit) -> Response:
    tx, person = visit.tx, visit.person
    names = people.visible_teams(tx, person)
    mine = (a for a in approvals.pending(tx) if a.team in names and waits_for(tx, a, person))
    waiting = list(islice(mine, _MOST_WAITING + 1))
    return visit.show(
        "portfolio.html",
        live=True,
        rollup=views.rollup(tx, names, visit.page, _TEAMS_A_PAGE, fold=False),
        waiting=[(a, names[a.team], describe(tx, a)) for a in waiting[:_MOST_WAITING]],
        more_waiting=len(waiting) > _MOST_WAITING,
    )


def board(visit: Visit, name: str) -> Response:
    tx, team = visit.tx, visit.team(name)
    return visit.show(
        "board.html",
        live=True,
        team=team,
        board=views.board_of(tx, team, _CARDS_A_COLUMN),
        ballots=[ballot(visit, a) for a in approvals.pending(tx, team.id) if not a.run],
        room=link("Open the room", rooms.room_of(tx, rooms.of_team(team.id))),
        today=spending.today(tx, team.id),
    )


def lane(visit: Visit, name: str, lane: str) -> Response:
    team, skip = visit.team(name), (visit.page - 1) * _CARDS_A_PAGE
    if lane not in list(Lane):
        raise missing()
    found = history.lane(visit.tx, team.id, Lane(lane), skip, _CARDS_A_PAGE + 1)
    lines = [views.line_of(visit.tx, card) for card in found[:_CARDS_A_PAGE]]
    return visit.show("lane.html", team=team, lane=lane, lines=lines, more=len(found) > _CARDS_A_PAGE)


def card(visit: Visit, id: str) -> Response:
    tx = visit.tx
    card = cards.find(tx, id.lower())
    if not (card and visit.sees(card.team)):
        raise missing()
    if run := runs.last(tx, card.id):
        return RedirectResponse(f"/runs/{run.id}", 303)
    waits = word(queue.standing(tx, card.id))
    return visit.show("card.html", live=True, card=card, team=teams.get(tx, card.team), standing=waits)
