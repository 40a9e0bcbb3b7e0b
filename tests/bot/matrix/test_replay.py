from bot.matrix.keys import ONE_TIME_KEY, Keys

ROOM, ADA, BOT = "!room:localhost", "@ada:localhost", "@bot:localhost"


async def test_keys_that_a_sync_repeats_after_a_kill_are_not_taken_for_a_broken_session(tmp_path, caplog):
    sent = {}

    async def call(method, *path, body):
        sent[path[0] if method == "PUT" else path[1]] = body
        one = dict([next(iter(sent["upload"]["one_time_keys"].items()))])
        return {"one_time_keys": {BOT: {"BOT": one}}}

    def start(user):
        return Keys(call, tmp_path / user[1:4], user, user[1:4].upper(), dict)

    ada, bot = start(ADA), start(BOT)
    await bot.publish()
    ada.learn({BOT: {"BOT": sent["upload"]["device_keys"]}})
    sealed = await ada.encrypt(ROOM, [BOT], "m.room.message", {"body": "hello"})
    key = {
        "type": "m.room.encrypted",
        "sender": ADA,
        "content": sent["sendToDevice"]["messages"][BOT]["BOT"],
    }
    sync = {"to_device": {"events": [key]}, "device_one_time_keys_count": {ONE_TIME_KEY: 50}}
    for _ in range(2):
        await bot.take_in(sync)
        assert bot.has_key(ROOM, {"content": sealed})
        bot.close()
        bot = start(BOT)
    assert "decryption failed" not in caplog.text
    ada.close()
    bot.close()
