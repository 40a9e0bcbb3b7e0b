import shutil

from bot.matrix.api import open_api
from bot.matrix.bots import open_bots
from bot.matrix.chat import connect
from bot.matrix.registration import log_in
from bot.matrix.renewal import renew
from config.accounts import Account
from config.home import Home
from config.matrix import MatrixSettings
from tests.support.patchroom import PATIENCE


async def test_an_account_with_only_a_token_keeps_its_device_and_is_still_understood(synapse, tmp_path):
    login = await synapse.register("bot")
    async with open_api(synapse.url) as api:
        token = (await log_in(api, login.user_id, login.password)).access_token
    settings = MatrixSettings(homeserver=synapse.url, user=login.user_id, token=token)
    lost, restored = Home(tmp_path / "lost"), Home(tmp_path / "restored")
    async with synapse.person() as ada:
        async with connect(lost, settings, None) as chat:
            room = await chat.open_room(
                Account.ADMIN, marker="r", name="", topic="", people=[ada.user_id], bots=[]
            )
        await ada.until(lambda: room in ada.client.rooms, PATIENCE)

        async def say(home, text):
            async with connect(home, settings, None) as chat:
                await chat.send(Account.ADMIN, room, {"msgtype": "m.text", "body": text}, marker=text)
            await ada.wait_for(lambda seen: seen.body == text and seen.encrypted, timeout=PATIENCE)

        await say(lost, "before the backup")
        shutil.copytree(lost.root, restored.root)
        await say(lost, "after the backup")
        async with open_bots(restored, settings, None) as bots:
            await renew(bots, moved_on=True)
        await say(restored, "after the restore")
    left = await synapse.call(token, "POST", "keys", "upload", body={})
    assert left["one_time_key_counts"]["signed_curve25519"] == 0
