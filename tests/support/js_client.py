"""A `Person` whose client is matrix-js-sdk, exchanging keys only with cross-signed devices."""

import asyncio
import base64
import json
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

from bot.matrix.person import Person, Seen

SCRIPT = Path(__file__).with_suffix(".mjs")
LIBRARY = Path(__file__).parents[2] / ".tools/matrix-js-sdk/node_modules/matrix-js-sdk"


class JsPerson(Person):
    def __init__(self, node, user_id):
        super().__init__(SimpleNamespace(user_id=user_id, rooms={}), accept_invitations=True)
        self.unreadable = {}
        self._node = node
        self._answers = asyncio.Queue()

    @classmethod
    @asynccontextmanager
    async def sign_in(cls, url, user, password):
        assert LIBRARY.exists(), "Run tests/support/install-tools."
        pipe = asyncio.subprocess.PIPE
        # Optimising the crypto library's WebAssembly costs more than a test gains from it.
        command = ["node", "--liftoff-only", SCRIPT, LIBRARY, url, user, password]
        node = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=2**24)
        person = cls(node, user)
        reading = asyncio.create_task(person._read())
        try:
            await person._answer()
            yield person
        finally:
            if node.returncode is None:
                node.kill()
            await node.wait()
            await reading

    async def _read(self):
        async for line in self._node.stdout:
            match json.loads(line):
                case {"answer": answer}:
                    self._answers.put_nowait(answer)
                case {"seen": seen}:
                    self.unreadable.pop(seen["event_id"], None)
                    self.seen.append(Seen(**seen))
                case {"unreadable": event_id, "why": why}:
                    self.unreadable[event_id] = why
                case {"rooms": rooms}:
                    self.client.rooms = {
                        r["id"]: SimpleNamespace(
                            room_id=r["id"], name=r["name"], users=r["members"], room_type=""
                        )
                        for r in rooms
                    }
            async with self._news:
                self._news.notify_all()
        self._answers.put_nowait(None)

    async def _answer(self):
        answer = await asyncio.wait_for(self._answers.get(), 120)
        assert answer is not None, "matrix-js-sdk failed: see its standard error."
        return answer

    async def _ask(self, request, **details):
        async with self._using_keys:
            self._node.stdin.write(json.dumps({"request": request, **details}).encode() + b"\n")
            return await self._answer()

    async def send_event(self, room, content, event_type="m.room.message"):
        await self.until(lambda: room in self.client.rooms)
        return await self._ask("send", room=room, type=event_type, content=content)

    async def create_room(self, invite):
        room = await self._ask("create_room", invite=invite)
        return await self._room(lambda known: known.room_id == room and set(invite) <= set(known.users), 30)

    async def download(self, message):
        return base64.b64decode(await self._ask("download", file=message.content["file"]))

    async def set_up_recovery(self):
        """Returns the recovery key, as Element shows it."""
        return await self._ask("set_up_recovery")
