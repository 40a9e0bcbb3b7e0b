"""Who may talk to the bots, and how Temporal is reached."""

import asyncio
import ssl
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from agents.jobs.fleet.link import VERSION, Broken, Link, Unwanted, shared_key, tls_context
from agents.jobs.fleet.temporal import Temporal
from bot.cli.worker import worker
from bot.demo.ports import free_port
from config.home import Home
from config.jobs import JobSettings
from config.problem import Problem, Transient
from storage import postings
from tests.support.jobs import Look
from tests.support.pools import open_desk, until


async def test_a_job_is_given_only_to_one_who_has_both_the_key_and_its_id(temporal, tmp_path):
    jobs = temporal.jobs(key=None)
    async with open_desk(tmp_path / "home", jobs=jobs) as desk:
        job = desk.start(Look(text="confidential"))
        (stored,) = await until(lambda: desk.db.read(postings.every))
        assert desk.home.worker_key.stat().st_mode & 0o777 == 0o600
        ours = tls_context(shared_key(desk.home, JobSettings()), server=False)

        async def greet(context, **changes):
            hello = {"job": stored.id, "attempt": 1, "shift": "a", "briefed": False, "spent": {}}
            with closing(await Link.to(jobs["listen"], context)) as link:
                link.send(**hello | {"version": VERSION} | changes)
                return await link.receive()

        anonymous, stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), tls_context("x" * 32, server=False)
        for context in (anonymous, stranger):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            with pytest.raises(Broken):
                await greet(context)
        with pytest.raises(Unwanted):
            await greet(ours, job="patchroom-Look-0")
        assert await greet(ours, version="0.0.1") == {"bots_version": VERSION}
        assert (await greet(ours, attempt=2))["order"]["job"]["text"] == "confidential"
        with pytest.raises(Unwanted):
            await greet(ours, attempt=1)

        with pytest.raises(Problem, match="wait for workers"):
            async with open_desk(tmp_path / "second", jobs=jobs):
                pass
        job.cancel()
        await asyncio.gather(job, return_exceptions=True)


def test_a_key_is_read_as_an_editor_saves_it(tmp_path):
    home = Home(tmp_path)
    home.worker_key.write_bytes(b"\xef\xbb\xbf" + b"k" * 32 + b"\r\n")
    assert shared_key(home, JobSettings()) == "k" * 32
    home.worker_key.write_text("short")
    with pytest.raises(Problem, match="too short"):
        shared_key(home, JobSettings())


def certificate(folder, name):
    """Signs itself, so it is its own authority."""
    files = folder / f"{name}.pem", folder / f"{name}.key"
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run([*command.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


async def test_temporal_is_reached_over_mutual_tls_with_an_api_key(temporal, tmp_path):
    theirs, ours = certificate(tmp_path, "temporal"), certificate(tmp_path, "bots")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ours[0])
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(*theirs)
    context.set_alpn_protocols(["h2"])

    async def pipe(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def terminate_tls(reader, writer):
        inner = await asyncio.open_connection("127.0.0.1", temporal.port)
        await asyncio.gather(pipe(reader, inner[1]), pipe(inner[0], writer))

    async def ask(**settings):
        reached = await Temporal.connect(JobSettings(**settings), lazy=False)
        return reached.client.api_key, await reached.has_workers("none")

    with closing(await asyncio.start_server(terminate_tls, "127.0.0.1", 0, ssl=context)) as proxy:
        address = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        files = {"tls_ca": theirs[0], "tls_cert": ours[0], "tls_key": ours[1]}
        assert await ask(temporal=address, api_key="the-key\n", **files) == ("the-key", False)
        with pytest.raises(Transient, match="certificates"):
            await ask(temporal=address, tls=True)
    # A key never travels in clear.
    with pytest.raises(Transient):
        await ask(temporal=temporal.address, api_key="the-key")
    with pytest.raises(Transient, match="no namespace nowhere"):
        await ask(temporal=temporal.address, namespace="nowhere")
    with pytest.raises(Problem, match=r"Can't read .*absent\.pem"):
        await ask(temporal=temporal.address, tls_ca=tmp_path / "absent.pem")


def test_a_worker_that_cannot_start_says_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr("config.log.start_log", lambda *_: None)
    with monkeypatch.context() as hidden, pytest.raises(Problem, match="extra"):
        hidden.setitem(sys.modules, "temporalio", None)
        worker(tmp_path)
    with pytest.raises(Problem, match="HOST:PORT"):
        worker(tmp_path)
    (tmp_path / "patchroom.yaml").write_text(f"jobs: {{temporal: 127.0.0.1:{free_port()}}}")
    with pytest.raises(Problem, match=r"worker\.key"):
        worker(tmp_path)


def test_the_chat_process_imports_no_heavy_library_that_it_may_never_use():
    check = "import sys, bot.cli.main, bot.running, bot.matrix.cross_signing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout
    assert not {"temporalio", "opentelemetry", "cryptography"} & {*loaded.split()}
