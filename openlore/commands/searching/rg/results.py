"""What ripgrep's printers are given."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

import attrs

from openlore.commands.searching.rg.patterns import SpanningMatcher
from openlore.patterns import Match
from openlore.patterns.engines import SpanMatch
from openlore.search.matching import LineMatcher
from openlore.search.selection import Line


@attrs.define
class Subject:
    """The file that is being searched."""

    name: str
    #: How much has been read, which tells whether the last line had its terminator.
    size: int = 0
    nul_offset: int | None = None
    #: With `-U`, all of the text.
    text: bytes = b""


@attrs.define
class Totals:
    """The figures of `--stats`, for one file or for all."""

    seconds: float = 0.0
    searches: int = 0
    searches_with_match: int = 0
    bytes_searched: int = 0
    bytes_printed: int = 0
    matched_lines: int = 0
    matches: int = 0

    def add(self, other: Totals) -> None:
        for name, value in attrs.asdict(other).items():
            setattr(self, name, getattr(self, name) + value)


@attrs.frozen
class Passage:
    """A line, or with `-U` a run of selected lines. `text` keeps the file's own terminators."""

    number: int
    offset: int
    text: bytes
    selected: bool
    matches: list[Match[bytes]]


def passages(
    lines: list[Line], subject: Subject, matcher: LineMatcher, invert: bool
) -> Iterator[Passage]:
    if isinstance(matcher, SpanningMatcher) and not invert:
        yield from _spanning_passages(lines, subject, matcher)
        return
    for number, offset, text, selected in lines:
        matches = list(matcher.regex.finditer(text)) if selected != invert else []
        whole = (text + matcher.terminator)[: subject.size - offset]
        yield Passage(number, offset, whole, selected, matches)


def _spanning_passages(
    lines: list[Line], subject: Subject, matcher: SpanningMatcher
) -> Iterator[Passage]:
    pending = list(matcher.matches(subject.text))[::-1]
    groups = range(matcher.syntax.groups + 1)
    # Selected lines in a row keep the same distance between their place here and in the file.
    runs = groupby(
        enumerate(lines), lambda item: (item[1][0] - item[0], item[1][3] or -item[0] - 1)
    )
    for _, run in runs:
        members = [line for _, line in run]
        number, start, _, selected = members[0]
        end = members[-1][1] + len(members[-1][2]) + 1
        text = subject.text[start : min(end, subject.size)]
        matches: list[Match[bytes]] = []
        while pending and pending[-1].start() < end:
            spans = map(pending.pop().span, groups)
            matches.append(SpanMatch(text, [(a - start, b - start) for a, b in spans]))
        yield Passage(number, start, text, selected, matches if selected else [])
