"""Commands that start work, stop it, and show how it stands."""

from agents import board as cards_board
from agents.engine.live_card import standing
from agents.facts import Facts
from agents.github.breakage import known_breakage, title_of
from agents.github.issues import TakeIssue
from agents.messages.post import File, live_card_marker, preview_of
from agents.portfolio import queue, views
from agents.teams.lookups import LookUpCode
from agents.teams.survey import Findings
from bot.commands.declaration import Call, Here, Reply, Rest, command
from bot.commands.github import reference_in
from bot.commands.replies import Cancelled, LogPreview, PatchPreview, Status
from config.problem import Problem
from storage import cards, evidence, outbox, runs, steps
from storage.cards import UNFINISHED, Card, Details, Kind, Lane
from storage.grants import Rank
from storage.runs import Run
from storage.teams import Team

_GROUP = "Work"
_LOG_PREVIEW = 3000


def started(call: Call, run: Run) -> Reply:
    cards_board.announce(call.tx, run, call.reply_to)
    return None


def taken(call: Call, card: Card) -> Reply:
    cards_board.announce_card(call.tx, card, call.reply_to)
    return None


@command(_GROUP, Rank.MEMBER)
def fix(call: Call, team: Here, text: Rest = "") -> Reply:
    """Fixes what the text describes, or the GitHub issue #N. With no text, makes a red gate green."""
    if reference := reference_in(call, team, text):
        cards_board.require_open(team)
        number, remark = reference
        TakeIssue(reply_to=call.reply_to, number=number, person=call.person, remark=remark).send(
            call.tx, team
        )
        return None
    if text:
        return taken(
            call, cards_board.take_in(call.tx, team, text.splitlines()[0], Details(text=text), call.person)
        )
    breakage = known_breakage(call.tx, team)
    title, details = (title_of(breakage), breakage) if breakage else ("Make the gate green", Details())
    return started(call, cards_board.open_card(call.tx, team, Kind.REPAIR, title, details, call.person))


@command(_GROUP, Rank.MEMBER)
def check(call: Call, team: Here, branch: str) -> Reply:
    """Proves a person's branch, and offers it for merging.

    In the thread of a blocked card, the branch becomes that card's change.
    """
    if call.card and call.card.blocked:
        return started(call, cards_board.check_for(call.tx, call.card, branch, call.person))
    run = cards_board.open_card(
        call.tx, team, Kind.CHECK, f"Branch {branch}", Details(branch=branch), call.person
    )
    return started(call, run)


@command(_GROUP, Rank.MEMBER, reads=True)
def locate(call: Call, team: Here, text: Rest) -> Reply:
    """Ranks the files that a report is likeliest to be about. It uses no model."""
    cards_board.require_open(team)
    LookUpCode(reply_to=call.reply_to, text=text).send(call.tx, team)
    return None


@command(_GROUP, Rank.GUEST)
def board(call: Call, team: Team) -> Reply:
    """Shows a team's cards by lane."""
    return views.board_of(call.tx, team)


@command(_GROUP, Rank.GUEST)
def status(call: Call, card: Card) -> Reply:
    """Shows where a card stands, and what comes next."""
    run, waits = runs.last(call.tx, card.id), queue.standing(call.tx, card.id)
    if run is None or (card.queued and run.ended_at):
        return waits
    facts, root = Facts.of(run), outbox.marked(call.tx, live_card_marker(run.id))
    return Status(
        standing=standing(call.tx, run),
        lane=card.lane,
        blocked=card.blocked,
        links=waits,
        steps=tuple(steps.of_run(call.tx, run.id)),
        patch=facts.patch,
        verdict=facts.proof.verdict if facts.proof else None,
        verdict_reason=facts.proof.reason if facts.proof else "",
        merged=facts.merged,
        room=root.room if root else None,
        thread=root.event if root else None,
    )


@command(_GROUP, Rank.GUEST)
def patch(call: Call, card: Card) -> Reply:
    """Shows a card's diff, and attaches it for `git apply`."""
    run = runs.latest(call.tx, card.id)
    facts, record = Facts.of(run), evidence.last(call.tx, evidence.run_chain(run.id), "patch")
    if not (facts.patch and record):
        raise Problem(f"{card.id} has no patch. !status {card.id} says where it stands.")
    diff = record.payload["diff"]
    preview = PatchPreview(
        card=card.id,
        patch=facts.patch,
        branch="" if facts.merged else facts.branch or card.details.branch,
        diff=preview_of(diff),
        diff_is_whole=preview_of(diff) == diff,
        file_is_whole=record.payload["whole"],
    )
    return preview, File(name=f"{card.id}.patch", mime="text/x-diff", text=diff)


@command(_GROUP, Rank.GUEST)
def log(call: Call, team: Team | None, card: Card | None) -> Reply:
    """Shows a card's last failing output. With no card, that of the team's own last gate run."""
    if card:
        records = evidence.whole(call.tx, evidence.run_chain(runs.latest(call.tx, card.id).id))
        subject, outputs = card.id, [record.payload.get("output") for record in records]
    elif team:
        survey = Findings.model_validate(team.survey) if team.survey else None
        subject, outputs = team.name, [survey and call.tx.redactor.text(survey.gate.output)]
    else:
        raise Problem("Name a card or a team: !log CARD, or !log TEAM for its last gate run.")
    output = next(filter(None, reversed(outputs)), None)
    if not isinstance(output, str):
        raise Problem(f"Nothing has failed for {subject}, so there is no output to show.")
    end, whole = output[-_LOG_PREVIEW:], len(output) <= _LOG_PREVIEW
    preview = LogPreview(subject=subject, tail=end if whole else end.partition("\n")[2] or end, whole=whole)
    return (
        preview if preview.whole else (preview, File(name=f"{subject}.log", mime="text/plain", text=output))
    )


@command(_GROUP, Rank.MEMBER, destroys=True)
def cancel(call: Call, card: Card) -> Reply:
    """Stops a card's run, and every process of it. The parts that it was split into are cancelled too."""
    tx, run = call.tx, runs.last(call.tx, card.id)
    unfinished = [part.id for part in cards.parts_of(tx, card.id) if part.lane in UNFINISHED]
    cards_board.cancel(tx, card, call.person, f"{call.person} cancelled it.")
    parts = tuple(id for id in unfinished if cards.get(tx, id).lane is Lane.CANCELLED)
    said_in_thread = call.card == card and run and not run.ended_at
    return None if said_in_thread and not parts else Cancelled(card=card.id, parts=parts)


@command(_GROUP, Rank.MEMBER)
def retry(call: Call, card: Card) -> Reply:
    """Starts a new run for a blocked or cancelled card, from what was found.

    After a request for approval has expired, it asks again without redoing the work.
    """
    return taken(call, cards_board.retry(call.tx, card, call.person))
