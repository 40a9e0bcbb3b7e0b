"""A step that the repository or the budget holds up waits for as long as it takes, and says why once."""

from agents.approval.requests import concerned
from agents.budget import Shortfall, shortfall
from agents.engine import transitions
from agents.engine.crew import retry_at
from agents.engine.turn import Turn
from agents.facts import Facts
from agents.forge.refusals import NotYet, Outage, Pending, Refused
from agents.github.trouble import tell_unless_brief
from agents.messages.post import in_thread, post, say
from agents.messages.runs import Awaiting, MergeWaits, Withheld
from config.problem import Problem
from storage import runs
from storage.database import Tx, now
from storage.runs import WaitsFor
from storage.spending import DAY

_LONGEST_PAUSE = 30_000
# News from GitHub wakes the run, so there the timer only backs that up.
_LONGEST_ON_GITHUB = 300_000


def for_repository(tx: Tx, turn: Turn, obstacle: NotYet | Outage) -> None:
    """What the turn held back is dropped: it starts again, and its finished jobs are remembered."""
    run = turn.current(tx)
    if isinstance(obstacle, Outage | Refused):
        tell_unless_brief(tx, run.team, obstacle, run.retries)
        transitions.wait(tx, run, WaitsFor.RETRY, retry_at(obstacle, run.retries), run.retries + 1)
        return
    facts, reason, needs_nobody = Facts.of(run), str(obstacle), isinstance(obstacle, Pending)
    # The list of pending checks shrinks one by one, which is no news.
    gist = reason.partition(":")[0] if needs_nobody else reason
    if reason and gist != facts.merge_waits_for:
        run = runs.annotate(tx, run.id, facts=facts.but(merge_waits_for=gist))
        call = MergeWaits(people=concerned(tx, run), card=run.card, reason=reason)
        say(tx, run, turn.account, Awaiting(reason=reason) if needs_nobody else call)
    # Quick at first, when someone is likely to be clearing the way.
    longest = _LONGEST_ON_GITHUB if turn.team.on_github else _LONGEST_PAUSE
    pause = min(max((now() - turn.step.started_at) // (3 if turn.team.on_github else 10), 1000), longest)
    transitions.wait(tx, run, WaitsFor.REPOSITORY, now() + pause)


def for_budget(tx: Tx, turn: Turn) -> None:
    """A day's budget comes back by itself. A card's does not, so the card blocks."""
    run = turn.current(tx)
    match shortfall(tx, run.team, run.card):
        case None:
            transitions.wait(tx, run, WaitsFor.RETRY, now())
        case Shortfall(scope="pause"):
            transitions.wait(tx, run, WaitsFor.RESUME, None)
        case Shortfall(scope="day", key=key):
            midnight = (now() // DAY + 1) * DAY
            withheld = Withheld(people=concerned(tx, run), card=run.card, key=key)
            post(tx, in_thread(run, turn.account), withheld, run=run, marker=f"withheld-{run.id}-{midnight}")
            transitions.wait(tx, run, WaitsFor.BUDGET, midnight)
        case Shortfall(key=key):
            reason = f"The card has used its {key}. An owner can send !set {key} with a higher value."
            transitions.block(tx, run, Problem(f"{reason} The work so far is kept. See !cost."))
