"""nio's key store, made safe against `kill -9` and quick to open however many keys it holds."""

import hashlib
from pathlib import Path
from typing import Any

from nio.crypto import GroupSessionStore, InboundGroupSession
from nio.store import MatrixStore, MegolmInboundSessions
from peewee import SqliteDatabase

# Synapse gives at most 100 in one sync.
_DELIVERIES_KEPT = 1000
# Eight stores are open, and what they hold is read once.
_CACHE_KB = 64


class KeyStore(MatrixStore):  # type: ignore[misc]
    """One file for an account, so that a new device still has the room keys of the one before."""

    def __init__(self, path: Path, user_id: str, device_id: str) -> None:
        path.touch(mode=0o600)
        super().__init__(user_id, device_id, str(path.parent), database_name=path.name)
        self.database.execute_sql("CREATE TABLE IF NOT EXISTS deliveries (digest BLOB UNIQUE)")

    def note_delivery(self, message: bytes) -> bool:
        """False if it has come before, as the last sync's messages do after a kill."""
        run = self.database.execute_sql
        added = run("INSERT OR IGNORE INTO deliveries VALUES (?)", [hashlib.sha256(message).digest()])
        if added.rowcount:
            run("DELETE FROM deliveries WHERE rowid <= ?", [added.lastrowid - _DELIVERIES_KEPT])
        return bool(added.rowcount)

    def _create_database(self) -> Any:
        pragmas = {"journal_mode": "wal", "synchronous": "full", "foreign_keys": 1, "secure_delete": 1}
        return SqliteDatabase(self.database_path, pragmas=pragmas | {"cache_size": -_CACHE_KB})

    def load_inbound_group_sessions(self) -> "RoomKeys":
        return RoomKeys(self)

    # Nobody compares emoji with a bot, so every device has the same standing.
    def is_device_verified(self, device: object) -> bool:
        return False

    def is_device_blacklisted(self, device: object) -> bool:
        return False

    def is_device_ignored(self, device: object) -> bool:
        return True


class RoomKeys(GroupSessionStore):  # type: ignore[misc]
    """Reads a key when it is first needed. nio would read them all at each start."""

    def __init__(self, store: KeyStore) -> None:
        super().__init__()
        self._store = store

    def find(self, room: str, session_id: str) -> InboundGroupSession | None:
        for sessions in self[room].values():
            if session_id in sessions:
                return sessions[session_id]
        with self._store.database.bind_ctx([MegolmInboundSessions]):
            row = MegolmInboundSessions.get_or_none(session_id=session_id, room_id=room)
        if row is None:
            return None
        session = InboundGroupSession.from_pickle(row.session, row.fp_key, row.sender_key, room)
        self.add(session)
        return session
