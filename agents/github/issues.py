"""An issue starts work, is offered, or stops work by being closed."""

from agents import board
from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.forge.github.api import api_for
from agents.forge.github.events import Touched
from agents.forge.github.issues import Labelling, labelling, read_issue
from agents.forge.github.polling import Past
from agents.forge.github.shapes import Issue
from agents.github import own_pulls
from agents.github.outpost import Outpost, github_user
from config.problem import Problem
from storage import cards, feeds, runs
from storage.cards import Card, Details, Lane
from storage.database import Tx
from storage.feeds import Item
from storage.teams import Team


async def touched(outpost: Outpost, event: Touched, known: Item | None, past: Past) -> None:
    listening, new = outpost.team.settings.issues != "off", known is None and event.number > past.number
    if not (known or (listening and event.open and (new or event.labelled))):
        return
    db, issue = outpost.crew.db, await outpost.api.unless_gone(read_issue(outpost.api, event.number))
    # One that was moved to another repository has another number.
    if issue is None or issue.number != event.number or not issue.open:
        # A merge closes the issue too, and that is no reason to cancel.
        if known and known.card and (pull := await db.read(feeds.pull_of, known.card)):
            await own_pulls.look(outpost, pull)
        await db.write(_closed, outpost.team, event.number)
    elif listening:
        label = await labelling(outpost.api, issue)
        fresh = label if label and label.id > max(past.event, known.event if known else 0) else None
        if fresh or new:
            await db.write(_opened, outpost.team, issue, fresh)


def _opened(tx: Tx, team: Team, issue: Issue, label: Labelling | None) -> None:
    card = _card_of(tx, team, issue.number)
    feeds.note(tx, team.id, issue.number, **({"event": label.id} if label else {}))
    if card and (card.queued or ((run := runs.last(tx, card.id)) and not run.ended_at)):
        return
    # A fix that was merged and didn't help needs a person's word before there is a second pull request.
    if label and label.trusted and not (label.reopened and card and card.lane is Lane.DONE):
        take(tx, team, issue, github_user(label.by))
    else:
        feeds.note(tx, team.id, issue.number, unoffered=issue.title)


def _closed(tx: Tx, team: Team, number: int) -> None:
    feeds.note(tx, team.id, number, unoffered=None)
    card = _card_of(tx, team, number)
    if card and card.lane not in (Lane.DONE, Lane.CANCELLED) and not board.being_merged(tx, card):
        board.cancel(tx, card, github_user("issue"), f"Issue #{number} was closed on GitHub.")


def _card_of(tx: Tx, team: Team, number: int) -> Card | None:
    known = feeds.item(tx, team.id, number)
    return cards.get(tx, known.card) if known and known.card else None


def take(tx: Tx, team: Team, issue: Issue, requester: str) -> Card:
    """Freezes the text. An issue keeps its card, and so its pull request, until that is merged."""
    details = Details(text=issue.body or issue.title, issue=issue.number, url=issue.html_url)
    card = _card_of(tx, team, issue.number)
    if card and card.lane is not Lane.DONE:
        card = board.retry(tx, card, requester, details)
    else:
        card = board.take_in(tx, team, issue.title, details, requester)
    feeds.note(tx, team.id, issue.number, card=card.id, unoffered=None)
    return card


class TakeIssue(Errand):
    # Someone is waiting for the answer.
    retries = 2

    number: int
    person: str
    remark: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        issue = await read_issue(api_for(crew.settings.github, team.source), self.number)
        if issue.pull_request:
            raise Problem(f"#{self.number} is a pull request. !review #{self.number} reviews it.")
        if not issue.open:
            raise Problem(f"Issue #{self.number} is closed. Reopen it, or describe the fault: !fix TEXT")

        def start(tx: Tx) -> None:
            card = take(tx, team, issue, self.person)
            if self.remark:
                board.remark(tx, card, self.person, self.remark)
            board.announce_card(tx, card, self.reply_to)

        return start
