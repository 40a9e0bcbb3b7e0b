import asyncio
import os
import ssl
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import pytest
from pydantic import ValidationError

from bot.demo.ports import free_port
from bot.matrix.homeserver import embedded_homeserver
from bot.matrix.registration import password_proof
from config.home import Home
from config.matrix import MatrixSettings
from tests.support.patchroom import PATIENCE

CADDYFILE = Path(__file__).parents[3] / "docs/deploy/Caddyfile"
ON_LOOPBACK = """{
    admin off
    local_certs
    skip_install_trust
    auto_https disable_redirects
    default_bind 127.0.0.1
}
"""


@asynccontextmanager
async def phone(folder, url, homeserver_port):
    """A client at an address of its own, which reaches the homeserver through the manual's Caddyfile."""
    sites = CADDYFILE.read_text().partition("# The console")[0]
    sites = sites.replace("chat.example.org", url).replace("8458", str(homeserver_port))
    (folder / "Caddyfile").write_text(ON_LOOPBACK + sites)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_DATA_HOME": str(folder)}
    caddy = await asyncio.create_subprocess_exec("caddy", "run", cwd=folder, env=env)
    try:
        async with asyncio.timeout(PATIENCE):
            while not any(folder.glob("caddy/certificates/*/*/*.json")):
                assert caddy.returncode is None
                await asyncio.sleep(0.05)
            trust = ssl.create_default_context(cafile=folder / "caddy/pki/authorities/local/root.crt")
            transport = httpx.AsyncHTTPTransport(verify=trust, local_address="127.0.0.9")
            client = httpx.AsyncClient(base_url=url, transport=transport, timeout=PATIENCE)
            while True:
                with suppress(httpx.TransportError):
                    await client.get("/")
                    break
                await asyncio.sleep(0.05)
        try:
            yield client
        finally:
            await client.aclose()
    finally:
        caddy.kill()
        await caddy.wait()


async def test_behind_a_proxy_a_phone_signs_in_over_tls_and_a_stranger_gets_nowhere(tmp_path):
    url, port, home = f"https://localhost:{free_port()}", free_port(), Home(tmp_path / "home")
    async with (
        embedded_homeserver(home, MatrixSettings(port=port, public_url=f"{url}/")) as server,
        phone(tmp_path, url, port) as client,
    ):

        def sign_in(password):
            return client.post("/_matrix/client/v3/login", json=password_proof("owner", password))

        session = (await sign_in(server.owner.password)).json()
        # Clients go on at this address, so the loopback one would strand a phone.
        assert session["well_known"]["m.homeserver"]["base_url"] == f"{url}/"
        assert (await client.get("/.well-known/matrix/client")).json() == session["well_known"]
        token = {"Authorization": f"Bearer {session['access_token']}"}
        sliding = "/_matrix/client/unstable/org.matrix.simplified_msc3575/sync"
        assert "pos" in (await client.post(sliding, headers=token, json={})).json()
        seen_from = (await client.get("/_matrix/client/v3/devices", headers=token)).json()["devices"]
        assert [device["last_seen_ip"] for device in seen_from] == ["127.0.0.9"]

        assert (await client.get("/_synapse/admin/v1/register")).status_code == 404
        assert (await client.post("/_matrix/client/v3/register", json={})).status_code == 403
        assert 429 in [(await sign_in("a wrong one")).status_code for _ in range(5)]


@pytest.mark.parametrize(
    "written",
    [
        {"public_url": "http://chat.example.org"},
        {"public_url": "https://example.org/matrix"},
        {"public_url": "https://chat.example.org", "homeserver": "example.org", "shared_secret": "x"},
    ],
)
def test_a_public_address_is_https_at_the_root_of_the_embedded_homeserver(written):
    with pytest.raises(ValidationError, match=r"https address|for the embedded"):
        MatrixSettings(**written)
