"""The bots' accounts on one homeserver: eight of them, or one that serves every role."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from pydantic import SecretStr

from bot.matrix.api import Api, discover, open_api
from bot.matrix.credentials import Credentials
from bot.matrix.device import RETRY_REFUSED_AFTER, Device
from bot.matrix.homeserver import Embedded
from config.accounts import Account
from config.home import Home
from config.matrix import AccountSettings, MatrixSettings
from config.private_file import write_private
from config.problem import Problem, Transient

SHORT_WAIT = 15

log = logging.getLogger(__name__)


class Bots:
    def __init__(self, api: Api, folder: Path, settings: MatrixSettings) -> None:
        self.api = api
        self.folder = folder
        self.single = settings.user is not None
        self.listeners = (Account.ADMIN,) if self.single else (Account.ADMIN, Account.MANAGER)
        self.on_trouble: Callable[[str], None] = log.error
        self._reported: set[str] = set()

        def device(role: Account, given: AccountSettings, display_name: str) -> Device:
            name = given.user or settings.prefix + role
            path = folder / f"{quote(name.lower(), safe='@')}.json"
            return Device(api, Credentials(path, name, given, settings), role, display_name)

        if self.single:
            self._devices = dict.fromkeys(Account, device(Account.ADMIN, settings, "Patchroom"))
        else:
            self._devices = {r: device(r, settings.accounts.get(r, AccountSettings()), r) for r in Account}
        self.devices = list(dict.fromkeys(self._devices.values()))
        self.user_ids: dict[Account, str] = {}

    async def sign_in_new(self) -> None:
        """A role that a login limit holds back for minutes signs in later, when it is needed."""
        for device in self.devices:
            kept = device.credentials.kept
            if not (kept.has_profile or (device.role not in self.listeners and self._started_before())):
                await self._first_sign_in(device)
        server_name = self.devices[0].user_id.partition(":")[2]
        for role, device in self._devices.items():
            expected = device.credentials.given.user or f"@{device.credentials.name}:{server_name}"
            self.user_ids[role] = device.user_id or expected
        if not self._started_before():
            write_private(self.folder / "started", "")

    def _started_before(self) -> bool:
        return (self.folder / "started").exists()

    async def _first_sign_in(self, device: Device) -> None:
        while True:
            try:
                return await device.prepare()
            except Transient as limit:
                if limit.retry_after is None:
                    raise
                if limit.retry_after > SHORT_WAIT:
                    name = device.credentials.name
                    log.warning("The homeserver lets %s sign in after %.0f s.", name, limit.retry_after)
                    if device.role not in self.listeners:
                        return None
                await asyncio.sleep(limit.retry_after)

    async def ready(self, role: Account) -> Device:
        """An account that can't sign in is reported, and its work waits for the settings to be mended."""
        device = self._devices[role]
        try:
            await device.prepare()
        except Transient:
            raise
        except Problem as problem:
            self.report(str(problem))
            raise Transient(str(problem), RETRY_REFUSED_AFTER) from None
        return device

    def report(self, sentence: str) -> None:
        if sentence not in self._reported:
            self._reported.add(sentence)
            self.on_trouble(sentence)

    def __contains__(self, user: object) -> bool:
        return user in self.user_ids.values()


@asynccontextmanager
async def open_bots(
    home: Home, settings: MatrixSettings, embedded: Embedded | None, *, rediscover: bool = False
) -> AsyncIterator[Bots]:
    home.matrix.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder for each homeserver, so that no token is ever shown to another.
    folder = home.matrix / quote(settings.homeserver.lower(), safe="")
    async with open_api(embedded.url if embedded else settings.homeserver) as api:
        if embedded:
            settings = settings.but(shared_secret=SecretStr(embedded.shared_secret))
        elif (folder / "url").exists() and not rediscover:
            api = api.at((folder / "url").read_text())
        else:
            api = await discover(api, by_name="://" not in settings.homeserver)
            write_private(folder / "url", api.url)
        bots = Bots(api, folder, settings)
        try:
            yield bots
        finally:
            for device in bots.devices:
                device.close()
