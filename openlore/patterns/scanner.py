"""The base of the pattern parsers: a cursor over the pattern, and the nesting limit."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from openlore.patterns.tree import MAX_DEPTH, TOO_BIG, PatternError


class Scanner:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self._depth = 0

    @property
    def done(self) -> bool:
        return self.position >= len(self.pattern)

    def at(self, *texts: str) -> bool:
        return self.pattern.startswith(texts, self.position)

    def take(self, text: str) -> bool:
        if not self.at(text):
            return False
        self.position += len(text)
        return True

    def next(self) -> str:
        """The next character, or "" at the end."""
        char = self.pattern[self.position : self.position + 1]
        self.position += len(char)
        return char

    def read(self, expression: str) -> re.Match[str] | None:
        found = re.compile(expression, re.ASCII | re.DOTALL).match(self.pattern, self.position)
        if found:
            self.position = found.end()
        return found

    @contextlib.contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        self.check_depth(0)
        yield
        self._depth -= 1

    def check_depth(self, more: int) -> None:
        if self._depth + more > MAX_DEPTH:
            raise PatternError(TOO_BIG)
