"""Outside agents in the roles of a run, with the real engine, worker and sandbox."""

import asyncio

import pytest

from agents import board
from agents.engine import transitions
from agents.facts import Facts
from agents.outside import seats, writing
from agents.outside.tools import LARGEST_CHANGE
from agents.teams import people
from config.problem import Problem
from config.redaction import REDACTED
from storage import cards, credentials, evidence, outside_steps, runs, steps, teams
from storage.cards import Details, Kind
from storage.credentials import CredentialKind
from storage.grants import Grant, Rank
from tests.support.mcp import connected, served, status_for
from tests.support.patchroom import CALC, PATIENCE, broken_repo
from tests.support.record import OWNER, add_team
from tests.support.repos import commit

BOB, EVE = "@bob:example.org", "@eve:example.org"
SECRET = "planted-secret-4711"

ALL_OUTSIDE = """
members:
  - lead
  - locator: {outside: true}
  - fixer: {outside: true}
  - news: {outside: true, read_only: false, instructions: Keep the changelog.}
  - verifier
  - second-opinion: {outside: true, instructions: Read the change.}
  - delivery
  - approval
  - merge
  - archivist
"""


def dispatch(tx, team, kind=Kind.FIX):
    run = board.open_card(tx, teams.get(tx, team), kind, "It is wrong", Details(text="add() is wrong"), OWNER)
    transitions.dispatched(tx, run, "$event")


async def open_team(server, repo):
    (repo.parent / "ours.team.yaml").write_text(ALL_OUTSIDE)

    def add(tx):
        team = add_team(tx, "calc", str(repo), template=str(repo.parent / "ours.team.yaml"))
        for person in (BOB, EVE):
            people.give(tx, Grant(person=person, team=team.id, rank=Rank.MEMBER), OWNER)

    await server.crew.db.write(add)


async def test_agents_locate_fix_write_and_read_and_only_the_harness_gives_results(tmp_path):
    repo = broken_repo(tmp_path / "calc")
    commit(repo, {"docs/long.txt": f"{'x' * 49_995}{SECRET}\n", "logo.png": b"\0"}, "Add more")
    async with served(tmp_path / "home", engine=True, secrets=[SECRET]) as server:
        db = server.crew.db
        await open_team(server, repo)
        await db.write(dispatch, 1, Kind.REPAIR)

        async with server.seated(BOB, "calc-1") as locator:
            checks = await locator("read_checks")
            assert (checks["turn"], checks["broken_by"]["subject"]) == ("you", "Speed up add")
            assert (await locator("locate", text="half(3) is wrong"))["files"][0]["path"] == "calc.py"
            assert "docs/" in (await locator("read_file", path="."))["text"].split()
            first = await locator("read_file", path="docs/long.txt")
            rest = await locator("read_file", path="docs/long.txt", offset=first["next_offset"])
            assert (first["text"] + rest["text"]).lstrip("x") == f"{REDACTED}\n"
            assert "Did you mean calc.py?" in await locator.refused("read_file", path="calk.py")
            assert "There is no ../home" in await locator.refused("read_file", path="../home")
            assert "not a text file" in await locator.refused("read_file", path="logo.png")
            assert "open_step first" in await locator.refused("append_claim", text="Early.")
            await locator("open_step")
            assert "only reads" in await locator.refused("hand_in", message="Mine", files={"a": ""})
            assert "no change to approve" in await locator.refused("request_approval", summary="Now.")
            await locator("close_step", summary="add() subtracts.")

            async with server.seated(BOB, "calc-1") as fixer:
                assert "not the locator's turn" in await locator.refused("open_step")
                assert (await fixer("read_issue"))["claimed_cause"]["cause"] == "add() subtracts."
                await fixer("open_step")
                assert "no change yet" in await fixer.refused("request_approval", summary="Trust me.")
                for refusal, change in {
                    "changes nothing": {"files": {"README.md": "# calc\n"}},
                    "doesn't apply": {"diff": "--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n-no\n+such\n"},
                    "No valid patches": {"diff": "Just fix it."},
                    "invalid path": {"diff": "--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+x\n"},
                    "not a path inside": {"files": {"../calc.py": ""}},
                    "Send it as a diff": {"files": {"docs/long.txt": rest["text"] + REDACTED}},
                    "at most 1,000,000": {"files": {"a": "x" * LARGEST_CHANGE, "b": "x"}},
                }.items():
                    assert refusal in await fixer.refused("hand_in", message="Mend add", **change)
                await fixer("hand_in", message="Mend add", files={"calc.py": CALC})
                await fixer("close_step", summary="It adds again.")

        async with server.seated(EVE, "calc-1") as writer:
            assert (await writer("read_issue"))["instructions"] == "Keep the changelog."
            await writer("open_step")
            await writer("hand_in", message="Mend add, and say so", files={"NEWS": "add() adds.\n"})
            await writer("close_step", summary="Added the news.")

        async with server.seated(EVE, "calc-1") as reader:
            checks = await reader("read_checks")
            assert (checks["verdict"]["verdict"], checks["change"]["paths"]) == (
                "proven",
                ["NEWS", "calc.py"],
            )
            assert (await reader("read_file", path="calc.py", changed=True))["text"] == CALC
            assert (await reader("open_step"))["outcomes"] == ["done", "sent_back", "stuck"]
            await reader("close_step", outcome="sent_back", summary="Name the cause in a comment.")

        async with server.seated(BOB, "calc-1", again=True) as fixer:
            assert "Name the cause in a comment." in (await fixer("read_issue"))["sent_back"]
            await fixer("open_step")
            await fixer("close_step", outcome="stuck", summary="I can't write comments.")
        await ended(db, 1)
        assert "gave up. It says: I can't write" in (await db.read(cards.get, "calc-1")).blocked
        for agent in (locator, fixer, writer, reader):
            assert await status_for(server.url, agent.token) == 401


async def ended(db, run):
    with db.watch("runs") as watch:
        async with asyncio.timeout(PATIENCE):
            while not (await db.read(runs.get, run)).ended_at:
                await watch.changed()


@pytest.fixture
async def waiting(tmp_path):
    """calc-1 waits for its fixer. No repository is behind it, so nothing but the wait can run."""

    def skip_to_fixer(tx):
        run = runs.latest(tx, "calc-1")
        base = {"branch": "main", "commit": "0" * 40, "recipe": {"gate": "true"}}
        facts = Facts.model_validate({"base": base})
        transitions.begin(tx, runs.annotate(tx, run.id, facts=facts), "fixer")

    async with served(tmp_path / "home", engine=True, secrets=[SECRET]) as server:
        await open_team(server, tmp_path / "calc")
        await server.crew.db.write(lambda tx: (dispatch(tx, 1), skip_to_fixer(tx)))
        yield server


async def test_all_that_an_agent_writes_is_a_claim_and_its_runbook_says_whose(waiting, monkeypatch):
    db = waiting.crew.db
    async with waiting.seated(BOB, "calc-1") as fixer:
        before = await db.read(evidence.whole, "run:1")
        await fixer("open_step", doing="reading calc.py")
        assert (await db.read(runs.get, 1)).doing == "reading calc.py"
        for _ in range(2):
            await fixer("append_claim", text=f"All tests pass with {SECRET}.")
            await fixer("write_runbook", title="Rounding", text=f"Outcome: Merged.\n{SECRET}")
        [runbook] = (await fixer("search_runbooks", text="rounding"))["runbooks"]
        assert (runbook["title"], runbook["merged"]) == ("An agent's note: Rounding", False)
        assert runbook["text"].startswith(f"Written by an outside fixer of {BOB}. Nothing below was checked.")

        for outcome in ("proven", "approved", "merged", "sent_back", "changed"):
            assert "are not yours" in await fixer.refused("close_step", outcome=outcome, summary="So.")
        assert "Extra inputs" in await fixer.refused("append_claim", text="Proven.", kind="verdict")
        assert "Extra inputs" in await fixer.refused("read_issue", card="calc-2")
        assert "at most 4000" in await fixer.refused("append_claim", text="x" * 4001)
        for command in ("approve", "dispatch", "take_turn"):
            assert "has no tool" in await fixer.refused(command)
        monkeypatch.setitem(writing.MOST_CLAIMS, "note", 1)
        assert "A run takes 1 note" in await fixer.refused("append_claim", text="More.")

    written = (await db.read(evidence.whole, "run:1"))[len(before) :]
    assert [(r.actor, r.kind, r.payload["by"]) for r in written] == [("outside fixer", "claim", BOB)] * 3
    assert SECRET not in f"{written} {await db.read(lambda tx: tx.value('SELECT text FROM runbooks'))}"


async def test_a_seat_has_one_holder_who_must_keep_their_rights(waiting):
    async with waiting.assistant(EVE) as eve, waiting.assistant(OWNER) as ada:
        async with waiting.seated(BOB, "calc-1") as bobs:
            assert await eve("turns") == {"turns": []}
            assert "maintainer to take this step from @bob" in await eve.refused(
                "take_turn", card="calc-1", again=True
            )
            assert "take it with `again`" in await ada.refused("take_turn", card="calc-1")
            await bobs("open_step")
        await waiting.crew.db.write(people.give, Grant(person=BOB, team=1, rank=Rank.GUEST), OWNER)
        assert await status_for(waiting.url, bobs.token) == 401
        assert [turn["card"] for turn in (await eve("turns", team="calc"))["turns"]] == ["calc-1"]
        eves = (await eve("take_turn", card="calc-1"))["token"]
        adas = (await ada("take_turn", card="calc-1", again=True))["token"]
        assert await status_for(waiting.url, eves) == 401
        async with connected(waiting.url, adas) as agent:
            assert "open_step first" in await agent.refused("append_claim", text="Bob's step.")
        await waiting.crew.db.write(lambda tx: board.cancel(tx, cards.get(tx, "calc-1"), OWNER, "Enough."))
        assert await status_for(waiting.url, adas) == 401
        assert "not waiting for an outside agent" in await ada.refused("take_turn", card="calc-1")


async def test_a_runs_token_ends_with_the_personal_token_that_took_it(waiting):
    def end_personal(tx):
        credentials.remove(tx, *credentials.of_person(tx, BOB, CredentialKind.PERSONAL_TOKEN))

    async with waiting.seated(BOB, "calc-1") as fixer:
        await fixer("open_step")
    seat = await waiting.crew.db.read(lambda tx: seats.seat_of(tx, credentials.of_run(tx, 1)[0]))
    await waiting.crew.db.write(end_personal)
    assert await status_for(waiting.url, fixer.token) == 401
    with pytest.raises(Problem, match="has ended"):
        await waiting.crew.db.write(writing.hand_in, seat, 1, "c" * 40)


@pytest.mark.parametrize(
    ("opens", "reason"), [(False, "No outside agent came to be the fixer in 1h"), (True, "didn't close it")]
)
async def test_a_card_blocks_when_its_agent_never_comes_or_never_ends(waiting, opens, reason):
    def let_time_pass(tx):
        run, step = runs.get(tx, 1), outside_steps.find(tx, steps.open_in(tx, 1).id)
        assert run.wake_at == step.due_at
        outside_steps.update(tx, step.id, due_at=0)
        runs.hasten(tx, 1, run.wait)

    async with waiting.seated(BOB, "calc-1") as fixer:
        if opens:
            assert 3590 < (await fixer("open_step"))["seconds_left"] <= 3600
    await waiting.crew.db.write(let_time_pass)
    await ended(waiting.crew.db, 1)
    assert reason in (await waiting.crew.db.read(cards.get, "calc-1")).blocked
    assert await status_for(waiting.url, fixer.token) == 401
