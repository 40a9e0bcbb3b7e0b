"""The first message of a run's thread, which is edited in place."""

from agents.jobs.channel import Usage
from agents.messages.post import Priority, in_room, in_thread, live_card_marker, post
from agents.messages.runs import LiveCard, Standing
from config.accounts import Account
from storage import cards, outbox, runs
from storage.database import Tx, now
from storage.runs import Run

# Edits count against a homeserver's rate limit. One that waits this long is usually replaced by a newer one.
_STATE_DELAY = 1000
_PROGRESS_DELAY = 10_000


def standing(tx: Tx, run: Run) -> Standing:
    return Standing(
        card=run.card,
        title=cards.get(tx, run.card).title,
        state=run.state,
        member=run.member,
        wait=run.wait,
        doing=run.doing,
        merged=bool(run.facts.get("merged")),
        seconds=((run.ended_at or now()) - run.started_at) // 1000,
        usage=Usage(**run.usage),
    )


def open_thread(tx: Tx, run: Run) -> None:
    thread = in_thread(run, Account.LEAD)
    card = LiveCard(standing=standing(tx, run))
    post(tx, in_room(run.team, Account.LEAD), card, run=run, marker=thread.thread, lane=thread.lane)


def refresh(tx: Tx, run: Run, delay: int = _STATE_DELAY) -> None:
    marker = live_card_marker(run.id)
    lane = f"edit {marker}"
    due = now() + delay
    post(
        tx,
        in_room(run.team, Account.LEAD).but(target=marker),
        LiveCard(standing=standing(tx, run)),
        run=run,
        lane=lane,
        priority=Priority.PROGRESS,
        not_before=min(outbox.withdraw(tx, lane) or due, due),
    )


def show_progress(tx: Tx, run: Run, doing: str) -> None:
    refresh(tx, runs.annotate(tx, run.id, doing=doing[:200]), _PROGRESS_DELAY)
