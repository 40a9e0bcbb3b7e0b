"""One attempt of a coder, and the tests that judge it. Each is recorded."""

from agents.coders.tasks import Assignment, Attempt, Partial
from agents.engine.turn import Turn
from agents.jobs.gates import Prove, Screen
from agents.jobs.models import Code
from agents.jobs.repository import SetupChanges, TreeOf
from agents.ladders.climb import Candidate, Rung
from agents.proof.results import Score

_UNFINISHED = "You were stopped before you had finished. The files hold your work so far: go on from there."


def assignment(
    turn: Turn, start: str = "", failure: str = "", variant: int = 0, fuse: list[Candidate] | None = None
) -> Assignment:
    facts, base, climb = turn.facts, turn.base.commit, turn.facts.climb
    culprit = facts.breakage.culprit
    bisected = (f"Bisecting shows that {culprit.sha} ({culprit.subject}) broke the gate.",) if culprit else ()
    return Assignment(
        request=turn.request,
        base=base,
        start=start or climb.origin or base,
        hits=facts.hits,
        brief=facts.brief,
        failure="\n\n".join(filter(None, (climb.asked, failure))),
        runbooks=(*bisected, *facts.runbooks),
        variant=variant,
        partials=tuple(Partial(commit=c.commit, passes=c.passes, fails=c.fails) for c in fuse or ()),
    )


async def attempt(turn: Turn, coder: str, number: int, work: Assignment) -> Attempt:
    """Edits that an outage interrupts are a finished job, so the step's retries go on from them."""
    job = Code(coder=coder, number=number, assignment=work, recipe=turn.base.recipe)
    while (made := await turn.job(job)).stopped == "outage":
        job = job.but(assignment=resumed(work, made.commit or work.start))
    return made


def resumed(work: Assignment, commit: str) -> Assignment:
    return work.but(start=commit, failure=f"{work.failure}\n\n{_UNFINISHED}".lstrip())


async def candidate_of(turn: Turn, made: Attempt, number: int, rung: Rung) -> Candidate | None:
    if made.commit is None:
        return None
    tree = await turn.job(TreeOf(commit=made.commit))
    return Candidate(
        commit=made.commit, tree=tree, summary=made.summary, stopped=made.stopped, number=number, rung=rung
    )


def proving(turn: Turn, head: str, acceptance: dict[str, str]) -> Prove:
    """What the run's change is held to, by the search and by the verifier alike."""
    facts = turn.facts
    return Prove(
        recipe=turn.base.recipe,
        base=turn.base.commit,
        head=head,
        must_fix=facts.breakage.tests,
        must_be_green=bool(facts.red) and not facts.breakage.tests,
        acceptance=acceptance,
    )


async def score(turn: Turn, commit: str) -> Score | None:
    """None for a change to set-up's inputs, which can't be run before a person agrees."""
    facts, base, acceptance = turn.facts, turn.base, turn.facts.acceptance or {}
    if await turn.job(SetupChanges(recipe=base.recipe, base=base.commit, head=commit)):
        return None
    quick = await turn.job(
        Screen(
            recipe=base.recipe,
            base=base.commit,
            head=commit,
            telling=tuple(sorted({test for earlier in facts.climb.failed for test in earlier.fails})),
            must_pass=facts.breakage.tests or (facts.red.failed if facts.red else ()),
            acceptance=acceptance,
        )
    )
    if quick.fails:
        return quick
    whole = Score.of(await turn.job(proving(turn, commit, acceptance).but(thorough=False)))
    return whole.but(passes=tuple(dict.fromkeys((*whole.passes, *quick.passes))))


def record(turn: Turn, coder: str, number: int, rung: Rung, result: str, **details: object) -> None:
    place = {"method": "coder", "number": number, "tier": turn.facts.climb.tier, "coder": coder, "rung": rung}
    turn.record("attempt", {**place, "result": result, **details})


def record_finished(
    turn: Turn,
    coder: str,
    number: int,
    rung: Rung,
    work: Assignment,
    made: Attempt,
    result: str,
    **tests: object,
) -> None:
    """What the coder says of its patch is a claim, apart from what happened."""
    turn.record("claim", {"about": "patch", "attempt": number, "summary": made.summary})
    record(
        turn, coder, number, rung, result, start=work.start, commit=made.commit, stopped=made.stopped, **tests
    )
