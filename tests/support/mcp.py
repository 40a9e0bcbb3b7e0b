"""/mcp on a real database and port, with no homeserver, and the SDK's own client."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import cache

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agents.engine.crew import Crew
from agents.engine.engine import run_engine
from agents.jobs.pool import Pool
from agents.record.signing import Signer
from agents.teams import sign_in
from bot.commands.declaration import Installation
from bot.demo.ports import free_port
from bot.web.listener import listening
from config.home import Home
from config.redaction import Redactor
from config.settings import Settings
from storage.credentials import CredentialKind
from storage.database import Database

_tls = cache(httpx2.create_ssl_context)


@dataclass
class Agent:
    client: Client

    async def __call__(self, tool, /, **arguments):
        """The tool's data, or else its text."""
        result = await self.client.call_tool(tool, arguments)
        said = "\n".join(part.text for part in result.content)
        assert not result.is_error, said
        return result.structured_content or said

    async def refused(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text

    async def tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}

    async def outcome(self):
        """The checks, once the work has left Patchroom's hands."""
        while (checks := await self("read_checks", wait=50))["turn"] == "patchroom":
            pass
        return checks


def http_client(token, **headers):
    headers["authorization"] = f"Bearer {token}"
    return httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=_tls())


@asynccontextmanager
async def connected(url, token, mode="auto"):
    async with (
        http_client(token) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield Agent(client)


async def status_for(url, token, content=b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}', **headers):
    headers |= {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    async with http_client(token, **headers) as http:
        return (await http.post(url, content=content)).status_code


@dataclass
class Served:
    crew: Crew
    url: str

    async def token(self, person, seconds=3600):
        def issue(tx):
            made = sign_in.issue(tx, CredentialKind.PERSONAL_TOKEN, seconds, person=person, label="test")
            return sign_in.new_secret(tx, made)

        return await self.crew.db.write(issue)

    @asynccontextmanager
    async def assistant(self, person):
        async with connected(self.url, await self.token(person)) as agent:
            yield agent

    @asynccontextmanager
    async def seated(self, person, card, again=False):
        """Waits for the card's next outside step, and takes it."""
        async with self.assistant(person) as assistant:
            assert (await assistant("turns", wait=50))["turns"]
            token = (await assistant("take_turn", card=card, again=again))["token"]
        async with connected(self.url, token) as agent:
            agent.token = token
            yield agent


@asynccontextmanager
async def served(path, *, engine=False, secrets=(), **settings):
    path.mkdir(parents=True, exist_ok=True)
    home, settings = Home(path), Settings(web={"listen": f"127.0.0.1:{free_port()}"}, **settings)
    async with AsyncExitStack() as stack:
        db = stack.enter_context(closing(Database(home.database, Redactor(secrets))))
        crew = Crew(db, Pool(home, settings), settings, Signer(home.signing_key), home)
        stack.push_async_callback(crew.pool.close)
        await stack.enter_async_context(listening(crew, Installation(home, settings, crew.signer, {})))
        if engine:
            running = asyncio.create_task(run_engine(crew))
            stack.push_async_callback(asyncio.wait, [running])
            stack.callback(running.cancel)
        yield Served(crew, f"{settings.web.url}/mcp")
