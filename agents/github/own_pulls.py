"""Notices what happens to the team's own pull requests, and sets their runs going again."""

from collections.abc import Collection

from agents import board
from agents.engine import transitions
from agents.facts import Facts
from agents.forge.github.pulls import read_pull
from agents.forge.github.shapes import Pull
from agents.forge.remote import OUR_PREFIX
from agents.github.outpost import Outpost, github_user
from agents.github.sighting import sight
from config.graph import Member
from storage import cards, feeds, runs
from storage.cards import Lane
from storage.database import Tx
from storage.feeds import Item
from storage.runs import Run, RunState, WaitsFor

# Their roles begin each turn by reading the pull request.
_FOLLOWERS = (Member.APPROVAL, Member.MERGE)


async def look_at_all(outpost: Outpost, branches: Collection[str] | None = None) -> None:
    for item in await outpost.crew.db.read(feeds.followed, outpost.team.id):
        if branches is None or f"{OUR_PREFIX}{item.card}" in branches:
            await look(outpost, item)


async def look(outpost: Outpost, item: Item) -> None:
    assert item.card, "our pull request is a card's"
    db = outpost.crew.db
    run = await db.read(runs.latest, item.card)
    pull = await read_pull(outpost.api, item.number)
    if not pull.open:
        await db.write(_ended, item, pull)
    elif run.member in _FOLLOWERS and run.wait not in (None, WaitsFor.RETRY):
        proposal = Facts.of(run).pull
        if proposal and (await sight(outpost.api, item.number)).digest != proposal.seen:
            await db.write(transitions.wake, run)


def _ended(tx: Tx, item: Item, pull: Pull) -> None:
    assert item.card
    card, run = cards.get(tx, item.card), runs.latest(tx, item.card)
    # If the team has reopened it since it was read, this is old news.
    if feeds.item(tx, item.team, item.number) != item or Facts.of(run).merging:
        return
    if card.lane is Lane.DONE:
        feeds.note(tx, item.team, item.number, followed=False)
    elif pull.merged_at:
        _merged(tx, run, pull)
    elif item.followed:
        feeds.note(tx, item.team, item.number, followed=False)
        if card.lane is not Lane.CANCELLED:
            board.cancel(
                tx, card, github_user("pull_request"), f"Pull request #{pull.number} was closed on GitHub."
            )


def _merged(tx: Tx, run: Run, pull: Pull) -> None:
    """Whatever the run was doing, the merge step now records what happened."""
    facts, actor = Facts.of(run), github_user(pull.merged_by.login)
    if facts.pull and facts.pull.merged and not run.ended_at:
        return
    facts = facts.but(pull=facts.proposal(pull.number, pull.html_url).but(merged=True))
    reason = f"Pull request #{pull.number} was merged on GitHub."
    if Member.MERGE not in run.graph.nodes:
        if run.ended_at:
            cards.place(tx, run.card, Lane.DONE, blocked=None)
        else:
            transitions.cancel(tx, run, actor, reason, Lane.DONE)
        return
    if not run.ended_at and run.state not in (RunState.RUNNING, RunState.AWAITING_APPROVAL):
        transitions.cancel(tx, run, actor, reason)
        run = runs.get(tx, run.id)
    if run.ended_at:
        feeds.note(tx, run.team, pull.number, followed=False)
        board.record_merge(tx, run, actor, facts)
    else:
        transitions.divert(tx, runs.annotate(tx, run.id, facts=facts), Member.MERGE)
