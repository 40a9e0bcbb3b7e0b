"""The log, which the bot process and its worker both append to, and what its entries are about."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from logging.handlers import WatchedFileHandler
from types import MappingProxyType

from config.home import Home
from config.redaction import Redactor

_subject: ContextVar[Mapping[str, str]] = ContextVar("subject", default=MappingProxyType({}))
_SHOWN = ("team", "card", "trace")


@contextmanager
def about(**names: str) -> Iterator[None]:
    """The block's log entries and spans concern this `team`, `card`, `trace` and parent `span`."""
    token = _subject.set({name: value for name, value in names.items() if value})
    try:
        yield
    finally:
        _subject.reset(token)


def subject() -> dict[str, str]:
    """What the present work is about. It travels with each job, and the worker gives it to `about`."""
    return dict(_subject.get())


class _Entry(logging.Formatter):
    def __init__(self, redactor: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s%(subject)s: %(message)s")
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        names = subject()
        record.subject = "".join(f" {name}={names[name]}" for name in _SHOWN if name in names)
        return self._redactor.text(super().format(record))


def start_log(home: Home, redactor: Redactor) -> None:
    handler = WatchedFileHandler(home.log, encoding="utf-8")
    handler.setFormatter(_Entry(redactor))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
