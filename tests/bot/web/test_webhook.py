import json
from contextlib import asynccontextmanager

import httpx
import pytest

from agents.forge.github.webhook import LARGEST_DELIVERY
from bot.web.server import serving
from config.problem import Problem
from config.settings import Settings
from tests.support.github.server import signed
from tests.support.synapse import free_port

PUSH = json.dumps({"ref": "refs/heads/main", "repository": {"full_name": "acme/api"}}).encode()


@asynccontextmanager
async def webhook(store, secret="secret"):
    settings = Settings(github={"webhook_secret": secret}, web={"listen": f"127.0.0.1:{free_port()}"})
    async with serving(settings, store), httpx.AsyncClient(verify=False, trust_env=False) as http:

        async def post(body, headers):
            url = f"http://{settings.web.listen}/github/webhook"
            return (await http.post(url, content=body, headers=headers)).status_code

        yield post, settings


async def test_only_a_signed_and_known_delivery_is_stored():
    stored = []

    async def store(id, delivery):
        stored.append((id, delivery.repository))

    async with webhook(store) as (post, _):
        assert await post(PUSH, {}) == 401
        assert await post(PUSH, signed("wrong", "push", PUSH)) == 401
        assert await post(PUSH, signed("secret", "invented", PUSH)) == 200
        assert await post(b"{", signed("secret", "push", b"{")) == 400
        assert await post(b" " * (LARGEST_DELIVERY + 1), {}) == 413
        large = PUSH + b" " * 2**21
        assert await post(large, signed("secret", "push", large, "one")) == 202
    assert stored == [("one", "acme/api")]


async def test_a_delivery_that_could_not_be_stored_is_not_acknowledged():
    async def store(id, delivery):
        raise OSError("disk full")

    async with webhook(store) as (post, _):
        assert await post(PUSH, signed("secret", "push", PUSH)) == 500


async def test_without_a_secret_everything_is_refused_and_a_taken_port_is_named():
    async with webhook(None, secret="") as (post, settings):
        assert await post(PUSH, signed("", "push", PUSH)) == 403
        with pytest.raises(Problem, match=r"already in use\. Set web\.listen"):
            async with serving(settings, None):
                pass
