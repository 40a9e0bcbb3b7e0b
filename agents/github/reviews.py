"""Which pull requests are reviewed, and when."""

from agents import board
from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.forge.github.api import api_for
from agents.forge.github.events import Touched
from agents.forge.github.issues import labelling
from agents.forge.github.polling import Past
from agents.forge.github.pulls import read_pull
from agents.forge.github.shapes import Pull
from agents.forge.remote import OUR_PREFIX
from agents.github.offers import HOUR
from agents.github.outpost import Outpost, github_user
from agents.github.trouble import tell_room
from config.problem import Problem
from storage import cards, feeds, runs
from storage.cards import Details, Kind
from storage.database import Tx, now
from storage.feeds import Item
from storage.runs import Run
from storage.teams import Team

UNASKED_AN_HOUR = 20


async def touched(outpost: Outpost, event: Touched, known: Item | None, past: Past) -> None:
    team, db = outpost.team, outpost.crew.db
    unasked = team.settings.reviews == "all" and event.number > past.number
    if not (known or (event.open and team.settings.reviews != "off" and (unasked or event.labelled))):
        return
    pull = await outpost.api.unless_gone(read_pull(outpost.api, event.number))
    if pull is None or not pull.open:
        await db.write(_closed, team, event.number, "merged" if pull and pull.merged_at else "closed")
    elif team.settings.reviews != "off" and not (pull.draft or pull.user.type == "Bot" or _is_ours(pull)):
        label = await labelling(outpost.api, pull)
        asked = label if label and label.trusted and label.id > past.event else None
        if asked and asked.id > (known.event if known else 0):
            await db.write(_start, team, pull, github_user(asked.by), event=asked.id)
        elif (asked or unasked) and pull.head.sha != (known.head if known else ""):
            await db.write(_volunteer, team, pull)


def _is_ours(pull: Pull) -> bool:
    return pull.head.ref.startswith(OUR_PREFIX) and not pull.from_fork


def _live_review(tx: Tx, team: Team, number: int) -> Run | None:
    known = feeds.item(tx, team.id, number)
    run = runs.latest(tx, known.card) if known and known.card else None
    return run if run and not run.ended_at else None


def _closed(tx: Tx, team: Team, number: int, how: str) -> None:
    if run := _live_review(tx, team, number):
        reason = f"Pull request #{number} was {how} on GitHub."
        board.cancel(tx, cards.get(tx, run.card), github_user("pull_request"), reason)


def _volunteer(tx: Tx, team: Team, pull: Pull) -> None:
    if runs.started_since(tx, team.id, github_user("pull_request"), now() - HOUR) < UNASKED_AN_HOUR:
        _start(tx, team, pull, github_user("pull_request"))
    else:
        reached = (
            f"{UNASKED_AN_HOUR} reviews have started by themselves within an hour, so I skip the next ones."
        )
        tell_room(tx, team.id, f"{reached} !review #N still reviews any pull request.")


def _start(tx: Tx, /, team: Team, pull: Pull, requester: str, **seen: object) -> Run:
    known, run = feeds.item(tx, team.id, pull.number), _live_review(tx, team, pull.number)
    if run and known and known.head != pull.head.sha:
        board.cancel(tx, cards.get(tx, run.card), requester, "The pull request has a new commit.")
        run = None
    if run is None:
        details = Details(pull=pull.number, url=pull.html_url)
        if known and known.card:
            run = board.start_afresh(tx, cards.get(tx, known.card), requester)
        else:
            run = board.open_card(
                tx, team, Kind.REVIEW, f"Review #{pull.number}: {pull.title}", details, requester
            )
    feeds.note(tx, team.id, pull.number, card=run.card, head=pull.head.sha, **seen)
    return run


class TakeReview(Errand):
    # Someone is waiting for the answer.
    retries = 2

    number: int
    person: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        pull = await read_pull(api_for(crew.settings.github, team.source), self.number)
        if not pull.open:
            raise Problem(f"Pull request #{self.number} is closed, so there is nothing to review.")
        if _is_ours(pull):
            card = pull.head.ref.removeprefix(OUR_PREFIX)
            raise Problem(f"That is the team's own pull request. !proof {card} has its proof.")

        def start(tx: Tx) -> None:
            if run := _live_review(tx, team, self.number):
                raise Problem(f"{run.card} is already reviewing it. See !status {run.card}.")
            board.announce(tx, _start(tx, team, pull, self.person), self.reply_to)

        return start
