"""Takes one run one step further."""

from contextlib import suppress
from typing import NamedTuple

from agents.engine import closing, routing, transitions, waiting
from agents.engine.crew import MOST_RETRIES, Crew, retry_at
from agents.engine.turn import Done, Drop, Overtaken, Turn, Wait
from agents.forge.refusals import NotYet, Outage
from agents.jobs.channel import OverBudget
from agents.messages.post import say
from agents.messages.runs import Retrying
from agents.roles import clearance, custom
from agents.roles.cast import role_of
from agents.traces import subjects
from config.graph import Outcome
from config.log import about
from config.problem import Problem, Transient, as_problem
from storage import runs
from storage.cards import Lane
from storage.database import Tx
from storage.runs import Run, RunState, WaitsFor

# A short hiccup is not worth a message.
_RETRIES_IN_SILENCE = 3


async def take_step(crew: Crew, id: int, version: int) -> None:
    def unmoved(tx: Tx) -> Run:
        if (run := runs.get(tx, id)).version != version:
            raise Overtaken
        return run

    with suppress(Overtaken), about(**await crew.db.read(subjects.of_run, id)):
        try:
            if turn := await crew.db.write(lambda tx: _open(tx, crew, unmoved(tx))):
                await crew.db.write(_end, turn, await _work(turn))
        except Overtaken:
            raise
        except Exception as error:
            problem = as_problem(error)
            await crew.db.write(lambda tx: transitions.block(tx, unmoved(tx), problem))


def _open(tx: Tx, crew: Crew, run: Run) -> Turn | None:
    if run.state is RunState.DISPATCHED:
        transitions.begin(tx, run, run.member)
    elif run.state is RunState.VERIFYING:
        closing.close(tx, run, crew.signer)
    else:
        return Turn(tx, crew, run)
    return None


class _Onward(NamedTuple):
    done: Done
    member: str | None


async def _work(turn: Turn) -> _Onward | Wait | Drop | Problem:
    try:
        if not (done := custom.passed_over(turn)):
            if instead := await clearance.clear(turn):
                return _Onward(Done(outcome=Outcome.SENT_BACK), instead)
            done = await role_of(turn.step.member, turn.node)(turn)
        return _Onward(done, await routing.choose(turn, done))
    except (Wait, Drop, Problem) as ending:
        return ending


def _end(tx: Tx, turn: Turn, ending: _Onward | Wait | Drop | Problem) -> None:
    match ending:
        case _Onward():
            transitions.advance(tx, turn.flush(tx), turn.step, *ending)
        case Wait():
            transitions.wait(tx, turn.flush(tx), ending.what, ending.until)
        case Drop():
            lane = Lane.DONE if ending.merged_elsewhere else Lane.CANCELLED
            transitions.cancel(tx, turn.flush(tx), turn.account, ending.reason, lane)
        case OverBudget():
            waiting.for_budget(tx, turn)
        case Outage() | NotYet():
            waiting.for_repository(tx, turn, ending)
        case Transient() if turn.run.retries < MOST_RETRIES:
            # What the turn held back is dropped: it starts again, and its finished jobs are remembered.
            run = turn.current(tx)
            if run.retries == _RETRIES_IN_SILENCE:
                say(tx, run, turn.account, Retrying(reason=str(ending)))
            transitions.wait(tx, run, WaitsFor.RETRY, retry_at(ending, run.retries), run.retries + 1)
        case Problem():
            transitions.block(tx, turn.flush(tx), ending)
    # They refer to the turn, which would otherwise stay in memory until a full collection.
    turn.effects.clear()
