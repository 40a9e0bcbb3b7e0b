"""Readies a restored embedded homeserver for clients that remember its future."""

import sqlite3
from contextlib import closing

from config.home import Home
from storage.database import now

# The streams in a sync token, each with a table and the column that holds its positions.
_STREAMS = {
    "events": ("events", "stream_ordering"),
    "to_device": ("device_inbox", "stream_id"),
    "device_lists_stream": ("device_lists_stream", "stream_id"),
    "account_data": ("account_data", "stream_id"),
    "receipts": ("receipts_linearized", "stream_id"),
}
# More than the lost homeserver can have counted.
_AT_ONCE, _A_SECOND = 10_000, 20


def rewind_embedded(home: Home, taken_at: int) -> None:
    database = home.homeserver / "homeserver.db"
    if not database.exists():
        return
    leap = _AT_ONCE + _A_SECOND * max(0, now() - taken_at) // 1000
    with closing(sqlite3.connect(database)) as synapse, synapse:
        # A client asks only for what follows its token, so it would miss events and keys numbered below it.
        for stream, (table, column) in _STREAMS.items():
            synapse.execute(
                f"""REPLACE INTO stream_positions (stream_name, instance_name, stream_id)
                SELECT ?1, 'master', ?2 + max(
                    (SELECT coalesce(max({column}), 0) FROM {table}),
                    (SELECT coalesce(max(stream_id), 0) FROM stream_positions WHERE stream_name = ?1))""",
                (stream, leap),
            )
        # A one-time key that was used after the backup opens a session that its owner can't read. Clients
        # upload new ones. One with no fallback key keeps its newer half, which is handed out last.
        synapse.execute(
            """DELETE FROM e2e_one_time_keys_json WHERE rowid IN (
                SELECT id FROM (
                    SELECT rowid AS id, user_id, device_id, ntile(2) OVER (
                        PARTITION BY user_id, device_id ORDER BY ts_added_ms, key_id) AS half
                    FROM e2e_one_time_keys_json)
                WHERE half = 1
                OR (user_id, device_id) IN (SELECT user_id, device_id FROM e2e_fallback_keys_json))"""
        )
