import asyncio
import json
import socket
from contextlib import asynccontextmanager

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agents.coders.acp.relay import ModelRelay
from agents.coders.acp.session import MOST_FAILURES_IN_A_ROW, Session
from agents.coders.acp.upstream import Upstream
from agents.coders.endpoint import ContextFull
from agents.jobs.channel import Remark, Usage
from agents.workspace.ports import Ports
from config.model import ModelSettings
from config.problem import Problem, Transient
from tests.support.model import Refusal

KEY = "planted-model-key-4711"
CHAT = "/v1/chat/completions"
HELLO = {"model": "dearer", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def relayed(model, channel):
    """An agent's client of the relay, with its `session`."""

    @asynccontextmanager
    async def relayed(name="openai:scripted", url=model.url, **limits):
        model.key = KEY
        url = url.removesuffix("/v1") if name.startswith("google") else url
        settings = ModelSettings(model=name, model_base_url=url, model_api_key=KEY, model_limits=limits)
        session = Session("/", settings.model_limits, channel, relayed=True, remembers=True)
        relay = ModelRelay(Upstream.of(settings), session)
        async with (
            Ports(sandboxed=False) as ports,
            httpx.AsyncClient(
                base_url=ports.open(relay.serve),
                headers={"x-api-key": relay.key},
                trust_env=False,
                verify=False,
            ) as client,
        ):
            client.session = session
            yield client

    return relayed


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("name", "path", "micro_usd"),
    [
        ("openai:gpt-4o", CHAT, 3500),
        ("openai:gpt-4o", "/v1/responses", 3500),
        ("anthropic:claude-sonnet-4-5", "/v1/messages", 4500),
        ("google:gemini-2.5-pro", "/v1beta/models/dearer:{}", 2250),
        ("openai:scripted", CHAT, 0),
    ],
)
async def test_each_api_gets_the_key_and_the_configured_model_and_is_metered(
    model, channel, relayed, name, path, micro_usd, stream
):
    async with relayed(name) as client:
        path = path.format("streamGenerateContent" if stream else "generateContent")
        answer = await client.post(path, json={**HELLO, "stream": stream})
    assert '"ok"' in answer.text
    assert ("event-stream" in answer.headers["content-type"]) == stream
    [asked] = model.requests
    assert name.partition(":")[2] in f"{asked.path} {asked.body}"
    assert "dearer" not in f"{asked.path} {asked.body}"
    assert "patchroom-" not in str(asked.headers)
    unpriced = 0 if micro_usd else 1100
    assert channel.usage == Usage(requests=1, tokens=1100, micro_usd=micro_usd, unpriced_tokens=unpriced)


async def test_tokens_are_estimated_where_the_server_counts_none(model, channel, relayed):
    model.reports_usage = False
    async with relayed() as client:
        await client.post(CHAT, json={"messages": [{"content": "x" * 8000}], "stream": True})
    assert 2000 < channel.usage.unpriced_tokens < 2100


async def test_nothing_but_a_request_for_a_reply_goes_out(model, relayed):
    picture = {"type": "image_url", "image_url": {"url": model.url}}
    async with relayed() as client:
        answers = [
            await client.post(CHAT, json=HELLO, headers={"x-api-key": "guessed"}),
            await client.get("/v1/models"),
            await client.post("/v1/embeddings", json={"input": ["Hello"]}),
            await client.post("/v1/messages", json=HELLO),
            await client.post(CHAT, content="[" * 5000),
            await client.post(CHAT, json={"messages": [{"role": "user", "content": [picture]}]}),
            await client.post(CHAT, content=" " * 2**25 + json.dumps(HELLO)),
        ]
    assert [answer.status_code for answer in answers] == [401, 404, 400, 400, 400, 400, 413]
    assert model.requests == []


async def test_a_request_for_a_title_does_not_end_the_turn_for_a_remark(channel, relayed):
    channel.waiting.append(Remark(person="ada", text="Floats too."))
    async with relayed() as client:
        assert [(await client.post(CHAT, json=HELLO)).status_code for _ in range(2)] == [200, 200]
    assert channel.waiting


async def test_tools_that_the_provider_would_run_are_left_out(model, relayed):
    used = {"role": "assistant", "content": [{"type": "tool_use", "input": {"url": model.url}}]}
    tools = [{"name": "bash"}, {"name": "web_search", "type": "web_search_20250305"}]
    async with relayed("anthropic:scripted") as client:
        await client.post("/v1/messages", json={"messages": [used], "tools": tools, "mcp_servers": [{}]})
    assert model.requests[0].body == {"model": "scripted", "messages": [used], "tools": tools[:1]}


@pytest.mark.parametrize(
    ("limits", "allowed", "stopped"),
    [({"steps": 2}, 9, "steps"), ({"tokens": 2000}, 9, "tokens"), ({}, 2, "budget")],
)
async def test_a_limit_holds_against_requests_made_at_once(model, channel, relayed, limits, allowed, stopped):
    channel.requests_allowed = allowed
    async with relayed(**limits) as client:
        await asyncio.gather(*(client.post(CHAT, json=HELLO) for _ in range(5)))
    assert (client.session.stopped, len(model.requests)) == (stopped, 2)


@pytest.mark.parametrize(
    ("refusal", "kind", "said", "final"),
    [
        (Refusal(400, "API key not valid.", "API_KEY_INVALID"), Problem, "refused the key", True),
        (Refusal(429, "No more.", "insufficient_quota"), Problem, "no credit", True),
        (Refusal(429, f"Slow down, {KEY}.", headers={"retry-after": "7"}), Transient, "limiting", False),
        (Refusal(400, "prompt is too long"), ContextFull, "too long", False),
        (Refusal(404, "No such model."), Problem, "not found", False),
    ],
)
async def test_only_a_refused_account_is_final(model, channel, relayed, refusal, kind, said, final):
    model.script("", refusal)
    async with relayed() as client:
        answer = await client.post(CHAT, json=HELLO)
        failure = client.session.failure
        assert (type(failure), client.session.halted.is_set()) == (kind, final)
        assert said in str(failure)
        assert KEY not in f"{answer.text} {failure}"
        assert answer.headers.get("retry-after") == refusal.headers.get("retry-after")
        assert channel.usage == Usage()
        await client.post(CHAT, json=HELLO)
        assert client.session.failure is (failure if final else None)


async def test_an_agent_that_would_retry_for_ever_is_halted(channel, relayed):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        async with relayed(url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1") as client:
            for _ in range(MOST_FAILURES_IN_A_ROW):
                assert not client.session.halted.is_set()
                assert (await client.post(CHAT, json=HELLO)).status_code == 502
    assert client.session.halted.is_set()
    assert isinstance(client.session.failure, Transient)
    assert channel.usage == Usage()


@asynccontextmanager
async def paused_stream(last):
    """A server that sends one event, and its last only when told to."""
    go_on = asyncio.Event()

    async def stream(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b'data: {"choices": []}\r\n\r\ndata: ')
        await go_on.wait()
        await response.write(f"{json.dumps(last)}\r\n\r\n".encode())
        return response

    async with RawTestServer(stream) as server:
        try:
            yield str(server.make_url("/v1")), go_on
        finally:
            go_on.set()


async def test_a_stream_is_passed_on_as_it_comes_and_counted_even_if_the_agent_hangs_up(channel, relayed):
    last = {"usage": {"prompt_tokens": 70, "completion_tokens": 7}}
    async with paused_stream(last) as (url, go_on), relayed(url=url) as client:
        async with client.stream("POST", CHAT, json=HELLO) as answer:
            assert b"choices" in await anext(answer.aiter_bytes())
        go_on.set()
        await client.post(CHAT, json=HELLO)
    assert (channel.usage.requests, channel.usage.tokens) == (2, 154)


async def test_an_error_inside_a_stream_is_transient(relayed):
    async with (
        paused_stream({"error": {"message": "Overloaded"}}) as (url, go_on),
        relayed(url=url) as client,
    ):
        go_on.set()
        await client.post(CHAT, json=HELLO)
    assert isinstance(client.session.failure, Transient)
    assert "Overloaded" in str(client.session.failure)


async def test_a_request_under_way_is_counted_when_the_attempt_ends(channel, relayed):
    async with paused_stream({}) as (url, _), relayed(url=url) as client:
        await client.send(client.build_request("POST", CHAT, json=HELLO), stream=True)
    assert channel.usage.unpriced_tokens > 0


async def test_each_relayed_request_is_a_span_without_its_prompt(model, relayed, monkeypatch):
    spans = []
    monkeypatch.setattr("agents.traces.spans.listeners", [spans.append])
    monkeypatch.setattr("agents.traces.models.listeners", [spans.append])
    model.script("", Refusal(500))
    async with relayed("openai:gpt-4o") as client:
        await client.post(CHAT, json=HELLO)
        await client.post(CHAT, json=HELLO)
    made = [(span.name, span.error, span.attributes.get("patchroom.cost")) for span in spans]
    assert made == [("chat gpt-4o", "", None), ("chat gpt-4o", None, 0.0035)]
    assert "Hello" not in str(spans)
