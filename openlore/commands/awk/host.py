"""Connects an awk program to its command: the source texts, and error reporting."""

from collections.abc import Sequence

from attrs import frozen

from openlore.commands.awk.errors import ProgramError
from openlore.commands.awk.escapes import unescape
from openlore.commands.context import Context


@frozen
class Source:
    """One piece of the program, from the command line or from a file."""

    name: str
    text: str


class Host:
    """Holds the command's context and the program text, and prints messages with line numbers."""

    def __init__(self, context: Context, sources: Sequence[Source]) -> None:
        self.context = context
        self.program_text = "\n".join(source.text for source in sources)
        self._sources = sources

    def unescape(self, text: str) -> str:
        return unescape(text, lambda reason: self.print_message(f"warning: {reason}"))

    def print_message(self, message: str, line: int | None = None) -> None:
        """Print a message on stderr. `line` is counted across all the sources joined together."""
        self.context.warn(self._place(line) + message if line else message)

    def report(self, error: ProgramError) -> None:
        if error.offset is None:
            self.print_message(str(error), error.line)
            return
        start = self.program_text.rfind("\n", 0, error.offset) + 1
        text = self.program_text[start:].partition("\n")[0]
        indent = "".join(each if each == "\t" else " " for each in text[: error.offset - start])
        self.print_message(text, error.line)
        self.print_message(f"{indent}^ {error}", error.line)

    def _place(self, line: int) -> str:
        for source in self._sources:
            count = source.text.count("\n") + 1
            if line <= count:
                return f"{source.name}:{line}: "
            line -= count
        return ""
