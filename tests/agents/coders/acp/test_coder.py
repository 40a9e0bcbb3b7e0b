"""Setting an agent up. A shell shows what any command would be given."""

import socket
import sys

import pytest

from agents.workspace.guest import find_installed
from config.problem import Problem

ASKING = {
    "WHERE": "{url}",
    "ASK": """
from os import environ
from urllib.request import Request, urlopen
key = {"x-api-key": environ["OPENAI_API_KEY"]}
answer = urlopen(Request(environ["WHERE"] + "/responses", b'{"input": []}', key))
print(answer.status, environ["OPENAI_MODEL"])
""",
}


def shell(script):
    return ("sh", "-c", f"({script}) >&2; exit 3")


@pytest.mark.parametrize("sandboxed", [True, False])
async def test_a_command_is_given_the_relay_and_its_failure_is_shown(model, team, attempt_by, sandboxed):
    team.workspace.sandboxed = sandboxed
    script = 'read line; echo "$line" | grep -o initialize; python -c "$ASK"'
    made = await attempt_by(shell(script), env=ASKING)
    assert made.commit is None
    assert made.summary.endswith("ended with exit status 3 (initialize 200 scripted).")
    assert len(model.requests) == 1


async def test_a_wrong_key_ends_an_agent_that_would_go_on(model, attempt_by):
    with pytest.raises(Problem, match="refused the key") as raised:
        await attempt_by(shell('python -c "$ASK"; sleep 1000'), key="a-mistyped-key", env=ASKING)
    assert (raised.type, len(model.requests)) == (Problem, 1)
    assert "mistyped" not in str(raised.value)


async def test_an_agent_with_the_network_gets_no_relay_and_not_this_machine(attempt_by):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        connect = "exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}"
        through_proxy = f"printf 'CONNECT 127.0.0.1:{port} HTTP/1.1\\r\\n\\r\\n' >&3; head -1 <&3"
        script = f'echo "[$OPENAI_API_KEY] $TOKEN"; {connect}; {through_proxy}'
        with pytest.raises(Problem) as raised:
            await attempt_by(("bash", *shell(script)[1:]), network=True, env={"TOKEN": "its-own-sign-in"})
    assert "([] [redacted] HTTP/1.1 403 Forbidden)" in str(raised.value)
    assert "could not reach 127.0.0.1: it is this machine" in str(raised.value)


async def test_time_runs_out_and_the_work_is_kept(attempt_by):
    made = await attempt_by(shell("echo Fixed. > NEWS; sleep 100"), limits={"time": 2})
    assert made.stopped == "time"
    assert made.commit


async def test_no_agent_starts_without_a_budget(channel, attempt_by):
    channel.requests_allowed = 0
    made = await attempt_by(shell("echo Fixed. > NEWS"))
    assert (made.stopped, made.commit) == ("budget", None)


async def test_a_mistake_in_the_settings_is_refused_with_its_remedy(attempt_by, tmp_path):
    with pytest.raises(Problem, match="no-such-agent is not installed"):
        await attempt_by(("no-such-agent",))
    with pytest.raises(Problem, match="puts the model's key in OPENAI_API_KEY"):
        await attempt_by(("sh",), key="a-real-key", env={"OPENAI_API_KEY": "a-real-key"})
    (tmp_path / "gemini").touch(0o755)
    with pytest.raises(Problem, match="Set the coder's `model` to google:NAME"):
        await attempt_by((str(tmp_path / "gemini"),))


def test_the_sandbox_is_shown_an_installation_and_nothing_beside_it(tmp_path):
    packages, alone = tmp_path / "lib/node_modules", tmp_path / ".agent/bin/alone"
    for program in (packages / "agent/node_modules/inner/main.js", alone):
        program.parent.mkdir(parents=True)
        program.touch(0o755)
    (tmp_path / "link").symlink_to(packages / "agent/node_modules/inner/main.js")
    assert find_installed(str(tmp_path / "link"), [str(tmp_path)]).visible == [packages]
    assert find_installed(str(alone), []).visible == [alone]
    in_environment = find_installed(sys.executable, [str(alone)])
    assert in_environment.command[0] == sys.executable
    assert {sys.prefix, str(alone)} <= set(map(str, in_environment.visible))
