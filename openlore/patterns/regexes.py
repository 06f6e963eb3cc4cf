"""Compiled regular expressions.

Each call goes to the cheapest engine that is right for its subject: the standard `re` for a short
ASCII line and a pattern that cannot backtrack much, else RE2 in linear time, and the `regex`
package only for what RE2 cannot express.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, AnyStr, Generic

import regex

from openlore.base.text import decode, encode
from openlore.patterns import analysis, engines
from openlore.patterns.dialects import Dialect, parse
from openlore.patterns.engines import (
    ANCHOR_BOTH,
    ANCHOR_START,
    NO_SPAN,
    UNANCHORED,
    LinearMatcher,
    Match,
    Span,
    SpanMatch,
)
from openlore.patterns.translate import Target
from openlore.patterns.tree import Literal, Special, Syntax, Verbatim, walk

# The longest subject for `re`, by the pattern's ambiguity: about a millisecond at the very worst.
_QUICK_LENGTHS = ((0, 2000), (1, 400), (2, 160), (3, 60))
_MAX_QUICK_NODES = 400


class Regex(Generic[AnyStr]):
    """A compiled regex, like `re.Pattern`. Offsets count bytes in bytes and characters in str."""

    def __init__(self, syntax: Syntax, kind: type[AnyStr]) -> None:
        self.syntax = syntax
        self.groups = syntax.groups
        root = syntax.root
        self.literal: AnyStr | None = None
        """The pattern's text, if it is a plain literal."""
        if isinstance(root, Literal) and root.text:
            text: Any = encode(root.text) if kind is bytes else root.text
            self.literal = text
        nodes = list(walk(root))
        ambiguity = analysis.ambiguity(root) if len(nodes) <= _MAX_QUICK_NODES else float("inf")
        length = next((length for most, length in _QUICK_LENGTHS if ambiguity <= most), -1)
        quick = engines.build_ascii(root, kind) if length > 0 else None
        self._quick: re.Pattern[AnyStr] = quick or re.compile(kind())
        self._quick_length = length if quick else -1
        self._first_is_best = not syntax.longest or ambiguity == 0
        self._iterates_as_re = self._first_is_best and not analysis.can_be_empty(root)
        if any(isinstance(node, Special | Verbatim) for node in nodes):
            self._backtracking  # noqa: B018  Only this engine can tell whether these are valid.

    def matches(self, subject: AnyStr) -> bool:
        """Whether `search` would find anything; cheaper, as any match will do."""
        if len(subject) <= self._quick_length and subject.isascii():
            return self._quick.search(subject) is not None
        if self.literal is not None:
            return self.literal in subject
        return self._run(UNANCHORED, subject, 0) is not None

    def matching(self, subjects: Iterable[AnyStr]) -> list[AnyStr]:
        """Return the subjects that match. Faster than calling `matches` on each."""
        search, longest = self._quick.search, self._quick_length
        return [
            each
            for each in subjects
            if (search(each) if len(each) <= longest and each.isascii() else self.matches(each))
        ]

    def search(
        self, subject: AnyStr, pos: int = 0, endpos: int | None = None
    ) -> Match[AnyStr] | None:
        if endpos is not None:
            subject = subject[:endpos]
        if len(subject) <= self._quick_length and subject.isascii():
            found = self._quick.search(subject, pos)
            if found is None or self._first_is_best or found.end() == len(subject):
                return found
            pos = found.start()
        return self._run(UNANCHORED, subject, pos)

    def match(
        self, subject: AnyStr, pos: int = 0, endpos: int | None = None
    ) -> Match[AnyStr] | None:
        if endpos is not None:
            subject = subject[:endpos]
        if self._first_is_best and len(subject) <= self._quick_length and subject.isascii():
            return self._quick.match(subject, pos)
        return self._run(ANCHOR_START, subject, pos)

    def fullmatch(
        self, subject: AnyStr, pos: int = 0, endpos: int | None = None
    ) -> Match[AnyStr] | None:
        if endpos is not None:
            subject = subject[:endpos]
        if len(subject) <= self._quick_length and subject.isascii():
            return self._quick.fullmatch(subject, pos)
        return self._run(ANCHOR_BOTH, subject, pos)

    def finditer(self, subject: AnyStr, pos: int = 0) -> Iterator[Match[AnyStr]]:
        """Yield the matches. As in sed and awk, an empty one right after another is skipped."""
        if self._suits_re(subject):
            return self._quick.finditer(subject, pos)
        if len(subject) <= self._quick_length and subject.isascii():
            return _iterate(self.search, subject, pos)
        return _iterate(self._searcher(UNANCHORED, subject), subject, pos)

    def subn(
        self,
        replacement: AnyStr | Callable[[Match[AnyStr]], AnyStr],
        subject: AnyStr,
        count: int = 0,
    ) -> tuple[AnyStr, int]:
        """Like `re.subn`, but a replacement that is not a function is taken literally."""
        if self._suits_re(subject):
            if callable(replacement):
                return self._quick.subn(replacement, subject, count)
            if not self.groups:
                pieces = self._quick.split(subject, count)
                return replacement.join(pieces), len(pieces) - 1
        pieces, done, position = [], 0, 0
        for found in self.finditer(subject):
            start, end = found.span()
            pieces.append(subject[position:start])
            pieces.append(replacement(found) if callable(replacement) else replacement)
            position, done = end, done + 1
            if done == count:
                break
        pieces.append(subject[position:])
        return subject[:0].join(pieces), done

    def split(self, subject: AnyStr) -> list[AnyStr]:
        """Split `subject` at the non-empty matches. Groups are not included in the result."""
        if not self.groups and self._suits_re(subject):
            return self._quick.split(subject)
        pieces: list[AnyStr] = []
        position = 0
        for found in self.finditer(subject):
            start, end = found.span()
            if end > start:
                pieces.append(subject[position:start])
                position = end
        pieces.append(subject[position:])
        return pieces

    def _suits_re(self, subject: AnyStr) -> bool:
        return self._iterates_as_re and len(subject) <= self._quick_length and subject.isascii()

    @functools.cached_property
    def _linear(self) -> LinearMatcher | None:
        return engines.build_linear(self.syntax.root, longest=self.syntax.longest)

    @functools.cached_property
    def _linear_ascii(self) -> LinearMatcher | None:
        longest = self.syntax.longest
        return engines.build_linear(self.syntax.root, longest=longest, target=Target.RE2_ASCII)

    @functools.cached_property
    def _backtracking(self) -> regex.Pattern[str]:
        return engines.build_backtracking(self.syntax.root, longest=self.syntax.longest)

    def _run(self, anchor: Any, subject: AnyStr, pos: int) -> Match[AnyStr] | None:
        return self._searcher(anchor, subject)(subject, min(pos, len(subject)))

    def _searcher(
        self, anchor: Any, subject: AnyStr
    ) -> Callable[[AnyStr, int], Match[AnyStr] | None]:
        """A function to search this one subject, from offsets that never decrease."""
        is_ascii = subject.isascii()
        linear = self._linear_ascii if is_ascii else self._linear
        converted: Any = subject
        if linear is not None and isinstance(subject, str):
            converted = encode(subject)
        elif linear is None and isinstance(subject, bytes):
            converted = decode(subject)
        offsets = None if is_ascii or converted is subject else _Offsets(subject, converted)

        def search(subject: AnyStr, pos: int) -> Match[AnyStr] | None:
            start = offsets.advance(pos) if offsets else pos
            spans: Sequence[Span]
            if linear is not None:
                spans = linear(anchor, converted, start, len(converted))
            else:
                spans = self._backtrack(anchor, converted, start)
            if spans[0] == NO_SPAN:
                return None
            if offsets:
                spans = [(offsets.back(start), offsets.back(end)) for start, end in spans]
            return SpanMatch(subject, spans)

        return search

    def _backtrack(self, anchor: Any, text: str, pos: int) -> Sequence[Span]:
        engine = self._backtracking
        if anchor == UNANCHORED:
            found = engine.search(text, pos)
        else:
            found = (engine.match if anchor == ANCHOR_START else engine.fullmatch)(text, pos)
        return found.regs if found else (NO_SPAN,)


class _Offsets:
    """Maps offsets between a subject and its encoded or decoded copy, from a moving base."""

    def __init__(self, subject: str | bytes, converted: str | bytes) -> None:
        self._subject, self._converted = subject, converted
        self._base = self._converted_base = 0

    def advance(self, position: int) -> int:
        self._converted_base += _other_length(self._subject[self._base : position])
        self._base = position
        return min(self._converted_base, len(self._converted))

    def back(self, offset: int) -> int:
        if offset < 0:
            return offset
        if offset < self._converted_base:
            return self._base - _other_length(self._converted[offset : self._converted_base])
        return self._base + _other_length(self._converted[self._converted_base : offset])


def _other_length(piece: str | bytes) -> int:
    return len(encode(piece) if isinstance(piece, str) else decode(piece))


def _iterate(
    search: Callable[[AnyStr, int], Match[AnyStr] | None], subject: AnyStr, pos: int
) -> Iterator[Match[AnyStr]]:
    previous_end = -1
    while pos <= len(subject) and (found := search(subject, pos)) is not None:
        start, end = found.span()
        if end > start or end != previous_end:
            yield found
        previous_end = end
        if end > start or end > pos:
            pos = end
        elif isinstance(subject, str):
            pos = end + 1
        else:
            pos = end + (len(encode(decode(subject[end : end + 4])[:1])) or 1)


@functools.lru_cache(maxsize=256)
def compile_regex(
    pattern: bytes, dialect: Dialect, *, ignore_case: bool = False, multiline: bool = False
) -> Regex[bytes]:
    """Compile a regex for bytes. Raises `PatternError`.

    With `multiline`, `^` and `$` also match at newlines.
    """
    syntax = parse(decode(pattern), dialect, ignore_case=ignore_case, multiline=multiline)
    return Regex(syntax, bytes)


@functools.lru_cache(maxsize=256)
def compile_text_regex(
    pattern: str, dialect: Dialect, *, ignore_case: bool = False, multiline: bool = False
) -> Regex[str]:
    """`compile_regex` for text that was decoded with surrogateescape."""
    return Regex(parse(pattern, dialect, ignore_case=ignore_case, multiline=multiline), str)
