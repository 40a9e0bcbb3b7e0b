import socket
import sys
import threading
import traceback

import pytest
from pydantic import SecretStr, ValidationError

from agents.coders.endpoint import Endpoint
from agents.coders.model import check_model, embed, preload
from config.model import ModelSettings
from config.problem import Problem, Transient
from tests.support.model import Refusal

KEY = "an-unusual-key"
STYLES = [("openai:scripted", "OPENAI_API_KEY"), ("anthropic:scripted", "ANTHROPIC_API_KEY")]


async def refusal_of(settings):
    with pytest.raises(Problem) as caught:
        await check_model(settings)
    return caught.value


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("openai:qwen3:8b", "/v1/chat/completions"),
        (" OpenAI: scripted", "/v1/chat/completions"),
        ("ollama:scripted", "/v1/chat/completions"),
        ("anthropic:scripted", "/v1/messages"),
    ],
)
async def test_a_local_server_needs_no_key(model, name, path):
    await check_model(model.settings(name))
    [asked] = model.requests
    assert (asked.path, asked.body["model"]) == (path, name.partition(":")[2].strip())


@pytest.mark.parametrize(("name", "variable"), STYLES)
async def test_a_key_saved_with_a_line_break_works(model, monkeypatch, name, variable):
    model.key = KEY
    monkeypatch.setenv(variable, f"{KEY}\r\n")
    await check_model(model.settings(name))
    assert len(model.requests) == 1


@pytest.mark.parametrize(("name", "variable"), STYLES)
@pytest.mark.parametrize(
    ("reply", "kind", "told"),
    [
        (Refusal(401, f"Wrong key {KEY[:9]}***"), Problem, "_API_KEY, and restart"),
        (Refusal(404, f"No such model for {KEY}"), Problem, "Check the name in `model`"),
        (Refusal(402, f"No credit on {KEY}"), Problem, "no credit left"),
        (Refusal(400, f"Tools are off for {KEY}"), Problem, "Tools are off"),
        (Refusal(429, f"Slow down, {KEY}"), Transient, "limiting our requests"),
        (Refusal(503, f"Down. {KEY}"), Transient, "isn't answering"),
    ],
)
async def test_a_refusal_is_explained_once_and_never_shows_the_key(
    model, monkeypatch, name, variable, reply, kind, told
):
    monkeypatch.setenv(variable, KEY)
    model.script("", reply)
    refusal = await refusal_of(model.settings(name))
    assert type(refusal) is kind
    assert told in str(refusal)
    assert KEY[:9] not in "".join(traceback.format_exception(refusal))
    assert len(model.requests) == 1


async def test_a_rate_limit_says_how_long_to_wait_but_a_spent_quota_is_final(model):
    model.script("", Refusal(429, headers={"retry-after": "17"}), Refusal(429, code="insufficient_quota"))
    assert (await refusal_of(model.settings())).retry_after == 17
    assert type(await refusal_of(model.settings())) is Problem


async def test_a_server_that_is_down_is_transient_and_its_password_is_not_shown():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/v1"
        refusal = await refusal_of(ModelSettings(model="openai:scripted", model_base_url=url))
    assert isinstance(refusal, Transient)
    assert "127.0.0.1" in str(refusal)
    assert "hunter2" not in str(refusal)


async def test_an_address_without_its_v1_gets_the_hint(model):
    settings = model.settings().but(model_base_url=model.url.removesuffix("/v1"))
    assert "most end in /v1" in str(await refusal_of(settings))


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("gpt-5", "such as openai:gpt-5"),
        ("test", "such as openai:test"),
        ("antropic:claude", "Did you mean anthropic?"),
        ("qwen3:8b", "write openai:qwen3:8b"),
        ("azure:chat", "takes no base URL"),
        ("groq:llama", "-m pip install 'pydantic-ai-slim[groq]'"),
    ],
)
async def test_a_wrong_model_setting_is_refused_before_any_request(model, monkeypatch, name, told):
    monkeypatch.setitem(sys.modules, "groq", None)
    assert told in str(await refusal_of(model.settings(name)))
    assert not model.requests


async def test_a_key_pasted_with_curly_quotes_is_named_but_not_shown(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"“{KEY}”")
    refusal = str(await refusal_of(model.settings()))
    assert "characters that no key has. Set `model_api_key` or OPENAI_API_KEY" in refusal
    assert KEY not in refusal


def test_a_missing_key_names_its_variable():
    with pytest.raises(Problem, match="Set `model_api_key` or ANTHROPIC_API_KEY"):
        Endpoint("model", "anthropic", "claude", url="").provider("anthropic")


def test_an_address_without_a_scheme_is_refused_in_the_settings():
    with pytest.raises(ValidationError, match="write a whole address"):
        ModelSettings(model_base_url="localhost:11434")


async def test_preloading_sends_nothing(model):
    await preload(model.settings())
    await preload(model.settings(""))
    assert not model.requests


async def test_embeddings_come_back_in_order_across_batches_and_are_counted(model, channel):
    texts = ["word " * count for count in range(40)]
    vectors = await embed(
        model.settings().but(embedding_model="openai:text-embedding-3-large"), texts, channel.spent
    )
    assert [sum(vector) for vector in vectors] == list(range(40))
    assert len(model.requests) == channel.usage.requests == 2
    assert channel.usage.tokens > 0 == channel.usage.unpriced_tokens


def test_the_models_key_and_address_serve_embeddings_only_from_the_same_place(model):
    def place(**changes):
        endpoint = Endpoint.of_embeddings(settings.but(**changes))
        return endpoint.url, endpoint.key

    settings = model.settings().but(embedding_model="openai:small", model_api_key=SecretStr(KEY))
    assert place() == (model.url, SecretStr(KEY))
    assert place(model="anthropic:scripted") == ("", None)
    assert place(embedding_base_url=f"{model.url}/other") == (f"{model.url}/other", None)


@pytest.mark.parametrize("name", ["openai:scripted", "anthropic:scripted", "ollama:scripted"])
async def test_a_key_in_the_settings_comes_before_the_variable(model, monkeypatch, name):
    monkeypatch.setenv(f"{name.partition(':')[0].upper()}_API_KEY", "another-key")
    model.key = KEY
    model.script("", Refusal(400, f"Not for {KEY}"))
    refusal = await refusal_of(model.settings(name).but(model_api_key=SecretStr(KEY)))
    assert "Not for [redacted]" in str(refusal)


async def test_a_server_that_never_answers_is_given_up_on(model):
    released = threading.Event()
    model.script("", lambda _: str(released.wait(60)))
    assert "gave no answer in 1s" in str(await refusal_of(model.settings(time=1)))
    released.set()


@pytest.mark.parametrize("name", ["openai:scripted", "anthropic:scripted"])
async def test_an_answer_that_is_not_the_apis_points_at_the_address(model, name):
    model.script("", Refusal(200))
    assert "most end in /v1" in str(await refusal_of(model.settings(name)))
