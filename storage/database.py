"""The one SQLite file: its connections, transactions and migrations."""

import asyncio
import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from config.problem import Problem, Transient
from config.redaction import Redactor

P = ParamSpec("P")
T = TypeVar("T")

_MIGRATIONS = Path(__file__).parent / "migrations"
_LARGEST_IDLE_WAL = 16 * 2**20

before_write: ContextVar[Callable[[], Awaitable[None]] | None] = ContextVar("before_write", default=None)
"""Awaited before each write of the task that sets it, and of the tasks that it starts."""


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
            if _is_the_disk(error):
                raise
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
            with _one_at_a_time(path.parent):
                _migrate(self._writer, path)
        except sqlite3.DatabaseError as error:
            remedy = (
                "Its disk may be full: free some space"
                if _is_the_disk(error)
                else "Check the disk, or restore a backup"
            )
            raise Problem(f"Can't open {path}: {error}. {remedy}.") from None
        self._reader = _connect(path)
        self._reader.execute("PRAGMA query_only = ON")
        self._writing = ThreadPoolExecutor(1, "write")
        self._reading = ThreadPoolExecutor(1, "read")
        self._watchers: dict[Watch, frozenset[str]] = {}

    async def write(self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        if admit := before_write.get():
            await admit()
        loop = asyncio.get_running_loop()
        tx = Tx(self._writer, self._redactor)

        def transact() -> T:
            with self._writer:
                tx.execute("BEGIN IMMEDIATE")
                result = work(tx, *args, **kwargs)
            # From this thread, because the caller may have been cancelled while the commit went through.
            loop.call_soon_threadsafe(self._announce, tx.touched)
            return result

        try:
            return await loop.run_in_executor(self._writing, transact)
        except sqlite3.OperationalError as error:
            if not _is_the_disk(error):
                raise
            raise Transient(f"The record can't be written: {error}. Free some space on its disk.") from None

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
        "cache_size = -512",
        "foreign_keys = ON",
        "recursive_triggers = ON",
        f"journal_size_limit = {_LARGEST_IDLE_WAL}",
    ):
        connection.execute(f"PRAGMA {pragma}")
    return connection


def _is_the_disk(error: Exception) -> bool:
    """Such a failure is not the work's own, and SQLite may have rolled the whole transaction back."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _scripts() -> list[Path]:
    scripts = sorted(_MIGRATIONS.glob("*.sql"))
    numbers = [int(script.name.partition("_")[0]) for script in scripts]
    assert numbers == list(range(1, len(scripts) + 1)), f"migrations are numbered {numbers}"
    return scripts


def schema_version() -> int:
    """The newest that this Patchroom can open."""
    return len(_scripts())


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Locks the folder, because closing a descriptor of the file itself would drop SQLite's own locks."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    scripts = _scripts()
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(scripts):
        raise Problem(
            f"{path} was written by a newer Patchroom: its schema is {version}, and this one knows "
            f"{len(scripts)}. Upgrade Patchroom, or restore a backup from before the upgrade."
        )
    for number, script in enumerate(scripts[version:], version + 1):
        sql = script.read_text(encoding="utf-8")
        try:
            with connection:
                connection.executescript(f"BEGIN IMMEDIATE;\n{sql}\n; PRAGMA user_version = {number};")
        except sqlite3.DatabaseError as error:
            raise Problem(
                f"Can't upgrade {path} with {script.name}: {error}. That step was undone, and nothing is "
                "lost. Check the disk and start again; if it fails again, report it."
            ) from None
