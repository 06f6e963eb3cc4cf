"""Silences Conch, which logs twenty lines a connection and a normal close as an error."""

from twisted.logger import Logger, LogLevel


class QuietLogger(Logger):
    """A `_log` for subclasses of Conch's classes that passes on tracebacks only."""

    def emit(self, level: LogLevel, format: str | None = None, **kwargs: object) -> None:
        if level is LogLevel.critical:
            super().emit(level, format, **kwargs)
