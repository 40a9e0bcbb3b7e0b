"""Failed CI on the base branch: one run, or one offer, for each breakage."""

from agents import board
from agents.forge.github.checks import CheckState, branch_checks, failure_report
from agents.github import offers
from agents.github.outpost import Outpost, github_user
from agents.messages.github import RepairOffered
from storage import cards, feeds
from storage.cards import Details, Kind
from storage.database import Tx
from storage.teams import Team


async def look(outpost: Outpost) -> None:
    team, db = outpost.team, outpost.crew.db
    if team.settings.ci == "off":
        return
    known = {*(await db.read(feeds.get, team.id)).red}
    checks = await branch_checks(outpost.api, outpost.base)
    # A breakage lasts until its check passes, however many commits and pending runs come between.
    red = known - checks.groups(CheckState.PASSED)
    # The repair under way may mend a new failure too. If it doesn't, that is a breakage once the repair ends.
    if not await db.read(_is_repairing, team):
        red |= checks.groups(CheckState.FAILED)
    if red == known:
        return
    details = None
    if failed := [check for check in checks.that_are(CheckState.FAILED) if check.group in red - known]:
        details = Details(
            text=await failure_report(outpost.api, failed),
            commit=checks.commit,
            checks=tuple(check.name for check in failed),
            url=failed[0].url,
        )

    def act(tx: Tx) -> None:
        feeds.update(
            tx, team.id, red=tuple(sorted(red)), **({"breakage": details} if details or not red else {})
        )
        if details is None or _is_repairing(tx, team):
            return
        if team.settings.ci == "auto":
            board.open_card(tx, team, Kind.REPAIR, title_of(details), details, github_user("ci"))
        else:
            message = RepairOffered(
                branch=outpost.base, commit=checks.commit, checks=details.checks, url=details.url
            )
            offers.offer(tx, team.id, message, {"👍": "!fix"})

    await db.write(act)


def _is_repairing(tx: Tx, team: Team) -> bool:
    return bool(cards.under_way(tx, team.id, Kind.REPAIR))


def known_breakage(tx: Tx, team: Team) -> Details | None:
    stored = feeds.get(tx, team.id).breakage if team.on_github else None
    return Details.model_validate(stored) if stored else None


def title_of(breakage: Details) -> str:
    return f"Make {breakage.checks[0]} green"
