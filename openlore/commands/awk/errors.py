"""The ways in which an awk program stops early."""

FATAL_STATUS = 2


class ProgramError(Exception):
    """The program text is wrong, so nothing runs. With an offset, the place is pointed at."""

    def __init__(self, message: str, line: int, offset: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.offset = offset


class FatalError(Exception):
    """The running program did something impossible."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class StartupError(Exception):
    """A fatal error that belongs to no line of the program, such as a missing input file."""


class Exit(Exception):
    """The `exit` statement."""


class NextFile(Exception):
    """The `nextfile` statement."""


class NextRecord(Exception):
    """The `next` statement inside a function; elsewhere it is a cheaper jump."""
