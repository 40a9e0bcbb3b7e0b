import asyncio
import threading
from pathlib import Path

from tests.support.model import call
from tests.support.patchroom import PATIENCE, calc_repo


async def test_a_person_talks_a_team_into_being_and_away_again_through_a_crash(office_with_model, tmp_path):
    office, repo = office_with_model, calc_repo(tmp_path / "calc")
    dm, model = office.dm, office.model
    await dm.expect(saying="just talk to me")
    asked, killed = threading.Event(), threading.Event()
    model.always("lead", lambda _: killed.wait(PATIENCE) and call("finish", spec="", question="Which half?"))
    model.script(
        "manager",
        [
            call("spinup", name="calc", repo=str(repo), gate="true"),
            call("fix", team="calc", text="half(3) is 1"),
        ],
        lambda _: asked.set() or (killed.wait(PATIENCE) and "This answer is lost."),
        "The team is on it.",
    )
    await dm.send(f"Start a team on {repo} and fix half(3)")
    assert await asyncio.to_thread(asked.wait, PATIENCE)
    # The model's client has this compiled part, which shows whether a process has loaded it.
    assert "/jiter/" not in Path(f"/proc/{office.bots.process.pid}/maps").read_text()
    await office.bots.kill()
    killed.set()
    await office.bots.start()
    await dm.expect(saying="The team is on it.")
    assert "calc-1" in model.asked("manager")[-1].news
    assert [seen.body for seen in dm.messages if seen.body.startswith("Ran")] == [
        f'Ran !spinup calc {repo} gate="true"',
        "Ran !fix calc half(3) is 1",
    ]

    model.script("manager", call("cancel", card="calc-1"), call("teardown", team="calc"), "It is gone.")
    await dm.send("Never mind, drop it all")
    question = await dm.expect("approval", "!cancel calc-1")
    await office.owner.react(question, "👍")
    await dm.expect("approval", "!teardown calc")
    await dm.send("Yes")
    await dm.expect(saying="It is gone.")
    assert "torn down" in model.asked("manager")[-1].news
    assert "The manager\n• Today (UTC): 5,500 tokens" in (await dm.ask("!cost")).body
