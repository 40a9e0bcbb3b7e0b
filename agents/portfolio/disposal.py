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
from storage.teams import Team, TeamState

# So many questions, or farewells, are as many messages as one command should cause.
_MOST_MESSAGES = 5


def dispose(tx: Tx, names: Mapping[int, str], person: str, reply_to: Address, dry: bool) -> Disposal:
    reasons = _reasons_to_spare(tx, names)
    spared: dict[Spared, list[str]] = defaultdict(list)
    for id, reason in reasons.items():
        spared[reason].append(names[id])
    drained = [teams.get(tx, id) for id in names if id not in reasons]
    drained = [team for team in drained if team.state is TeamState.OPEN]
    watching = [team for team in drained if _watches_github(team)]
    unattended = [team for team in drained if not _watches_github(team)]
    if not dry:
        for team in unattended:
            teardown.begin(tx, team, person, reply_to, quiet=len(unattended) > _MOST_MESSAGES)
        asked = {a.team for a in approvals.pending(tx) if a.action is Action.AUTODISPOSE}
        for team in [team for team in watching if team.id not in asked][:_MOST_MESSAGES]:
            request = DisposalRequest(team=team.name, source=team.source)
            requests.ask(
                tx,
                team,
                None,
                reply_to,
                request,
                action=Action.AUTODISPOSE,
                requester=person,
                target=team.name,
            )
    pending = {a.team for a in approvals.pending(tx) if a.action is Action.AUTODISPOSE}
    return Disposal(
        dry=dry,
        drained=tuple(team.name for team in unattended),
        on_github=tuple(team.name for team in watching),
        asked=sum(team.id in pending for team in watching),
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


def _watches_github(team: Team) -> bool:
    return team.on_github and {team.settings.issues, team.settings.ci, team.settings.reviews} != {"off"}
