"""What the demo does, in order."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path

import typer

from agents.sample import UNCOVERED_BUG, make_sample
from agents.workspace.sandbox import sandbox_problem
from bot.conversation.intent import of_reaction
from bot.demo.ports import free_port
from bot.demo.screen import Screen, note, typed_lines
from bot.matrix.person import Person, Seen
from bot.running import running
from config.accounts import Account
from config.home import Home
from config.matrix import MatrixSettings
from config.model import ModelSettings
from config.problem import Problem
from config.settings import Settings, load_settings
from config.web import WebSettings

_TEAM = "till"


async def take_tour(own_home: Home, yes: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="patchroom-demo-") as folder:
        repository, home = Path(folder, _TEAM), Home(Path(folder, "home"))
        settings = _settings(load_settings(own_home), repository)
        note("Starting a homeserver on this machine, and a sample project whose tests a past commit broke.")
        await make_sample(repository)
        async with running(home, settings) as patchroom:
            assert patchroom.embedded
            url, owner = patchroom.embedded.url, patchroom.embedded.owner
            await patchroom.ready()
            async with Person.sign_in(url, owner.user_id, owner.password) as person:
                if not yes:
                    note(f"For a Matrix client: {url}, user {owner.user_id}, password {owner.password}")
                tour = _Tour(person, Screen(patchroom.bots), yes)
                mended = await tour.go(patchroom.bots[Account.MANAGER], repository, bool(settings.model))
    note("The demo's homeserver and files are gone. `patchroom up` starts one that stays.")
    if yes and not mended:
        raise typer.Exit(1)


def _settings(own: Settings, repository: Path) -> Settings:
    matrix, web = MatrixSettings(port=free_port()), WebSettings(listen=f"127.0.0.1:{free_port()}")
    settings = Settings(matrix=matrix, web=web, repos=(str(repository),))
    if problem := sandbox_problem():
        note(
            f"{problem}\nSo this demo has no sandbox. It runs only the code that it ships, and uses no model."
        )
        return settings.but(sandbox="none")
    if not own.model:
        note("No model is set, so the team will mend the tests without one. PATCHROOM_MODEL sets one.")
    return settings.but(**{name: getattr(own, name) for name in ModelSettings.model_fields})


class _Tour:
    def __init__(self, person: Person, screen: Screen, yes: bool) -> None:
        self._person = person
        self._screen = screen
        self._lines = None if yes else typed_lines()
        self._read = 0
        self._room = ""

    async def go(self, manager: str, repository: Path, has_model: bool) -> bool:
        """Returns whether each fix was merged."""
        direct = await self._person.direct_room(manager)
        await self._until(lambda seen: seen.sender == manager)
        await self._person.send(direct, f'!spinup {_TEAM} "{repository}"')
        answer = await self._until(lambda seen: seen.sender == manager)
        if "is up" not in answer.body:
            raise Problem(answer.body)
        self._room = await self._person.room_named(_TEAM)
        await self._until(lambda seen: seen.room == self._room)
        merged = await self._have_fixed("!fix")
        if merged and has_model:
            merged = await self._have_fixed(f"!fix {UNCOVERED_BUG}")
        if self._lines:
            note("Try !board, !proof till-1, !recall tax or !help. Ctrl-D ends the demo.")
            await self._converse(None, lambda seen: False)
        return merged

    async def _have_fixed(self, request: str) -> bool:
        await self._person.send(self._room, request)
        seen = await self._until(_is_turning_point)
        while seen.meta["kind"] in ("approval", "question"):
            if self._lines:
                note(
                    "Type approve, reject or any command."
                    if seen.meta["kind"] == "approval"
                    else "Type an answer."
                )
                if not (later := await self._converse(seen, _is_turning_point)):
                    return False
                seen = later
                continue
            if "👍" in seen.body.splitlines()[-1]:
                await self._person.react(seen, "👍")
            else:
                note("That needs a person's own judgement, which --yes doesn't give.")
                return False
            seen = await self._until(_is_turning_point)
        if seen.meta["kind"] == "summary":
            await self._until(lambda seen: seen.content.get("msgtype") == "m.file")
        return bool(seen.meta["kind"] == "summary")

    async def _converse(self, request: Seen | None, wanted: Callable[[Seen], bool]) -> Seen | None:
        """Sends what is typed, until a wanted message comes. None at the end of the input."""
        assert self._lines
        watching = asyncio.create_task(self._until(wanted))
        patience = 0
        try:
            while True:
                typing = asyncio.create_task(self._lines.get())
                await asyncio.wait([watching, typing], return_when=asyncio.FIRST_COMPLETED)
                if typing.cancel():
                    return watching.result()
                if (line := typing.result()) is None:
                    self._lines.put_nowait(None)
                    # Piped input ends before its last line has been answered.
                    done, _ = await asyncio.wait([watching], timeout=patience)
                    return watching.result() if done else None
                if line:
                    await self._send(line, request)
                    patience = 60 if request else 1
        finally:
            watching.cancel()

    async def _send(self, line: str, request: Seen | None) -> None:
        if request is None or line.startswith(("!", "/")):
            await self._person.send(self._room, line, thread=request.thread if request else None)
        elif of_reaction(line):
            await self._person.react(request, line)
        else:
            await self._person.reply(request, line)

    async def _until(self, wanted: Callable[[Seen], object]) -> Seen:
        """Shows each message that arrives, up to the wanted one."""
        while True:
            await self._person.until(lambda: len(self._person.seen) > self._read, None)
            seen = self._person.seen[self._read]
            self._read += 1
            self._screen.show(seen)
            if wanted(seen):
                return seen


def _is_turning_point(seen: Seen) -> bool:
    kind = seen.meta.get("kind")
    cancelled = kind == "reply" and seen.meta.get("state") == "cancelled"
    return cancelled or kind in ("approval", "question", "blocked", "summary")
