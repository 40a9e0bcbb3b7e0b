"""Tears down the disposable teams whose boards have drained."""

from collections import defaultdict
from collections.abc import Mapping

from agents.approval import requests
from agents.messages.portfolio import Disposal, DisposalRequest, Spared
from agents.messages.post import Address, post
from agents.messages.rooms import Notice
from agents.teams import teardown
from storage import approvals, cards, links, portfolio, teams
from storage.approvals import Action
from storage.cards import UNFINISHED
from storage.database import Tx
from storage.teams import Team

# So many questions, or farewells, are as many messages as one command should cause.
_MOST_MESSAGES = 5


def dispose(tx: Tx, names: Mapping[int, str], person: str, reply_to: Address, dry: bool) -> Disposal:
    reasons = _reasons_to_spare(tx, names)
    spared: dict[Spared, list[str]] = defaultdict(list)
    for id, reason in reasons.items():
        spared[reason].append(names[id])
    open_ids, watchers = set(teams.open_ids(tx)), _watching_github(tx)
    drained = [id for id in names if id in open_ids and id not in reasons]
    watching = [id for id in drained if id in watchers]
    unattended = [id for id in drained if id not in watchers]
    if not dry:
        for id in unattended:
            teardown.begin(tx, teams.get(tx, id), person, reply_to, quiet=len(unattended) > _MOST_MESSAGES)
        asked = _asked_about(tx)
        for id in [id for id in watching if id not in asked][:_MOST_MESSAGES]:
            _ask(tx, teams.get(tx, id), person, reply_to)
    return Disposal(
        dry=dry,
        drained=tuple(names[id] for id in unattended),
        on_github=tuple(names[id] for id in watching),
        asked=len(_asked_about(tx).intersection(watching)),
        spared={reason: tuple(those) for reason, those in spared.items()},
    )


def confirmed(tx: Tx, team: Team, person: str, reply_to: Address) -> None:
    """The question was about a drained board, and work may have come since."""
    if _reasons_to_spare(tx, {team.id: team.name}):
        text = f"{team.name} has changed since I asked, so it stays. !autodispose dry says why."
        post(tx, reply_to, Notice(text=text))
    else:
        teardown.begin(tx, team, person, reply_to)


def _reasons_to_spare(tx: Tx, names: Mapping[int, str]) -> dict[int, Spared]:
    counts, standing = cards.lane_counts(tx), portfolio.standing_teams(tx)
    blocked, running = cards.teams_with_blocked(tx), portfolio.teams_with_runs(tx)
    reasons: dict[int, Spared] = {}
    for id in names:
        if id in standing:
            reasons[id] = "standing"
        elif id not in counts:
            reasons[id] = "unused"
        elif id in blocked:
            reasons[id] = "blocked"
        elif id in running or counts[id].keys() & UNFINISHED:
            reasons[id] = "busy"
        elif links.waiters_elsewhere(tx, id):
            reasons[id] = "awaited"
    return reasons


def _watching_github(tx: Tx) -> set[int]:
    return {
        id for id, its in teams.settings_on_github(tx).items() if {its.issues, its.ci, its.reviews} != {"off"}
    }


def _ask(tx: Tx, team: Team, person: str, reply_to: Address) -> None:
    request = DisposalRequest(team=team.name, source=team.source)
    requests.ask(
        tx, team, None, reply_to, request, action=Action.AUTODISPOSE, requester=person, target=team.name
    )


def _asked_about(tx: Tx) -> set[int]:
    return {approval.team for approval in approvals.pending(tx) if approval.action is Action.AUTODISPOSE}
