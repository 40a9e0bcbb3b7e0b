"""The embedded homeserver: a Synapse on loopback, as a child process that never outlives us."""

import asyncio
import base64
import json
import logging
import os
import re
import secrets
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pydantic import Field

from bot.matrix.api import Api, Json, open_api
from bot.matrix.registration import NameTaken, register_with_secret
from config.home import Home
from config.matrix import MatrixSettings
from config.private_file import write_private
from config.problem import Problem, Transient
from config.value import Value

SERVER_NAME = "localhost"
OWNER = "owner"
LONGEST_START = 120
RESTART_AFTER = 2
LONGEST_STOP = 2
LARGEST_LOG = 10 * 2**20

log = logging.getLogger(__name__)

# prctl(PR_SET_PDEATHSIG, SIGKILL); the parent may have died before that took effect.
_LAUNCH = """
import ctypes, os, runpy, sys
ctypes.CDLL(None).prctl(1, 9)
if os.getppid() == int(sys.argv.pop(1)):
    runpy.run_module("synapse.app.homeserver", run_name="__main__", alter_sys=True)
"""

_FREELY = {"per_second": 10_000, "burst_count": 10_000}
NO_RATE_LIMITS: Json = {
    **dict.fromkeys(
        ["rc_message", "rc_registration", "rc_joins_per_room", "rc_room_creation", "rc_key_requests"], _FREELY
    ),
    "rc_login": dict.fromkeys(["address", "account"], _FREELY),
    "rc_joins": {"local": _FREELY},
    "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], _FREELY),
}

_FACING_THE_WORLD: Json = {
    # People choose their own passwords here, and anyone can try one. Failures have Synapse's own limit too.
    "bcrypt_rounds": 12,
    "rc_login": {"address": {"per_second": 0.1, "burst_count": 20}, "account": _FREELY},
    "require_auth_for_profile_requests": True,
}


class Login(Value):
    user_id: str
    password: str = Field(repr=False)


class Embedded(Value):
    url: str
    server_name: str
    shared_secret: str = Field(repr=False)
    owner: Login
    owner_file: Path = Field(description="Holds the owner's password.")
    first_start: bool


class _Secrets(Value):
    shared_secret: str = Field(default_factory=secrets.token_urlsafe)
    owner_password: str = Field(default_factory=lambda: secrets.token_hex(12))
    owner_made: bool = False


class SynapseProcess:
    def __init__(self, folder: Path, port: int, shared_secret: str, more_settings: Json) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self._folder = folder = folder.absolute()
        self._log = folder / "homeserver.log"
        self._settings = {
            "server_name": SERVER_NAME,
            "public_baseurl": self.url,
            "listeners": [
                {
                    "type": "http",
                    "port": port,
                    "bind_addresses": ["127.0.0.1"],
                    "x_forwarded": "public_baseurl" in more_settings,
                    "resources": [{"names": ["client"]}],
                }
            ],
            "database": {"name": "sqlite3", "args": {"database": str(folder / "homeserver.db")}},
            "media_store_path": str(folder / "media"),
            "signing_key_path": str(folder / "signing.key"),
            "log_config": str(folder / "logging.yaml"),
            "registration_shared_secret": shared_secret,
            "macaroon_secret_key": shared_secret,
            "report_stats": False,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "presence": {"enabled": False},
            "filter_timeline_limit": 1000,
            # The passwords are random, so a slow hash would only slow the first start.
            "bcrypt_rounds": 4,
            **more_settings,
        }

    def start(self) -> None:
        self._write_files()
        settings = self._folder / "homeserver.yaml"
        with self._log.open("ab") as output:
            output.truncate(0)
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _LAUNCH, str(os.getpid()), "-c", settings],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                umask=0o077,
                start_new_session=True,
            )

    async def wait_until_ready(self) -> None:
        with suppress(TimeoutError):
            async with open_api(self.url) as api, asyncio.timeout(LONGEST_START):
                while self._child.poll() is None:
                    with suppress(Transient):
                        await api.call("GET", "versions", under="/_matrix/client")
                        return
                    await asyncio.sleep(0.02)
        raise Problem(
            f"The embedded homeserver didn't start: {self._last_error()}. Its log is {self._log}. "
            "Mend that, or name another homeserver in matrix.homeserver."
        )

    async def keep_running(self) -> None:
        while True:
            await asyncio.sleep(RESTART_AFTER)
            if self._child.poll() is not None:
                log.warning("The embedded homeserver stopped: %s. Starting it again.", self._last_error())
                # On a full disk its files can't be written, and the next round tries again.
                with suppress(OSError):
                    self.start()
            with suppress(OSError):
                if self._log.stat().st_size > LARGEST_LOG:
                    os.truncate(self._log, 0)

    def _last_error(self) -> str:
        errors = re.findall(r"(?:Error|Exception)\b.*:\s*(.+)", self._log.read_text(errors="replace"))
        return errors[-1][:300].rstrip(".") if errors else "it gave no reason"

    def stop(self) -> None:
        self._child.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(LONGEST_STOP)
        self._child.kill()
        self._child.wait()

    def _write_files(self) -> None:
        logs = {
            "version": 1,
            "formatters": {"dated": {"format": "%(asctime)s %(name)s %(message)s"}},
            "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "dated"}},
            "root": {"level": "ERROR", "handlers": ["stderr"]},
        }
        for name, content in ("homeserver.yaml", self._settings), ("logging.yaml", logs):
            write_private(self._folder / name, json.dumps(content, indent=2, ensure_ascii=False))
        if not (self._folder / "signing.key").exists():
            seed = base64.b64encode(secrets.token_bytes(32)).decode().rstrip("=")
            write_private(self._folder / "signing.key", f"ed25519 a_{secrets.token_hex(2)} {seed}\n")


@asynccontextmanager
async def embedded_homeserver(home: Home, settings: MatrixSettings) -> AsyncIterator[Embedded]:
    await _require_free(settings.port)
    kept = _secrets(home)
    public = _FACING_THE_WORLD | {"public_baseurl": settings.public_url} if settings.public_url else {}
    # Debian's nheko, like other older clients, can fetch no file that needs a sign-in. These are encrypted.
    media = {"enable_authenticated_media": bool(public) or not settings.encrypt_rooms}
    more = NO_RATE_LIMITS | public | media
    synapse = SynapseProcess(home.homeserver, settings.port, kept.shared_secret, more)
    synapse.start()
    try:
        await synapse.wait_until_ready()
        if not kept.owner_made:
            async with open_api(synapse.url) as api:
                await _make_owner(api, home, kept)
        keeper = asyncio.create_task(synapse.keep_running())
        try:
            yield describe_embedded(home, settings).but(first_start=not kept.owner_made)
        finally:
            keeper.cancel()
    finally:
        await asyncio.to_thread(synapse.stop)


def describe_embedded(home: Home, settings: MatrixSettings) -> Embedded:
    """Where this home's embedded homeserver is while it runs, in this process or another."""
    kept = _secrets(home)
    return Embedded(
        url=f"http://127.0.0.1:{settings.port}",
        server_name=SERVER_NAME,
        shared_secret=kept.shared_secret,
        owner=Login(user_id=f"@{OWNER}:{SERVER_NAME}", password=kept.owner_password),
        owner_file=_secrets_file(home),
        first_start=False,
    )


def _secrets_file(home: Home) -> Path:
    return home.homeserver / "secrets.json"


def _secrets(home: Home) -> _Secrets:
    path = _secrets_file(home)
    if not path.exists():
        write_private(path, _Secrets().model_dump_json())
    return _Secrets.model_validate_json(path.read_bytes())


async def _make_owner(api: Api, home: Home, kept: _Secrets) -> None:
    with suppress(NameTaken):
        session = await register_with_secret(api, OWNER, kept.owner_password, kept.shared_secret)
        await api.call("POST", "logout", token=session.access_token, body={})
    write_private(_secrets_file(home), kept.but(owner_made=True).model_dump_json())


async def _require_free(port: int) -> None:
    """After a `kill -9`, the last homeserver holds the port for a moment longer."""
    for _ in range(20):
        try:
            socket.create_server(("127.0.0.1", port)).close()
            return
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
        await asyncio.sleep(0.05)
    raise Problem(
        f"The embedded homeserver can't listen on port {port}: {reason}. "
        "Stop what is using it, or set matrix.port to another."
    )
