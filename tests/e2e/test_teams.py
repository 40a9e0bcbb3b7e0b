import asyncio
import json
import threading

import psutil

from bot.demo.ports import free_port
from tests.support.model import run
from tests.support.patchroom import Bots, broken_repo, calc_repo, cli
from tests.support.repos import commit, git, make_repo


async def test_bad_input_to_spinup_gets_one_remedy_and_leaves_no_team(office, tmp_path):
    git(tmp_path, "init", "-q", "empty")
    (tmp_path / "plain").mkdir()
    repo = calc_repo(tmp_path / "calc")
    for typed, remedy in {
        f"!spinup calc {tmp_path}/nowhere": "nowhere",
        f"!spinup calc {tmp_path}/empty": "commit",
        f"!spinup calc {tmp_path}/plain": "git",
        f"!spinup 'a b' {repo}": "letters, digits and dashes",
        f"!spinup calc {repo} gat=true": "Did you mean gate?",
        f"!spinup calc {repo} gate=make test": "Put quotes around",
        f"!spinup calc {repo} template=defualt": "Did you mean default?",
        "!spinup calc": "REPO is missing",
        "!spinpu": "Did you mean !spinup?",
        "rollup": "Did you mean !rollup?",
        "!status calc-1": "There is no card calc-1",
    }.items():
        assert remedy in (await office.dm.ask(typed)).body, typed
    assert "No teams yet" in (await office.dm.ask("!teams")).body
    assert not list(office.bots.home.glob("teams/*"))

    assert (
        "is up"
        in (await office.dm.ask(f" /SpinUp  Calc file://{repo} Gate=“python -m unittest —verbose” keep")).body
    )
    assert "already a team calc" in (await office.dm.ask(f"!spinup calc {repo}")).body
    assert "gate: python -m unittest --verbose (set by a person)" in (await office.dm.ask("!settings")).body


async def test_a_missing_gate_keeps_the_room_and_set_tries_again(office, tmp_path):
    repo = make_repo(
        tmp_path / "notes", {"check.sh": 'echo "colour is $COLOUR"; test "$COLOUR" = "sky blue"\n'}, "trunk"
    )
    git(repo, "branch", "stable")
    room = await office.team("notes", repo)
    assert room.messages[-1].meta["kind"] == "question"
    await room.send("!fix")
    await room.expect("blocked", "no gate")

    assert "Trying the gate again" in (await room.ask("!set gate “sh check.sh”")).body
    await room.expect(saying="The gate is red on trunk")
    await room.expect("blocked", "No model is set", card="notes-1")
    assert "colour is" in (await room.ask("!log notes-1")).body

    await room.ask('!set env COLOUR="sky blue"')
    await room.expect(saying="The gate is green on trunk")
    await room.ask("!set base stabel")
    await room.expect("question", "stable")
    await room.ask("!set base stable")
    await room.expect(saying="The gate is green on stable")
    assert "with its unit" in (await room.ask("!set timeout 10")).body
    assert "Did you mean timeout?" in (await room.ask("!set timout 10m")).body
    assert "compile: true CC=gcc" in (await room.ask("!set compile true CC=gcc")).body
    settings = (await room.ask("!settings")).body
    assert "timeout: 30m (default)" in settings
    assert "env: COLOUR=… (set by a person)" in settings


async def test_a_gate_that_hangs_or_floods_names_its_cap(office, tmp_path):
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    await room.ask("!set timeout 3s")
    await room.ask("!set gate sleep 600")
    await room.expect("question", "!set timeout")
    await room.ask("!set timeout default")
    await room.ask("!set output 1MB")
    await room.ask("!set gate yes")
    await room.expect("question", "!set output")


async def test_teardown_asks_about_live_work_and_keeps_the_evidence(office, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    room = await office.team("calc", repo)
    await room.send("!fix")
    await room.expect("approval")
    offered = git(repo, "rev-parse", "patchroom/calc-1")
    git(repo, "branch", "-D", "patchroom/calc-1")

    await office.owner.react(await office.dm.ask("!teardown calc"), "👎")
    await office.dm.expect(saying="calc stays")
    question = await office.dm.ask("!teardown calc")
    assert question.meta["kind"] == "approval"
    await office.owner.react(question, "👍")
    farewell = await office.dm.expect(saying="torn down")
    await office.owner.until(lambda: set(office.owner.client.rooms[room.id].users) == {office.owner.user_id})

    (saved,) = office.bots.home.glob("saved/*.bundle")
    assert str(saved) in farewell.body
    assert offered in git(repo, "bundle", "list-heads", str(saved))
    assert not list(office.bots.home.glob("teams/*"))
    assert git(repo, "status", "--porcelain") == ""
    assert json.loads(await office.dm.file("!proof calc-1"))["run"]["state"] == "cancelled"

    again = await office.team("calc", repo)
    await again.send("!fix")
    await again.expect("run", "calc-2")
    assert "the teardown of calc" in (await again.ask("!decisions")).body
    assert "calc-1" in (await again.ask("!recall gate green")).body


async def test_cancel_stops_the_coders_processes(office_with_model, tmp_path):
    office = office_with_model
    office.model.script("fixer", run("sleep 4321"))
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    await room.send("!fix half(3) gives 1")
    bots = psutil.Process(office.bots.process.pid)

    def sleeping():
        found = psutil.process_iter(["cmdline"])
        return [p for p in found if p.info["cmdline"] == ["sleep", "4321"] and bots in p.parents()]

    while not (started := sleeping()):
        await asyncio.sleep(0.1)
    assert "fixing" in (await room.ask("!status 1")).body
    assert "is cancelled" in (await room.ask("!cancel calc-1")).body
    assert not (await asyncio.to_thread(psutil.wait_procs, started, 30))[1]


async def test_a_remark_in_the_thread_reaches_the_coder_at_work(office_with_model, tmp_path):
    office, said = office_with_model, threading.Event()
    office.model.script("fixer", lambda _: (said.wait(60), run("true"))[1])
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    await room.send("!fix half(3) gives 1")
    thread = (await room.expect("handoff", "→ fixer")).thread
    while not office.model.asked("fixer"):
        await asyncio.sleep(0.05)
    await room.send("reject negative numbers too", thread)
    await room.ask("!status", thread)
    said.set()
    await room.expect("blocked")
    assert "reject negative numbers too" in office.model.asked("fixer")[1].news


async def test_locate_and_decide_answer_in_the_room(office, tmp_path):
    repo = calc_repo(tmp_path / "calc")
    commit(repo, {"shapes.py": "def circle_area(radius):\n    return 3 * radius**2\n"})
    room = await office.team("calc", repo)
    assert (await room.ask("!locate circle_area is too small")).body.startswith("• shapes.py")
    await room.ask("!decide Keep *floats*\nEvidence: speed\nOpen question: money?")
    assert "no decision 7" in (await room.ask("!decide Use cents\nreverses: 7")).body
    await room.ask("!decide Use cents\nreverses: #1")
    log = (await room.file("!decisions")).decode()
    assert "- **Decision:** Keep \\*floats\\*\n- **Evidence:** speed\n- **Open question:** money?" in log
    assert "- **Reversed by:** 2" in log


async def test_up_runs_its_own_homeserver_and_stops_cleanly(tmp_path):
    bots = Bots(tmp_path / "home", {"matrix": {"port": free_port()}})
    try:
        await bots.start()
        assert "@owner:localhost" in "\n".join(bots.printed)
        second = cli("up", "--home", bots.home)
        assert (second.returncode, "already running" in second.stderr) == (2, True)
        taken = Bots(tmp_path / "other", bots.settings)
        assert "matrix.port" in cli("up", "--home", taken.home).stderr
        children = psutil.Process(bots.process.pid).children(recursive=True)
    finally:
        await bots.stop()
    assert bots.process.returncode == 0
    assert children
    assert not any(child.is_running() for child in children)


def test_a_typo_in_the_settings_names_its_line(tmp_path):
    (tmp_path / "patchroom.yaml").write_text("matrix:\n  homesever: embedded\n")
    failed = cli("up", "--home", tmp_path)
    assert failed.returncode == 2
    assert "line 2: unknown key matrix.homesever. Did you mean homeserver?" in failed.stderr
