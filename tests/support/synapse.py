"""A real Synapse on loopback, and people on it."""

import asyncio
import secrets
import sqlite3
from contextlib import asynccontextmanager, closing, contextmanager

import pytest

from bot.demo.ports import free_port
from bot.matrix.api import open_api
from bot.matrix.homeserver import NO_RATE_LIMITS, SERVER_NAME, Login, SynapseProcess
from bot.matrix.person import Person
from bot.matrix.registration import register_with_secret
from config.matrix import MatrixSettings


class Synapse(SynapseProcess):
    """`stop()`, then `await restart()`, is an outage."""

    server_name = SERVER_NAME

    def __init__(self, folder, *, default_limits=False, **more_settings):
        self.shared_secret = secrets.token_hex(16)
        self.logins = {}
        limits = {} if default_limits else NO_RATE_LIMITS
        super().__init__(folder, free_port(), self.shared_secret, limits | more_settings)

    @property
    def pid(self):
        return self._child.pid

    async def restart(self):
        self.start()
        await self.wait_until_ready()

    def matrix(self, **changes):
        """The `matrix` section for a set of bots that no other test has."""
        prefix = f"t{secrets.token_hex(3)}-"
        return {"homeserver": self.url, "shared_secret": self.shared_secret, "prefix": prefix} | changes

    def settings(self, **changes):
        return MatrixSettings(**self.matrix(**changes))

    async def register(self, name="ada", *, ending=""):
        """A new account, whose name starts with `name`."""
        password = secrets.token_hex(8)
        async with open_api(self.url) as api:
            name = f"{name}-{secrets.token_hex(3)}{ending}"
            session = await register_with_secret(api, name, password, self.shared_secret)
        return self.logins.setdefault(session.user_id, Login(user_id=session.user_id, password=password))

    def registration_token(self):
        token = secrets.token_hex(8)
        with closing(sqlite3.connect(self._folder / "homeserver.db")) as database, database:
            database.execute("INSERT INTO registration_tokens VALUES (?, 8, 0, 0, NULL)", [token])
        return token

    @asynccontextmanager
    async def person(self, who="ada", **options):
        """A new person by that name, or another device for a `Login`."""
        login = who if isinstance(who, Login) else await self.register(who)
        async with Person.sign_in(self.url, login.user_id, login.password, **options) as person:
            yield person

    async def call(self, token, method, *path, **options):
        async with open_api(self.url) as api:
            return await api.call(method, *path, token=token, **options)


@asynccontextmanager
async def own_synapse(folder, **options):
    """For a test that stops it, or needs other settings."""
    server = Synapse(folder, **options)
    try:
        await server.restart()
        yield server
    finally:
        server.stop()


@contextmanager
def running_synapse(folder, **options):
    server = Synapse(folder, **options)
    try:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(server.restart())
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    """Shared by the tests of one process, with the rate limits lifted."""
    options = {"enable_registration": True, "registration_requires_token": True}
    with running_synapse(tmp_path_factory.mktemp("synapse"), **options) as server:
        yield server
