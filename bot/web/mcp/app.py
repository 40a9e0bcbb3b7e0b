"""The door of /mcp: whose token it is, and so which tools it gets."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from agents.engine.crew import Crew
from agents.offer import Offer
from agents.outside import desk, protocol, seats
from agents.outside.protocol import refusal
from agents.outside.seats import Seat
from agents.outside.tools import FOR_OUTSIDE, offers_of
from agents.teams import sign_in
from bot.commands import tools as commands
from bot.commands.declaration import Installation
from bot.web.mcp.assistant import Assistant
from storage.credentials import CredentialKind
from storage.database import Database, Tx
from storage.table import Json

MOST_AT_ONCE = 16


@dataclass
class _Agent:
    crew: Crew
    seat: Seat
    instructions = (
        "You fill one role in one run of a Patchroom team. Call open_step, then read_issue and read_checks. "
        "A fixer calls hand_in with a change and a test that shows it, then request_approval. Any other role "
        "calls close_step. Then read_checks with `wait` says whether the work has come back to you. "
        "What you say is recorded as a claim: Patchroom runs the tests, and only a person approves."
    )

    async def offers(self) -> Sequence[Offer]:
        return offers_of(FOR_OUTSIDE)

    async def call(self, name: str, arguments: Json) -> Json:
        return await desk.answer(self.crew, self.seat, name, arguments)


@dataclass
class _WhileItStands:
    """A request's body can come long after its headers, and its answer long after that."""

    db: Database
    token: int
    toolbox: protocol.Toolbox

    @property
    def instructions(self) -> str:
        return self.toolbox.instructions

    async def offers(self) -> Sequence[Offer]:
        return await self.toolbox.offers()

    async def call(self, name: str, arguments: Json) -> Json | Sequence[str]:
        await self.db.read(seats.require_standing, self.token)
        result = await self.toolbox.call(name, arguments)
        await self.db.read(seats.require_standing, self.token)
        return result


@asynccontextmanager
async def mounted(crew: Crew, installation: Installation) -> AsyncIterator[ASGIApp]:
    # Building the schemas takes long enough to be felt in chat.
    await asyncio.to_thread(lambda: (commands.tools(), offers_of(FOR_OUTSIDE)))
    under_way: Counter[int] = Counter()
    web = installation.settings.web

    def admit(tx: Tx, secret: str) -> tuple[int, protocol.Toolbox] | None:
        token = sign_in.holder(tx, secret, CredentialKind.PERSONAL_TOKEN, CredentialKind.RUN_TOKEN)
        if not (token and token.person):
            return None
        if not token.run:
            return token.id, Assistant(crew, installation, token.person, token)
        seat = seats.seat_of(tx, token)
        return (token.id, _Agent(crew, seat)) if seat else None

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        admitted = await crew.db.read(admit, protocol.bearer(scope))
        if Headers(scope=scope).get("origin", web.url) not in (web.url, web.local_url):
            await refusal(403, "A page of another site can't call Patchroom.")(scope, receive, send)
        elif admitted is None:
            why = "The token is missing, or has ended. Send !token to the manager for a new one."
            await refusal(401, why)(scope, receive, send)
        elif under_way[admitted[0]] >= MOST_AT_ONCE:
            why = f"A token has at most {MOST_AT_ONCE} calls under way. Try again when one has ended."
            await refusal(429, why)(scope, receive, send)
        else:
            id, toolbox = admitted
            under_way[id] += 1
            try:
                await protocol.answer(_WhileItStands(crew.db, id, toolbox), scope, receive, send)
            finally:
                under_way.subtract([id])
                if not under_way[id]:
                    del under_way[id]

    yield app
