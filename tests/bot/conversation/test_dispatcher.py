import asyncio
from contextlib import closing

from agents.messages.post import Address, Priority, post
from agents.messages.rooms import Notice
from bot.conversation import dispatcher
from bot.conversation.dispatcher import Dispatcher
from config.accounts import Account
from config.redaction import Redactor
from storage import outbox
from storage.database import Database
from tests.support.listening import Listening, patiently
from tests.support.synapse import own_synapse


async def test_under_a_rate_limit_messages_overtake_edits_and_only_stale_edits_are_lost(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(dispatcher, "_PROGRESS_YIELDS", 500)
    tight = {"per_second": 3, "burst_count": 1}
    async with own_synapse(tmp_path / "synapse", rc_message=tight) as synapse, synapse.person() as ada:
        bots = Listening(tmp_path, synapse.settings(encrypt_rooms=False))
        async with bots.running(listen=False):
            room = await patiently(lambda: bots.team_room(ada, []))
            card = await patiently(lambda: bots.say(Account.ADMIN, room, "card"))
            here = Address(account=Account.ADMIN, place=room)

            def edit(tx, text):
                outbox.withdraw(tx, "card")
                post(tx, here.but(target=card), Notice(text=text), lane="card", priority=Priority.PROGRESS)

            def pile_up(tx):
                edit(tx, "stale")
                for text in "news 1", "news 2", "news 3":
                    post(tx, here, Notice(text=text), lane="thread", priority=Priority.NEWS)

            with closing(Database(tmp_path / "patchroom.db", Redactor([]))) as db:
                await db.write(pile_up)
                sending = asyncio.create_task(Dispatcher(db, bots.chat).run())
                await ada.wait_for(lambda seen: seen.body == "news 1")
                await db.write(post, here, Notice(text="reply"))
                await db.write(edit, "fresh")
                await ada.wait_for(lambda seen: seen.replaces == card)
                sending.cancel()
                await asyncio.wait([sending])
    said = [seen.body for seen in ada.seen]
    assert [text for text in said if text != "reply"] == ["card", "news 1", "news 2", "news 3", "fresh"]
    assert said.index("reply") < said.index("fresh")
