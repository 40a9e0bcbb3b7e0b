import asyncio
import json
import os
import socket
import subprocess

import pytest
import yaml

from bot.demo.ports import free_port
from tests.support.github.server import GitHub
from tests.support.model import ScriptedModel
from tests.support.patchroom import PATCHROOM, PATIENCE, Room, cli

KEY = "sk-the-right-key"


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as server:
        yield server


@pytest.fixture
def model():
    with ScriptedModel(key=KEY) as server:
        yield server


def home_with(tmp_path, settings):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/patchroom.yaml").write_text(
        settings if isinstance(settings, str) else yaml.dump(settings)
    )
    return tmp_path / "home"


async def doctor(home, **options):
    done = await asyncio.to_thread(cli, "doctor", "--home", home, "--json", **options)
    checks = json.loads(done.stdout)
    failed = {check["name"]: check["detail"] for check in checks if not check["ok"]}
    assert done.returncode == bool(failed)
    return failed, [check["name"] for check in checks]


async def test_init_tries_each_answer_and_ends_with_the_managers_message(synapse, tmp_path, model, github):
    home = home_with(tmp_path, f"# Ours.\r\njobs_at_once: 3\r\ngithub:\r\n  api_url: {github.url}\r\n")
    bot = await synapse.register("bot")
    async with synapse.person("ada") as ada:
        name = bot.user_id[1:].partition(":")[0]
        answers = [
            *("ada", ada.user_id, ada.user_id, name, synapse.url, "wrong password"),
            *("@nobody:localhost", name, synapse.url, bot.password),
            *(f" {ada.user_id[1:].upper()} ", name, synapse.url + "/", bot.password),
            *("openai:scripted", model.url, "sk-a-wrong-key", "openai:scripted", model.url, KEY),
            *("ghp_wrong", github.token, ""),
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        init = await asyncio.create_subprocess_exec(PATCHROOM, "init", "--home", home, **pipes)
        try:
            init.stdin.write("\n".join(answers).encode() + b"\n")
            init.stdin.close()
            printed = (await asyncio.wait_for(init.stdout.readuntil(b"\nready"), PATIENCE)).decode()
            greeting = await ada.wait_for(lambda seen: "!spinup" in seen.body, timeout=PATIENCE)
            assert (greeting.sender, greeting.encrypted) == (bot.user_id, True)

            failed, checked = await doctor(home)
            assert failed == {}
            assert " ".join(checked) == "git sandbox disk homeserver accounts encryption owners model github"
            assert "!spinup" in (await Room(ada, greeting.room).ask("!help")).body
        finally:
            if init.returncode is None:
                init.terminate()
            await init.wait()

    assert printed.count("FAIL") == 4
    for remedy in "whole Matrix id", "your own account", "Check the password", "no account @nobody":
        assert remedy in printed
    secrets = [bot.password, KEY, github.token]
    assert not [secret for secret in secrets if secret in printed]
    files = [path for path in home.rglob("*") if path.is_file()]
    holders = [path for path in files if any(secret.encode() in path.read_bytes() for secret in secrets)]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("patchroom.yaml", 0o600)]
    assert yaml.safe_load((home / "patchroom.yaml").read_text())["jobs_at_once"] == 3
    assert (home / "patchroom.yaml.old").read_text().startswith("# Ours.")


def test_init_that_is_abandoned_changes_nothing(tmp_path):
    written = "matrix:\n  homeserver: example.org\n"
    home = home_with(tmp_path, written)
    done = cli("init", "--home", home, input="@ada:example.org\n")
    assert (done.returncode != 0, "Traceback" in done.stderr) == (True, False)
    assert "The bot account" in done.stdout
    assert (home / "patchroom.yaml").read_text() == written


async def test_doctor_names_each_fault_with_its_remedy(tmp_path, model, github):
    with socket.create_server(("127.0.0.1", 0)) as other:
        settings = {
            "matrix": {"port": other.getsockname()[1]},
            "model": "openai:scripted",
            "model_base_url": model.url,
            "model_api_key": "sk-a-wrong-key",
            "github": {"api_url": github.url, "token": "ghp_wrong"},
        }
        failed, _ = await doctor(home_with(tmp_path, settings), env=os.environ | {"PATH": str(tmp_path)})
    remedies = {
        "git": "Install git",
        "sandbox": "bubblewrap",
        "homeserver": "matrix.port",
        "model": "model_api_key",
        "github": "token",
    }
    assert failed.keys() == remedies.keys()
    assert all(remedy in failed[name] for name, remedy in remedies.items())


async def test_doctor_leaves_the_first_start_of_the_embedded_homeserver_to_up(tmp_path):
    home = home_with(tmp_path, {"matrix": {"port": free_port()}})
    failed, checked = await doctor(home)
    assert (failed, "encryption" in checked) == ({}, True)
    assert not (home / "homeserver").exists()


async def test_doctor_tries_each_coder(tmp_path):
    with ScriptedModel() as scripted:
        quick = {"model": "openai:quick", "model_base_url": scripted.url}
        failed, checked = await doctor(
            home_with(tmp_path, {"coders": {"quick": quick, "far": {"acp": "no-such"}}})
        )
    assert list(failed) == ["coder far"]
    assert "no-such is not installed" in failed["coder far"]
    assert "coder quick" in checked
