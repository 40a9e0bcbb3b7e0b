"""Shows a person's rooms in the terminal, and reads what they type."""

import asyncio
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bot.matrix.person import Seen
from config.accounts import Account

_COLOURS = dict(
    zip(Account, ("blue", "blue", "magenta", "cyan", "yellow", "green", "red", "cyan"), strict=True)
)
_DIFF = {"+": "green", "-": "red"}


class Screen:
    def __init__(self, bots: Mapping[Account, str]) -> None:
        self._console = Console(highlight=False)
        self._accounts = {user: account for account, user in bots.items()}

    def show(self, seen: Seen) -> None:
        account = self._accounts.get(seen.sender)
        if seen.reacts_to and account:
            return
        body = seen.content["m.relates_to"]["key"] if seen.reacts_to else seen.body
        if seen.content.get("msgtype") == "m.file":
            body = f"[file] {body}"
        said = (Text(line, _DIFF.get(line[:1], "dim" if seen.replaces else "")) for line in body.splitlines())
        row = Table.grid(padding=(0, 1))
        row.add_column(width=12)
        row.add_column(overflow="fold")
        name = Text(
            f"{' ├ ' if seen.thread else ''}{account or 'you'}",
            f"bold {_COLOURS[account] if account else ''}",
        )
        row.add_row(name, Text("\n").join(said))
        self._console.print(row)


def note(words: str) -> None:
    Console(highlight=False).print(Text(words, "italic"))


def typed_lines() -> asyncio.Queue[str | None]:
    """None marks the end of the input."""
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def read() -> None:
        # Its own file: a thread blocked in sys.stdin holds a lock that Python needs in order to exit.
        with suppress(RuntimeError), os.fdopen(os.dup(sys.stdin.fileno()), errors="replace") as keyboard:
            for line in keyboard:
                loop.call_soon_threadsafe(lines.put_nowait, line.strip())
            loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=read, daemon=True).start()
    return lines
