"""awk's errors, and the exceptions that implement `exit`, `next` and `nextfile`."""

FATAL_STATUS = 2


class ProgramError(Exception):
    """An error in the program text, so nothing runs. `offset` places a caret in the message."""

    def __init__(self, message: str, line: int, offset: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.offset = offset


class FatalError(Exception):
    """A run-time error that ends the program, such as a division by zero."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class StartupError(Exception):
    """A fatal error that belongs to no line of the program, such as a missing input file."""


class Exit(Exception):
    """Raised by the `exit` statement."""


class NextFile(Exception):
    """Raised by the `nextfile` statement."""


class NextRecord(Exception):
    """Raised by `next` inside a function. Elsewhere `next` returns a `Signal`, which is cheaper."""
