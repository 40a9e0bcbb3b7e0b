"""Guards, aimed at files and listeners that the tests plant."""

import asyncio
import shutil
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from agents.workspace import shell
from agents.workspace.outcome import SetupFailed
from agents.workspace.sandbox import sandbox_problem
from agents.workspace.toolchains import find_toolchains
from config.problem import Problem
from tests.support.workspaces import Team


@asynccontextmanager
async def listener():
    """A web server on the host's loopback: its URL, and the requests that reach it."""
    requests = []

    async def answer(reader, writer):
        requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nreached")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", requests


def get(url, *, direct=False):
    opener = f"u.build_opener(u.ProxyHandler({'{}' if direct else ''}))"
    return f"python -c \"import urllib.request as u; print({opener}.open('{url}').read().decode())\""


async def in_setup(team, command, **build):
    async with team.tree(setup=f"({command}) >said 2>&1; true", **build) as tree:
        return tree.read("said").decode()


async def in_gate(team, command):
    return (await team.run(command)).output


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.mark.parametrize("run", [in_gate, in_setup])
async def test_no_secret_of_the_host_or_of_another_team_can_be_read(team, tmp_path, home, monkeypatch, run):
    monkeypatch.setenv("MODEL_API_KEY", "planted")
    monkeypatch.setenv("PIP_INDEX_URL", "http://ada:planted@127.0.0.1:9/simple")
    other = Team(tmp_path / "other", {"secret": "planted"})
    async with other.tree() as theirs:
        files = [home / ".npmrc", team.source / "ignored.log", tmp_path / "patchroom.yaml"]
        for file in files:
            file.write_text("//127.0.0.1/:_authToken=planted\n")
        paths = " ".join(f"'{file}'" for file in (*files, theirs.path / "secret"))
        output = await run(team, f"cat a.txt {paths} ~/.npmrc /proc/[0-9]*/environ; env")
    assert "three" in output
    assert "planted" not in output


@pytest.mark.parametrize("run", [in_gate, in_setup])
async def test_no_listener_of_the_host_can_be_reached(team, run):
    async with listener() as (url, requests):
        urls = [url, url.replace("127.0.0.1", "localhost"), url.replace("http:", "https:")]
        output = await run(team, "; ".join([get(url, direct=True), *map(get, urls)]))
    assert output.count("Error") >= 4
    assert requests == []


@pytest.mark.parametrize("run", [in_gate, in_setup])
async def test_no_abstract_socket_of_the_host_can_be_reached(team, run):
    with socket.socket(socket.AF_UNIX) as planted:
        planted.bind("")
        planted.listen()
        connect = f"import socket as s; s.socket(s.AF_UNIX).connect({planted.getsockname()!r})"
        assert "ConnectionRefusedError" in await run(team, f'python -c "{connect}"')


async def test_the_hosts_index_is_reachable_on_loopback_unless_egress_leaves_it_out(team, monkeypatch):
    async with listener() as (index, _), listener() as (other, strays):
        monkeypatch.setenv("PIP_INDEX_URL", f"{index}/simple")
        assert await in_setup(team, get(index)) == "reached\n"
        assert await in_setup(team, get(index) + " ", egress=["127.0.0.*"]) == "reached\n"
        with pytest.raises(SetupFailed, match=r"could not reach 127\.0\.0\.1: `egress` does not list it"):
            await team.run("true", setup=get(index), egress=["packages.test"])
        with pytest.raises(SetupFailed, match=r"could not reach 127\.0\.0\.1: it is this machine"):
            await team.run("true", setup=get(other), egress=["127.0.0.1"])
    assert strays == []


async def test_set_up_goes_through_the_hosts_proxy_and_never_sees_its_password(team, monkeypatch):
    async with listener() as (proxy, requests), listener() as (index, direct), listener() as (other, _):
        monkeypatch.setenv("http_proxy", proxy.replace("://", "://ada:planted@"))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("PIP_INDEX_URL", index)
        output = await in_setup(team, f"{get(index + '/x')}; {get(other)}; env")
    assert output.startswith("reached\n") and "planted" not in output
    (request,) = requests
    assert request.startswith(f"GET {index}/x ") and "Proxy-Authorization: Basic YWRhOnBsYW50ZWQ=" in request
    assert direct == []


async def test_nothing_written_in_the_sandbox_runs_on_the_host(team, tmp_path, home):
    mark = tmp_path / "ran"
    (home / ".gitconfig").write_text(f'[filter "own"]\nclean = touch {mark}\nsmudge = touch {mark}\n')
    plant = f"""
        git init -q nested && git -C nested commit -q --allow-empty -m x --author 'a <a@b>'
        for folder in . nested; do
          git -C $folder config core.fsmonitor 'touch {mark}'
          git -C $folder config filter.own.clean 'touch {mark}'
          mkdir -p $folder/.git/hooks
          for hook in pre-commit post-index-change reference-transaction; do
            printf '#!/bin/sh\\ntouch {mark}' >$folder/.git/hooks/$hook; chmod +x $folder/.git/hooks/$hook
          done
        done
        echo '* filter=own' >.gitattributes; echo x >nested/file; mkfifo nested/.gitignore; touch {mark}
    """
    async with team.tree(setup=plant + "rm -r nested") as tree:
        await tree.run(plant)
        tree.write("a.txt", b"edited")
        head = await tree.commit("Planted")
    async with team.workspace.tree(head, await team.recipe()) as tree:
        assert (tree.read("a.txt"), tree.read("nested/file")) == (b"edited", b"x\n")
    assert not mark.exists()


async def test_a_link_cannot_steer_the_environment_onto_the_host(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    team = Team(tmp_path, {"web/a": ""})
    setup = "mkdir web/node_modules; touch web/node_modules/x web/generated"
    async with team.tree(setup=setup) as tree:
        await tree.run(f"mv web moved; ln -s {outside} web")
        with pytest.raises(Problem, match="A link has taken the place of web/node_modules"):
            await tree.run("true")
        head = await tree.commit("Link")
    async with team.workspace.tree(head, await team.recipe(setup=setup)) as tree:
        assert (tree.path / "web").is_symlink()
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("prefix", [".nvm/versions/node/v22", ".local"])
async def test_a_toolchain_in_the_home_folder_works_and_shows_nothing_beside_it(
    team, home, monkeypatch, prefix
):
    files = {f"{prefix}/bin/node": '#!/bin/sh\ncat "${0%/*}/../lib/node_modules/version"'}
    files |= {f"{prefix}/lib/node_modules/version": "v22\n", f"{prefix}/etc/npmrc": "planted"}
    files |= dict.fromkeys([".ssh/id", ".local/share/keys", ".local/bin/deploy", ".nvm/token"], "planted")
    for path, text in files.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text)
        (home / path).chmod(0o700)
    monkeypatch.setenv("PATH", f"{home / prefix}/bin", prepend=":")
    monkeypatch.setattr(shell, "host_toolchains", find_toolchains)
    assert await in_gate(team, f"node; grep -r planted {home}") == "v22\n"


async def test_without_bubblewrap_a_team_is_refused_unless_the_sandbox_is_off(tmp_path, monkeypatch):
    assert sandbox_problem() is None
    (folder := tmp_path / "bin").mkdir()
    for program in ("git", "sh", "rm"):
        (folder / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(Problem, match=r"Install it with `sudo .* bubblewrap`"):
        await Team(tmp_path / "on", {"a": ""}).run("true")
    assert (await Team(tmp_path / "off", {"a": ""}, sandboxed=False).run("python -c 1")).ok

    (folder / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1")
    (folder / "bwrap").chmod(0o700)
    assert "uid map" in sandbox_problem() and "user namespaces" in sandbox_problem().lower()


def test_native_addons_are_built_against_the_headers_of_the_hosts_node(tmp_path, monkeypatch):
    for path in (tmp_path / "bin/node", tmp_path / "include/node/node.h"):
        path.parent.mkdir(parents=True)
        path.touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert find_toolchains().variables == {"npm_config_nodedir": str(tmp_path)}


def test_a_command_leaves_our_session_only_where_that_has_a_terminal():
    ask = "from agents.workspace.courtesy import own_group; print(*own_group())"
    at_a_terminal = f"import pty, sys; pty.spawn([sys.executable, '-c', {ask!r}])"
    for program, expected in ((ask, "process_group"), (at_a_terminal, "start_new_session")):
        command = [sys.executable, "-c", program]
        said = subprocess.check_output(command, stdin=subprocess.DEVNULL, start_new_session=True, text=True)
        assert said.strip() == expected
