"""Everything that changes while a script runs."""

from collections.abc import Callable, Iterator

from attrs import frozen

from openlore.commands.sed.files import Files
from openlore.commands.sed.streams import Block, Input, Output
from openlore.patterns import Regex
from openlore.vfs.streams import NullWriter


@frozen
class Settings:
    """The command-line options that affect how a script runs."""

    quiet: bool = False
    extended: bool = False
    posix: bool = False
    unbuffered: bool = False
    end: bytes = b"\n"
    line_length: int = 70


class Quit(Exception):
    """`q` or `Q`, with its exit status."""

    def __init__(self, status: int) -> None:
        self.status = status


class State:
    """The spaces, the input and the output, shared by a compiled script's commands."""

    def __init__(self, settings: Settings, files: Files) -> None:
        self.settings = settings
        self.files = files
        self.last_regex: Regex[bytes] | None = None
        self.appends: list[Callable[[], bytes]] = []
        self.restart(Input((), settings.end), Output(NullWriter(), settings.end))

    def restart(self, source: Input, output: Output) -> None:
        self.input = source
        self.output = output
        self.space = b""
        # `H` makes it a bytearray, so that collecting a whole file takes linear time.
        self.hold: bytes | bytearray = b""
        # Whether the line in each space had a terminator; it travels with the text.
        self.ended = self.hold_ended = True
        self.replaced = False
        self.appends.clear()
        self.number = 0
        self.block = Block("-", b"", True)
        self.lines: Iterator[bytes] = iter(())
        self.block_last = 0  # the number of the last line in `lines`

    def at_last_line(self) -> bool:
        return self.number == self.block_last and self.next_block(take=False) is None

    def next_block(self, take: bool = True) -> Block | None:
        """Read the next block of lines.

        Reading may block, so what has been printed goes out first.
        """
        self.flush()
        return self.input.take() if take else self.input.peek()

    def load(self, block: Block) -> None:
        lines = block.text.split(self.settings.end)
        self.block, self.lines, self.block_last = block, iter(lines), self.number + len(lines)

    def next_line(self) -> bytes:
        """Read the next line. For `n` and `N`, which have checked that there is one."""
        if self.appends:
            self.write_appends()
        if self.number == self.block_last and (block := self.input.take()):
            self.load(block)
        self.number += 1
        self.replaced = False
        self.ended = self.block.ended
        return next(self.lines)

    def write_appends(self) -> None:
        for text in self.appends:
            self.output.raw(text())
        self.appends.clear()

    def flush(self) -> None:
        self.output.flush()
        self.files.flush()
