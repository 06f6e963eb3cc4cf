"""Silences Conch, which logs twenty lines a connection and a normal close as an error."""

from typing import Any

from twisted.logger import Logger

log = Logger()


class QuietLogger:
    """A `_log` for subclasses of Conch's classes that passes on tracebacks only."""

    def _ignore(self, *arguments: object, **fields: object) -> None:
        pass

    debug = info = warn = error = _ignore

    def failure(self, *arguments: Any, **fields: Any) -> None:
        log.failure(*arguments, **fields)

    def critical(self, *arguments: Any, **fields: Any) -> None:
        log.critical(*arguments, **fields)
