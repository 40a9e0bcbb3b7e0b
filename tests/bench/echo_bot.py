"""The floor for chat benchmarks: a bare nio bot that answers every message.

python tests/bench/echo_bot.py URL USER PASSWORD FOLDER
"""

import asyncio
import json
import sys
from pathlib import Path

import nio


async def main(url, user, password, folder):
    config = nio.AsyncClientConfig(store_sync_tokens=True)
    client = nio.AsyncClient(url, user, store_path=folder, config=config)
    kept = Path(folder, "session.json")
    if kept.exists():
        client.restore_login(user, *json.loads(kept.read_text()))
    else:
        await client.login(password)
        kept.write_text(json.dumps([client.device_id, client.access_token]))

    async def answer(room, event):
        if event.sender != user:
            content = {"msgtype": "m.notice", "body": event.body}
            await client.room_send(room.room_id, "m.room.message", content, ignore_unverified_devices=True)

    async def join(room, _):
        await client.join(room.room_id)

    client.add_event_callback(answer, nio.RoomMessageText)
    client.add_event_callback(join, nio.InviteMemberEvent)
    await client.sync_forever(30_000, full_state=True)


asyncio.run(main(*sys.argv[1:]))
