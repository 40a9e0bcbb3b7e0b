"""Each release leaves a home in homes/. A later one that can't open it needs a migration, not a new file."""

import asyncio
import gc
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

import bot.running  # noqa: F401 (every kind of message and errand)
from agents.approval import voting
from agents.engine.crew import Crew
from agents.engine.engine import run_engine
from agents.engine.errand import Errand
from agents.facts import Facts
from agents.jobs.pool import open_pool
from agents.messages.post import Message, in_thread, message_in
from agents.record.export import export_bundle
from agents.record.signing import Signer
from agents.record.verify import verify
from agents.teams.people import owners
from agents.upkeep.restore import restore
from bot.matrix.credentials import Kept
from bot.matrix.keys import Keys
from config.accounts import Account
from config.blueprint import read_blueprint
from config.home import Home
from config.redaction import Redactor
from config.settings import load_settings
from storage import approvals, cards, database, runs
from storage.approvals import Choice, Vote
from storage.cards import Lane
from storage.database import Database
from storage.outbox import LetterState
from storage.table import Table
from tests.support.keep_home import HOMES, source_at
from tests.support.patchroom import PATIENCE
from tests.support.repos import git


def load_every_row(tx):
    rows = {table._name: table.select(tx, "1") for table in gc.get_objects() if type(table) is Table}
    assert all(rows[name] for name in ("teams", "cards", "runs", "steps", "approvals", "votes", "outbox"))
    assert not tx.execute("PRAGMA foreign_key_check").fetchall()
    assert [team.settings.timeout for team in rows["teams"]] == [600]
    assert all(Facts.of(run).base for run in rows["runs"])
    compiled = [read_blueprint(kept.text, f"calc{kept.suffix}").graph for kept in rows["revisions"]]
    assert compiled[-1] == rows["teams"][0].graph
    for letter in rows["outbox"]:
        message_in(letter) if letter.state is LetterState.WAITING else Message.named(letter.type)
    for errand in rows["errands"]:
        Errand.named(errand.type).model_validate(errand.payload)


def open_every_key_store(home):
    files = list(home.matrix.glob("*/*.db"))
    assert len(files) == len(Account)
    for file in files:
        kept = Kept.model_validate_json(file.with_suffix(".json").read_bytes())
        with closing(Keys(None, file, kept.user_id, kept.device_id, dict)) as keys:
            assert keys.fingerprint == kept.published


def approve(tx):
    (approval,) = approvals.pending(tx)
    run, at = runs.get(tx, approval.run), database.now()
    vote = Vote(
        approval=approval.id,
        person=owners(tx)[0],
        choice=Choice.APPROVE,
        note="",
        event="$e",
        encrypted=True,
        at=at,
    )
    assert voting.cast(tx, vote, in_thread(run, Account.LEAD), has_model=False)
    return run.card, approval.sha


def test_a_home_is_kept():
    assert list(HOMES.glob("*.tar.gz")), "Run: python -m tests.support.keep_home"


@pytest.mark.parametrize("file", sorted(HOMES.glob("*.tar.gz")), ids=lambda file: file.name)
async def test_it_opens_whole_and_its_pending_approval_merges(file, tmp_path, monkeypatch):
    home, source = Home(tmp_path / "home"), tmp_path / "calc.git"
    with file.open("rb") as packed:
        restored = await asyncio.to_thread(restore, packed, file.name, home, lambda *_: None)
    assert restored.chains >= 5 and not restored.faults
    settings, signer = load_settings(home), Signer(home.signing_key)
    open_every_key_store(home)
    assert read_blueprint((home.blueprints / "calc.team.yaml").read_text(), "calc.team.yaml").graph

    # The record's clock goes on from the backup, so that the request hasn't expired.
    age = time.time_ns() - restored.taken_at * 10**6
    monkeypatch.setattr(database, "time", SimpleNamespace(time_ns=lambda: time.time_ns() - age))
    git(tmp_path, "init", "--bare", "-b", "main", source)
    git(source, "fetch", home.workspace(1) / "repository.git", "refs/remotes/origin/*:refs/heads/*")
    for name, value in source_at(source).items():
        monkeypatch.setenv(name, value)

    with closing(Database(home.database, Redactor([]))) as db, db.watch("cards") as watch:
        await db.read(load_every_row)
        old = await db.read(lambda tx: export_bundle(tx, runs.latest(tx, "calc-1"), signer).text())
        assert verify(old.encode(), [signer.public_key]).valid
        card, commit = await db.write(approve)
        async with open_pool(home, settings, db) as pool, asyncio.timeout(PATIENCE):
            engine = asyncio.create_task(run_engine(Crew(db, pool, settings, signer, home)))
            try:
                while (now := await db.read(cards.get, card)).lane is not Lane.DONE:
                    assert not now.blocked
                    await watch.changed()
            finally:
                engine.cancel()
                await asyncio.wait([engine])
    assert git(source, "rev-parse", "main") == commit
