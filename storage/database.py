"""The one SQLite file: its connections, transactions and migrations."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from config.problem import Problem
from config.redaction import Redactor

P = ParamSpec("P")
T = TypeVar("T")

_MIGRATIONS = Path(__file__).parent / "migrations"


def now() -> int:
    """Milliseconds since 1970."""
    return time.time_ns() // 1_000_000


class Tx:
    """One transaction. Functions that take it are synchronous, so no outside wait can fall inside it."""

    def __init__(self, connection: sqlite3.Connection, redactor: Redactor) -> None:
        self.execute = connection.execute
        self.redactor = redactor
        self.touched: set[str] = set()

    def value(self, query: str, *arguments: object) -> Any:
        row = self.execute(query, arguments).fetchone()
        return row[0] if row else None

    def attempt(self, work: Callable[[], object]) -> Exception | None:
        """Undoes the work's writes if it raises, and returns the exception. The transaction goes on."""
        failure = None
        self.execute("SAVEPOINT attempt")
        try:
            work()
        except Exception as error:
            self.execute("ROLLBACK TO attempt")
            failure = error
        self.execute("RELEASE attempt")
        return failure


class Watch(asyncio.Event):
    async def changed(self, until: int | None = None) -> None:
        """Returns after a commit that came since the last return, or at the given time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None if until is None else (until + 1 - now()) / 1000):
                await self.wait()
        self.clear()


class Database:
    """One writer and one reader, each with a connection and a thread of its own."""

    def __init__(self, path: Path, redactor: Redactor) -> None:
        sqlite3.register_converter("JSON", json.loads)
        self._redactor = redactor
        try:
            self._writer = _connect(path)
            _migrate(self._writer, path)
        except sqlite3.DatabaseError as error:
            raise Problem(f"Can't open {path}: {error}. Check the disk, or restore a copy of it.") from None
        self._reader = _connect(path)
        self._reader.execute("PRAGMA query_only = ON")
        self._writing = ThreadPoolExecutor(1, "write")
        self._reading = ThreadPoolExecutor(1, "read")
        self._watchers: dict[Watch, frozenset[str]] = {}

    async def write(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        loop = asyncio.get_running_loop()
        tx = Tx(self._writer, self._redactor)

        def transact() -> T:
            with self._writer:
                tx.execute("BEGIN IMMEDIATE")
                result = work(tx, *args, **kwargs)
            # From this thread, because the caller may have been cancelled while the commit went through.
            loop.call_soon_threadsafe(self._announce, tx.touched)
            return result

        return await loop.run_in_executor(self._writing, transact)

    async def read(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def transact() -> T:
            with self._reader:
                self._reader.execute("BEGIN")
                return work(Tx(self._reader, self._redactor), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._reading, transact)

    @contextmanager
    def watch(self, *tables: str) -> Iterator[Watch]:
        changed = Watch()
        self._watchers[changed] = frozenset(tables)
        try:
            yield changed
        finally:
            del self._watchers[changed]

    def close(self) -> None:
        self._writing.shutdown()
        self._reading.shutdown()
        self._reader.close()
        self._writer.close()

    def _announce(self, touched: set[str]) -> None:
        for changed, tables in self._watchers.items():
            if tables & touched:
                changed.set()


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=30, detect_types=sqlite3.PARSE_DECLTYPES, isolation_level=None, check_same_thread=False
    )
    connection.row_factory = sqlite3.Row
    for pragma in (
        "journal_mode = WAL",
        "synchronous = FULL",
        "foreign_keys = ON",
        "recursive_triggers = ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
    return connection


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    scripts = sorted(_MIGRATIONS.glob("*.sql"))
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(scripts):
        raise Problem(f"{path} was written by a newer Patchroom. Upgrade Patchroom to open it.")
    for number, script in enumerate(scripts[version:], version + 1):
        sql = script.read_text(encoding="utf-8")
        with connection:
            connection.executescript(f"BEGIN IMMEDIATE; {sql}; PRAGMA user_version = {number};")
