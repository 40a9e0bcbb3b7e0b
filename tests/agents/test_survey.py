from agents.engine.crew import Crew
from agents.messages.post import Address, message_in
from agents.teams.survey import Survey
from bot.wording.word import word
from config.settings import Settings
from storage import outbox
from tests.support.pools import open_desk
from tests.support.record import OWNER
from tests.support.repos import make_repo


async def test_a_slow_first_gate_is_announced_and_its_red_command_named(tmp_path, monkeypatch):
    monkeypatch.setattr("agents.teams.survey.SILENT_SECONDS", 0)
    async with open_desk(tmp_path / "home", make_repo(tmp_path / "api", {"a": ""})) as desk:
        await desk.choose(gate="true && test -f b")
        survey = Survey(reply_to=Address(account="admin", place="!room"), person=OWNER)
        await desk.db.write(
            await survey.run(Crew(desk.db, desk.pool, Settings(), None, desk.home), desk.team)
        )
        letters = sorted(await desk.db.read(outbox.waiting_for, "!room"), key=lambda letter: letter.id)
    waiting, found = (word(message_in(letter)).plain for letter in letters)
    assert waiting.startswith("Still trying the gate of api")
    assert found.startswith("api: The gate is red") and "Failing: test -f b." in found
