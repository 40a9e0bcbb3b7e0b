"""The log, which the bot process and its worker both append to."""

import logging
from logging.handlers import WatchedFileHandler

from config.home import Home
from config.redaction import Redactor


class _Redacting(logging.Formatter):
    def __init__(self, redactor: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        return self._redactor.text(super().format(record))


def start_log(home: Home, redactor: Redactor) -> None:
    handler = WatchedFileHandler(home.log, encoding="utf-8")
    handler.setFormatter(_Redacting(redactor))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
