"""The locator finds where the fault is: the commit that broke a red gate, and the likeliest files."""

from agents.engine.turn import Done, Drop, Stuck, Turn
from agents.jobs.gates import Bisect, RunGate
from agents.jobs.models import Investigate
from agents.jobs.search import Locate
from agents.messages.runs import Located
from agents.record.recall import fixed_paths, recall
from storage.cards import Kind


async def work(turn: Turn) -> Done:
    # With no model, a green gate is the only criterion that the team can work to.
    if turn.card.kind is Kind.REPAIR or not turn.has_coder:
        await _find_breakage(turn)
    base, request = turn.base, turn.request
    report = f"{request.title}\n{request.text}"
    runbooks = await recall(turn.crew, turn.team, report)
    suspects = (*turn.facts.breakage.changed, *fixed_paths(runbooks))
    hits = await turn.job(Locate(commit=base.commit, text=report, earlier_fixes=suspects))
    notes = tuple(f"{runbook.card}: {runbook.title}\n{runbook.text}" for runbook in runbooks)
    turn.learn(hits=hits, runbooks=notes)
    turn.record("locations", {"hits": hits})
    if turn.has_model and not turn.facts.brief:
        brief = await turn.job(
            Investigate(request=request, hits=hits, runbooks=notes, recipe=base.recipe, commit=base.commit)
        )
        turn.learn(brief=brief)
        turn.record("claim", {"about": "cause", **dict(brief)})
    facts, breakage = turn.facts, turn.facts.breakage
    return Done(
        Located(
            hits=hits, brief=facts.brief, red=facts.red, culprit=breakage.culprit, changed=breakage.changed
        )
    )


async def _find_breakage(turn: Turn) -> None:
    base = turn.base
    gate = await turn.job(RunGate(recipe=base.recipe, commit=base.commit))
    turn.record("gate", gate)
    match gate.state:
        case "blocked":
            raise Stuck(gate.reason, gate.output, needs_gate=True)
        case "green" if failed := turn.card.details.checks:
            raise Drop(
                f"{', '.join(failed[:3])} failed on GitHub, but that doesn't reproduce: the gate is green "
                f"here on {base.commit[:7]}. Nothing was changed. The check may be flaky, or run more than "
                "the gate does (!set gate)."
            )
        case "green" if turn.card.kind is Kind.REPAIR:
            raise Drop(f"The gate is green on {base.branch}, so there is nothing to mend.")
        case "red":
            breakage = await turn.job(Bisect(recipe=base.recipe, red=gate))
            turn.learn(red=gate, breakage=breakage)
            turn.record("bisect", breakage)
