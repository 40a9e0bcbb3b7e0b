import asyncio
import errno
import json
import shutil
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from agents.record.verify import verify
from bot.demo.ports import free_port
from bot.matrix.api import open_api
from bot.matrix.person import Person
from tests.support.patchroom import (
    CALC,
    PATCHROOM,
    PATIENCE,
    Bots,
    Office,
    Room,
    broken_repo,
    cli,
    open_office,
)
from tests.support.repos import git

# A key that the lost home took will never come, and the test needn't wait 20 s to learn that.
IMPATIENT = (
    sys.executable,
    "-c",
    "import bot.matrix.listener as l, bot.cli.main as m; l.KEY_WAIT = 1; m.main()",
)


async def restored(backup, home, **options):
    done = await asyncio.to_thread(cli, "restore", backup, "--home", home)
    assert done.returncode == 0, done.stdout + done.stderr
    return Bots(home, yaml.safe_load((home / "patchroom.yaml").read_text()), **options)


async def test_a_backup_under_load_restores_after_the_homeserver_has_moved_on(synapse, tmp_path):
    backup, repo = tmp_path / "backup.tar.gz", broken_repo(tmp_path / "calc")
    async with open_office(synapse, tmp_path / "home", matrix={"encrypt_rooms": True}) as office:
        owner, room = office.owner, await office.team("calc", repo)
        await room.ask("!allow @bob:localhost maintainer")
        await room.send("!fix")
        request = await room.expect("approval")

        for branch in ("one", "two", "three"):
            git(repo, "branch", branch, "patchroom/calc-1")
        await room.send("!check one")
        taking = asyncio.create_task(asyncio.to_thread(cli, "backup", backup, "--home", office.bots.home))
        for number in range(200):
            await room.ask(f"!decide Choice {number}")
            if (await asyncio.wait([taking], timeout=0.1))[0]:
                break
        assert (await taking).returncode == 0, taking.result().stderr

        await room.expect("approval", card="calc-2")
        await room.send("!check two")
        lost_request = await room.expect("approval", card="calc-3")
        await room.ask("!revoke @bob:localhost")
        owner.client.invalidate_outbound_session(room.id)
        await room.ask("!decide Under a key that the backup lacks")
        await office.bots.stop()
        meanwhile = await office.dm.send("!teams")
        shutil.rmtree(office.bots.home)

        before = len(room.messages)
        office.bots = await restored(backup, tmp_path / "a new hôme", program=IMPATIENT)
        try:
            await office.bots.start()
            assert "calc" in (await office.dm.answer_to(meanwhile)).body
            news = (await office.dm.expect(saying="I was restored")).body
            assert "!check two" in news and "no key for 1 of" in news
            assert "has no rights" in (await room.ask("!revoke @bob:localhost")).body

            await room.send("!check three")
            fresh = await owner.until(
                lambda: [
                    seen
                    for seen in room.messages[before:]
                    if seen.meta["kind"] == "approval" and seen.meta["card"] != "calc-2"
                ],
                PATIENCE,
            )
            assert int(fresh[0].meta["card"].removeprefix("calc-")) > 3
            await owner.react(lost_request, "👍")
            assert fresh[0].meta["card"] in (await room.ask("!approvals")).body

            await owner.react(request, "👍")
            assert verify(json.dumps(await room.bundle("calc-1")).encode(), []).valid
            assert (repo / "calc.py").read_text() == CALC
            answered = [
                s.content["m.relates_to"]["m.in_reply_to"] for s in room.messages if "Recorded" in s.body
            ]
            assert len(answered) == len({reply["event_id"] for reply in answered}) == number + 2
            assert not owner.unreadable
        finally:
            await office.bots.stop()


# In a mount namespace of its own, the home is a small filesystem that holds the settings.
ON_A_SMALL_DISK = (
    *("unshare", "--map-root-user", "--mount", "sh", "-ec"),
    'exec 3<"$3/patchroom.yaml"; mount -t tmpfs -o size=96m home "$3";'
    ' cat <&3 >"$3/patchroom.yaml"; exec "$0" "$@"',
    PATCHROOM,
)


def gates_of(bots):
    family = psutil.Process(bots.process.pid).children(recursive=True)
    return [child for child in family if child.is_running() and child.name() == "sleep"]


async def until_a_gate_runs(bots):
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                if gates := gates_of(bots):
                    return gates
            except psutil.NoSuchProcess:
                pass
            await asyncio.sleep(0.1)


async def test_an_embedded_home_outlives_a_full_disk_a_hung_homeserver_and_its_own_loss(tmp_path):
    port, backup, repo = free_port(), tmp_path / "backup.tar.gz", broken_repo(tmp_path / "calc")
    bots = Bots(tmp_path / "home", {"matrix": {"port": port}}, program=ON_A_SMALL_DISK)
    try:
        await bots.start()
        inside = Path(f"/proc/{bots.process.pid}/root{bots.home}")
        password = json.loads((inside / "homeserver/secrets.json").read_text())["owner_password"]
        async with Person.sign_in(f"http://127.0.0.1:{port}", "@owner:localhost", password) as owner:
            greeting = await owner.wait_for(lambda seen: "!spinup" in seen.body, timeout=PATIENCE)
            dm = Room(owner, greeting.room)
            gate = "sleep 0.4 && head -c 99999 /dev/zero >/tmp/out && python -m unittest"
            room = await Office(bots, owner, dm, None, None, None).team("calc", repo, f'gate="{gate}"')

            await room.send("!fix")
            await until_a_gate_runs(bots)
            with (inside / "filler").open("wb", buffering=0) as filler, pytest.raises(OSError) as full:
                for _ in range(1000):
                    filler.write(bytes(2**20))
            assert full.value.errno == errno.ENOSPC
            await room.expect("blocked", "is full")
            await dm.expect("blocked", "is full")
            (inside / "filler").unlink()
            await room.expect(saying="has room again")
            request = await room.expect("approval")
            assert "proven" in request.body
            assert len([seen for seen in room.messages if seen.meta["kind"] == "blocked"]) == 1

            patch = await room.file("!proof calc-1")
            attachment = next(s for s in reversed(room.messages) if s.content.get("msgtype") == "m.file")
            enter = (
                "nsenter",
                "--target",
                str(bots.process.pid),
                "--user",
                "--mount",
                "--preserve-credentials",
            )
            taking = await asyncio.create_subprocess_exec(
                *enter, PATCHROOM, "backup", backup, "--home", bots.home
            )
            assert await taking.wait() == 0

            await room.send('!set gate "sleep 600"')
            gates = await until_a_gate_runs(bots)
            (synapse,) = [c for c in psutil.Process(bots.process.pid).children() if "-c" in c.cmdline()]
            await room.send("!teams")
            synapse.send_signal(signal.SIGSTOP)
            began = time.monotonic()
            await bots.stop()
            assert (bots.process.returncode, time.monotonic() - began < 10) == (0, True)
            assert not psutil.wait_procs([synapse, *gates], PATIENCE)[1]

            # The owner's client stays signed in, with a sync token from the restored homeserver's future.
            asleep_since = owner.client.next_batch
            bots = await restored(backup, tmp_path / "elsewhere")
            await bots.start()
            news = await dm.expect(saying="I was restored")
            async with open_api(owner.client.homeserver) as api:
                waking = await api.call(
                    "GET", "sync", token=owner.client.access_token, query={"since": asleep_since}
                )
            assert news.event_id in json.dumps(waking)
            assert await owner.download(attachment) == patch
            await owner.reply(request, "approve")
            await room.expect("summary", "is merged")
            assert git(repo, "show", "main:calc.py") == CALC.strip()
            assert not owner.unreadable
            assert " fault " not in bots.log, bots.log
    finally:
        await bots.stop()
