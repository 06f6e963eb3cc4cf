"""The text being parsed, with the position that the scanner and the word reader share."""

import re
from collections.abc import Mapping

from attrs import Factory, define, frozen

from openlore.shell.syntax.nodes import HereDocument

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*(?:#[^\n]*)?")


class ParseError(Exception):
    """Bad syntax. If `incomplete`, more text could mend it, and a prompt should ask for that."""

    def __init__(self, message: str, line: int, *, incomplete: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.incomplete = incomplete


class TooDeep(ParseError):
    """The text nests more deeply than `Syntax.nesting` allows."""


class BadArray(ParseError):
    """An operator inside `name=(…)`. This alone costs a script only the line that holds it."""


@frozen
class Syntax:
    """The parts of a shell's state that change how text is parsed."""

    nesting: int = 100
    extglob: bool = False
    aliases: Mapping[str, str] = Factory(dict)


@define
class Source:
    """A script's text, and how far it has been read."""

    text: str
    syntax: Syntax = Syntax()
    first_line: int = 1
    position: int = 0
    depth: int = 0
    unread_documents: list[HereDocument] = Factory(list)
    warnings: list[str] = Factory(list)
    not_arithmetic: set[int] = Factory(set)
    """Where `((` turned out to be two parentheses, so that nested retries stay cheap."""
    ends_in_continuation: bool = False
    _aliases_in_use: list[tuple[str, int]] = Factory(list)
    _counted_to: int = 0
    _newlines: int = 0

    @property
    def line(self) -> int:
        if self.position >= self._counted_to:
            self._newlines += self.text.count("\n", self._counted_to, self.position)
        else:
            self._newlines -= self.text.count("\n", self.position, self._counted_to)
        self._counted_to = self.position
        return self.first_line + self._newlines

    def peek(self, offset: int = 0) -> str:
        """The character at the position, or "" at the end."""
        start = self.position + offset
        return self.text[start : start + 1]

    def looking_at(self, text: str | tuple[str, ...]) -> bool:
        return self.text.startswith(text, self.position)

    def skip(self, text: str) -> bool:
        found = self.text.startswith(text, self.position)
        if found:
            self.position += len(text)
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match here, and move past the match."""
        found = pattern.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def take(self, pattern: re.Pattern[str]) -> str:
        found = self.match(pattern)
        return found.group() if found else ""

    def since(self, start: int) -> str:
        return self.text[start : self.position]

    def skip_blanks(self) -> None:
        """Move past blanks, continuation lines and a comment."""
        if self.take(_BLANKS).endswith("\n"):
            self.note_continuation()

    def join_lines(self, start: re.Pattern[str]) -> None:
        """Remove each backslash and newline that cuts in two a token that matches `start`."""
        while (found := start.match(self.text, self.position)) and self.text.startswith(
            "\\\n", found.end(), len(self.text) - 1
        ):
            self.first_line += 1
            self.text = self.text[: found.end()] + self.text[found.end() + 2 :]

    def note_continuation(self) -> None:
        self.ends_in_continuation = not self.peek()

    def skip_blank_lines(self) -> None:
        self.skip_blanks()
        while self.skip("\n"):
            self.read_documents()
            self.skip_blanks()

    def skip_line(self) -> None:
        """Start afresh after an error."""
        self._physical_line()
        self.depth = 0
        self.unread_documents.clear()

    def descend(self) -> None:
        self.depth += 1
        if self.depth > self.syntax.nesting:
            raise TooDeep("syntax nested too deeply", self.line)

    def ascend(self) -> None:
        self.depth -= 1

    def error(self, message: str) -> ParseError:
        return ParseError(message, self.line)

    def unexpected(self, token: str) -> ParseError:
        return self.error(f"syntax error near unexpected token `{token}'")

    def unterminated(self, closer: str) -> ParseError:
        message = f"unexpected EOF while looking for matching `{closer}'"
        return ParseError(message, self.line, incomplete=True)

    def substitute_alias(self, name: str, start: int) -> int | None:
        """Replace the word from `start` by its alias, and return where the replacement ends."""
        value = self.syntax.aliases.get(name)
        in_use = [(used, end) for used, end in self._aliases_in_use if end > start]
        if value is None or any(used == name for used, _ in in_use):
            return None
        growth = len(value) - (self.position - start)
        self._aliases_in_use = [(used, end + growth) for used, end in in_use]
        self._aliases_in_use.append((name, start + len(value)))
        rest = self.text[self.position :]
        self.position = start
        self.first_line = self.line - self._newlines - value.count("\n")
        self.text = self.text[:start] + value + rest
        return start + len(value)

    def read_documents(self, *, in_substitution: bool = False) -> None:
        """Read the bodies of the here-documents that the line just ended asked for."""
        for document in self.unread_documents:
            document.body = "".join(self._document_lines(document, in_substitution))
        self.unread_documents.clear()

    def _document_lines(self, document: HereDocument, in_substitution: bool) -> list[str]:
        lines: list[str] = []
        opened = self.line - 1
        while self.position < len(self.text):
            line = self._physical_line()
            while document.expands and _ends_in_continuation(line) and self.peek():
                line = line[:-1] + self._physical_line()
            if document.strips_tabs:
                line = line.lstrip("\t")
            if line == document.delimiter:
                return lines
            if in_substitution and line.startswith(document.delimiter + ")"):
                self.position = self.text.rindex(line, 0, self.position) + len(document.delimiter)
                break
            lines.append(line + "\n")
        self.warnings.append(
            f"warning: here-document at line {opened} delimited by end-of-file"
            f" (wanted `{document.delimiter}')"
        )
        return lines

    def _physical_line(self) -> str:
        end = self.text.find("\n", self.position)
        if end < 0:
            end = len(self.text)
        line = self.text[self.position : end]
        self.position = min(end + 1, len(self.text))
        return line


def _ends_in_continuation(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1
