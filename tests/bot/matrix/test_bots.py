import secrets
import shutil

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from pydantic import ValidationError

from bot.demo.ports import free_port
from bot.matrix.api import open_api
from bot.matrix.events import Said
from bot.matrix.registration import log_in
from config.accounts import Account
from config.matrix import MatrixSettings
from config.problem import Problem, Transient
from tests.support.js_client import JsPerson
from tests.support.listening import Listening, eventually, patiently
from tests.support.synapse import own_synapse


def one_account(synapse, login, **credentials):
    return MatrixSettings(
        homeserver=synapse.url, user=login.user_id, **credentials or {"password": login.password}
    )


async def token_of(synapse, login):
    async with open_api(synapse.url) as api:
        return (await log_in(api, login.user_id, login.password)).access_token


async def start(folder, settings):
    async with Listening(folder, settings).running(listen=False) as bots:
        return bots


async def listed_keys(synapse, bots, role=Account.ADMIN):
    return await bots.call(synapse, role, "POST", "keys", "query", body={"device_keys": {bots.ids[role]: []}})


async def is_cross_signed(synapse, bots, role=Account.ADMIN):
    listed, user = await listed_keys(synapse, bots, role), bots.ids[role]
    (key,) = listed["self_signing_keys"][user]["keys"]
    return key in listed["device_keys"][user][bots.kept(role)["device_id"]]["signatures"][user]


async def test_each_role_has_one_signed_device_that_outlives_a_restart_in_private_files(synapse, stopped):
    bots = await start(stopped.home.root, stopped.settings)
    before = [await listed_keys(synapse, bots, role) for role in Account]
    async with stopped.running():
        assert [await listed_keys(synapse, bots, role) for role in Account] == before
        assert all([await is_cross_signed(synapse, bots, role) for role in Account])
        assert {path.stat().st_mode & 0o077 for path in stopped.home.matrix.rglob("*")} == {0}


@pytest.mark.parametrize("lost", ["*", "*/*.db*"])
async def test_the_bots_get_their_accounts_back_when_their_files_are_lost(synapse, stopped, ada, lost):
    async with stopped.running() as bots:
        room = await bots.team_room(ada)
    for path in bots.home.matrix.glob(lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    async with stopped.running():
        await bots.say(Account.ADMIN, room, "again")
        await ada.wait_for(lambda seen: seen.body == "again")
        assert await is_cross_signed(synapse, bots)


async def test_a_registration_token_makes_the_accounts(synapse, tmp_path):
    token = synapse.registration_token()
    bots = await start(tmp_path, synapse.settings(shared_secret=None, registration_token=token))
    assert len(set(bots.ids.values())) == 8
    assert await is_cross_signed(synapse, bots, Account.REVIEWER)


async def test_a_given_account_keeps_its_name_and_the_others_are_registered(synapse, tmp_path):
    login = await synapse.register("ours")
    token = await token_of(synapse, login)
    await synapse.call(token, "PUT", "profile", login.user_id, "displayname", body={"displayname": "Bob"})
    bots = await start(tmp_path, synapse.settings(accounts={"lead": {"user": login.user_id, "token": token}}))
    assert bots.ids[Account.LEAD] == login.user_id
    assert (await synapse.call(token, "GET", "profile", login.user_id))["displayname"] == "Bob"
    assert await is_cross_signed(synapse, bots, Account.LEAD)


async def test_wrong_credentials_get_one_message_with_the_remedy(synapse, ada, tmp_path):
    login, squatter = await synapse.register("bot"), await synapse.register("taken", ending="admin")
    in_use = {"user": ada.user_id, "token": ada.client.access_token}
    for settings, message in [
        (synapse.settings(shared_secret="wrong"), "registration_shared_secret"),
        (synapse.settings(shared_secret=None, registration_token="wrong"), "matrix.registration_token must"),
        (synapse.settings(prefix=squatter.user_id[1:].partition("admin")[0]), "Choose another matrix.prefix"),
        (one_account(synapse, login, password="wrong"), "Check the password"),
        (one_account(synapse, login, token="wrong"), "doesn't accept the token"),
        (one_account(synapse, login, token=ada.client.access_token), f"belongs to {ada.user_id}"),
        (MatrixSettings(homeserver=synapse.url, **in_use), "another client's session"),
    ]:
        with pytest.raises(Problem, match=message) as told:
            await start(tmp_path / secrets.token_hex(4), settings)
        assert not isinstance(told.value, Transient)


async def test_a_homeserver_that_is_not_there_is_named(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(Transient, match=f"Can't reach the homeserver at {url}"):
        await start(tmp_path, MatrixSettings(homeserver=url, shared_secret="any"))


async def test_the_homeserver_is_found_through_well_known(synapse, tmp_path):
    async def well_known(request):
        return web.json_response({"m.homeserver": {"base_url": synapse.url + "/"}})

    site = web.Application()
    site.router.add_get("/.well-known/matrix/client", well_known)
    login = await synapse.register("bot")
    async with TestServer(site, host="127.0.0.1") as server:
        settings = one_account(synapse, login).but(homeserver=f"http://127.0.0.1:{server.port}")
        bots = await start(tmp_path, settings)
        with pytest.raises(Problem, match="doesn't answer like a Matrix homeserver"):
            await start(tmp_path, settings.but(homeserver=f"{settings.homeserver}/blog"))
    assert await is_cross_signed(synapse, bots)


async def test_revoked_tokens_are_replaced_by_signed_devices(synapse, bots, ada):
    room = await bots.team_room(ada)
    for role in Account.ADMIN, Account.LEAD:
        await bots.say(role, room, "before")
        await bots.call(synapse, role, "POST", "logout", body={})
        await patiently(lambda role=role: bots.say(role, room, f"{role} is back"))
        await ada.wait_for(lambda seen, role=role: seen.body == f"{role} is back")
        assert await is_cross_signed(synapse, bots, role)
    await ada.send(room, "!board")
    await bots.hears(Said, text="!board")
    assert bots.troubles == []


async def test_a_revoked_token_that_cannot_be_replaced_is_reported_once_and_nothing_is_lost(
    synapse, ada, tmp_path
):
    login = await synapse.register("bot")
    bots = Listening(tmp_path, one_account(synapse, login, token=await token_of(synapse, login)))
    async with bots.running():
        room = await ada.create_room([login.user_id], encrypted=False)
        await bots.chat.join(Account.ADMIN, room)
        await bots.catch_up(room)
        await bots.call(synapse, Account.ADMIN, "POST", "logout", body={})
        for _ in range(3):
            with pytest.raises(Transient):
                await bots.say(Account.LEAD, room, "kept for later")
        await eventually(lambda: bots.troubles)
    await ada.send(room, "!board")
    bots.settings = one_account(synapse, login, token=await token_of(synapse, login))
    async with bots.running():
        await bots.hears(Said, text="!board")
    (trouble,) = bots.troubles
    assert f"doesn't accept the token of {login.user_id}" in trouble


async def test_an_identity_from_another_client_is_kept_and_its_recovery_key_signs_our_device(
    synapse, tmp_path
):
    login = await synapse.register("bot")
    async with JsPerson.sign_in(synapse.url, login.user_id, login.password) as element:
        recovery_key = await element.set_up_recovery()
    bots = await start(tmp_path, one_account(synapse, login))
    identity = (await listed_keys(synapse, bots))["master_keys"]
    assert not await is_cross_signed(synapse, bots)
    with pytest.raises(Problem, match="recovery key doesn't open"):
        await start(
            tmp_path / "typo", one_account(synapse, login, password=login.password, recovery_key="EsT0")
        )
    settings = one_account(synapse, login, password=login.password, recovery_key=recovery_key)
    async with Listening(tmp_path, settings).running():
        assert await is_cross_signed(synapse, bots)
    assert (await listed_keys(synapse, bots))["master_keys"] == identity


async def test_the_default_login_limit_holds_back_the_last_roles_and_not_the_start(tmp_path):
    async with own_synapse(tmp_path / "synapse", default_limits=True) as synapse:
        logins = {role: await synapse.register(role) for role in Account}
        accounts = {
            role: {"user": login.user_id, "password": login.password} for role, login in logins.items()
        }
        bots = Listening(tmp_path, MatrixSettings(homeserver=synapse.url, accounts=accounts))
        for _ in range(2):
            async with bots.running():
                details = {"name": "api", "topic": "", "people": [], "bots": list(Account)[2:]}
                room = await bots.chat.open_room(Account.ADMIN, marker="api", doubt=True, **details)
                await bots.say(Account.FIXER, room, "signed in fifth")
                with pytest.raises(Transient) as limit:
                    await bots.say(Account.VERIFIER, room, "signed in sixth")
                assert 200 < limit.value.retry_after < 340


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"homeserver": "example.org"}, "no account for admin, manager"),
        ({"homeserver": "example.org", "user": "@bot:example.org"}, "add a password or a token"),
        ({"homeserver": "example.org", "password": "p"}, "add user"),
        ({"user": "@bot:example.org", "password": "p"}, "add homeserver"),
        (
            {"homeserver": "example.org", "user": "@b:c", "token": "t", "shared_secret": "s"},
            "runs every role",
        ),
        ({"homeserver": "ftp://example.org"}, "a server name such as"),
        ({"prefix": "My Bots"}, "lower-case"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_remedy(settings, message):
    with pytest.raises(ValidationError, match=message):
        MatrixSettings(**settings)
