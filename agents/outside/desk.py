"""Carries out an agent's call of a run tool, whether it came over /mcp or from a coder's sandbox."""

import asyncio
from typing import TypeVar

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from agents.engine.crew import Crew
from agents.facts import Facts
from agents.jobs.outside import ApplyChange, ReadPath
from agents.jobs.search import Locate
from agents.outside import reading, tools, writing
from agents.outside.seats import Seat
from agents.record.recall import fixed_paths, recall
from config.graph import Member
from config.problem import Problem
from config.redaction import REDACTED
from storage import runs, teams
from storage.database import Tx, now
from storage.steps import Step
from storage.table import Json
from storage.teams import Team

T = TypeVar("T")

_PAGE = 50_000


async def answer(crew: Crew, seat: Seat, name: str, arguments: Json) -> Json:
    call = tools.read_call(tools.FOR_OUTSIDE if seat.person else tools.FOR_CODERS, name, arguments)
    result: Json = to_jsonable_python(await _carry_out(crew, seat, call))
    return await _redacted(crew, result)


async def answer_coder(crew: Crew, step: Step, question: JsonValue) -> JsonValue:
    """The step is the job's own, so a coder can name no other."""
    match question:
        case {"name": str(name), "arguments": dict(arguments)}:
            return await answer(crew, Seat(run=step.run, member=step.member, step=step.id), name, arguments)
    raise Problem("A call has a name and arguments.")


async def _redacted(crew: Crew, value: T) -> T:
    redactor = await crew.db.read(lambda tx: tx.redactor)
    hidden: T = await asyncio.to_thread(redactor.json, value)
    return hidden


async def _carry_out(crew: Crew, seat: Seat, call: tools.Tool) -> Json:
    db = crew.db
    match call:
        case tools.ReadIssue():
            return await db.read(reading.issue, seat)
        case tools.ReadChecks():
            return await _checks(crew, seat, call.wait)
        case tools.Locate():
            team, facts, base = await db.read(_place, seat)
            earlier = (*facts.breakage.changed, *fixed_paths(await recall(crew, team, call.text)))
            job = Locate(commit=base, text=call.text, earlier_fixes=earlier)
            return {"files": await crew.pool.run(team, job)}
        case tools.SearchRunbooks():
            found = await recall(crew, (await db.read(_place, seat))[0], call.text)
            return {"runbooks": [book.model_dump(exclude={"id", "source"}) for book in found]}
        case tools.ReadFile():
            return await _read_file(crew, seat, call)
        case tools.OpenStep():
            return await db.write(writing.open_step, seat, call.doing)
        case tools.AppendClaim():
            return await db.write(writing.append_claim, seat, call.text)
        case tools.WriteRunbook():
            return await db.write(writing.write_runbook, seat, call.title, call.text)
        case tools.HandIn():
            return await _hand_in(crew, seat, call)
        case tools.CloseStep():
            return await db.write(writing.close_step, seat, call.outcome.lower(), call.summary)
        case tools.RequestApproval():
            return await db.write(writing.request_approval, seat, call.summary)
    raise NotImplementedError(type(call).__name__)


def _place(tx: Tx, seat: Seat) -> tuple[Team, Facts, str]:
    run = runs.get(tx, seat.run)
    facts = Facts.of(run)
    assert facts.base, "every graph starts with the lead"
    return teams.get(tx, run.team), facts, facts.base.commit


async def _checks(crew: Crew, seat: Seat, seconds: int) -> Json:
    def is_ours(tx: Tx) -> bool:
        return reading.whose_turn(tx, seat, runs.get(tx, seat.run)) == "patchroom"

    deadline = now() + 1000 * seconds
    with crew.db.watch("runs") as watch:
        while now() < deadline and await crew.db.read(is_ours):
            await watch.changed(deadline)
    return await crew.db.read(reading.checks, seat)


async def _read_file(crew: Crew, seat: Seat, call: tools.ReadFile) -> Json:
    team, facts, commit = await crew.db.read(_place, seat)
    if call.changed:
        if not facts.patch:
            raise Problem("The run has no change yet. Leave `changed` out to read the base.")
        commit = facts.patch.commit
    # Before it is cut, since half a secret no longer matches.
    whole = await _redacted(crew, await crew.pool.run(team, ReadPath(commit=commit, path=call.path)))
    end = call.offset + _PAGE
    return {
        "commit": commit,
        "text": whole[call.offset : end],
        "next_offset": end if end < len(whole) else None,
    }


async def _hand_in(crew: Crew, seat: Seat, call: tools.HandIn) -> Json:
    if len(call.diff) + sum(len(text or "") for text in call.files.values()) > tools.LARGEST_CHANGE:
        raise Problem(
            f"A change is at most {tools.LARGEST_CHANGE:,} characters. Send a diff, or split the work."
        )
    if any(REDACTED in (text or "") for text in call.files.values()):
        raise Problem(f"A file holds {REDACTED}, which would replace what read_file hid. Send it as a diff.")
    run, step = await crew.db.read(writing.may_hand_in, seat)
    team, facts, base = await crew.db.read(_place, seat)
    start = facts.patch.commit if facts.patch and seat.member != Member.FIXER else base
    message = await _redacted(crew, call.message.replace("\r\n", "\n"))
    job = ApplyChange(
        name=f"{run.card}/run-{run.id}",
        base=base,
        start=start,
        diff=call.diff,
        files=call.files,
        message=message,
    )
    return await crew.db.write(writing.hand_in, seat, step.id, await crew.pool.run(team, job))
