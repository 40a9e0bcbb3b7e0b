import asyncio
import io
import socket
import sys

import psutil
import pytest

from bot.demo.ports import free_port
from bot.matrix.homeserver import embedded_homeserver
from bot.matrix.person import Person
from config.home import Home
from config.matrix import MatrixSettings
from config.problem import Problem

HOST = """
import asyncio, pathlib, sys
from bot.matrix.homeserver import Home, MatrixSettings, embedded_homeserver
async def main():
    home, settings = Home(pathlib.Path(sys.argv[1])), MatrixSettings(port=sys.argv[2])
    async with embedded_homeserver(home, settings) as server:
        print(server.first_start, server.owner.password, flush=True)
        await asyncio.sleep(600)
asyncio.run(main())
"""


async def test_it_listens_on_loopback_dies_with_its_parent_and_comes_back_from_a_crash(tmp_path):
    home, port = Home(tmp_path / "my hôme 🏠"), free_port()
    command = sys.executable, "-c", HOST, home.root, str(port)
    host = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        first_start, password = (await host.stdout.readline()).decode().split()
        (synapse,) = psutil.Process(host.pid).children()
        listening = [tuple(c.laddr) for c in synapse.net_connections() if c.status == psutil.CONN_LISTEN]
    finally:
        host.kill()
        await host.wait()
    assert (first_start, listening) == ("True", [("127.0.0.1", port)])
    async with (
        embedded_homeserver(home, MatrixSettings(port=port)) as again,
        Person.sign_in(again.url, again.owner.user_id, password) as owner,
    ):
        assert not again.first_start
        uploaded, _ = await owner.client.upload(io.BytesIO(b"sealed"), filesize=6)
        old_way = f"{again.url}/_matrix/media/v3/download/{uploaded.content_uri.removeprefix('mxc://')}"
        async with owner.client.client_session.get(old_way) as download:
            assert await download.read() == b"sealed"
        (crashing,) = [child for child in psutil.Process().children() if child.cwd() == str(home.homeserver)]
        crashing.kill()
        assert (await asyncio.wait_for(owner.client.whoami(), 60)).user_id == again.owner.user_id
    assert home.homeserver.stat().st_mode & 0o077 == 0
    socket.create_server(("127.0.0.1", port)).close()


async def test_a_taken_port_is_named_with_the_remedy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(Problem, match=rf"port {port}: address already in use.*matrix\.port"):
            async with embedded_homeserver(Home(tmp_path), MatrixSettings(port=port)):
                pass


async def test_a_synapse_that_will_not_start_gives_its_reason_in_one_line(tmp_path):
    home = Home(tmp_path)
    home.homeserver.mkdir()
    (home.homeserver / "homeserver.db").write_text("Not a database, but long enough to be read as one. " * 9)
    with pytest.raises(
        Problem, match=r"^The embedded homeserver didn't start: .*not a database.*\.log"
    ) as told:
        async with embedded_homeserver(home, MatrixSettings(port=free_port())):
            pass
    assert "\n" not in str(told.value)
