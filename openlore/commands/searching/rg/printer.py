"""ripgrep's output for people."""

from __future__ import annotations

from collections.abc import Iterator

import regex

from openlore.base.text import decode, encode
from openlore.commands.context import Context
from openlore.commands.searching._common import Output
from openlore.commands.searching.rg.colors import Colors
from openlore.commands.searching.rg.options import Flags, OptionError
from openlore.commands.searching.rg.patterns import SpanningMatcher, expand
from openlore.commands.searching.rg.results import Passage, Subject, passages
from openlore.patterns.engines import Span
from openlore.search.found import FileBatch
from openlore.search.matching import LineMatcher
from openlore.search.selection import Line, Selection

_GRAPHEME = regex.compile(r"\X")


class Style:
    """The flags that shape output, resolved."""

    def __init__(self, context: Context, flags: Flags, only_stdin: bool, many_files: bool) -> None:
        terminal, environment = context.stdout.is_terminal, context.environment
        pretty, self.per_match = "pretty" in flags, "vimgrep" in flags
        when = flags.choice("color", "auto", "never", "always", "ansi")
        by_default = (terminal or pretty) and not self.per_match
        shows_color = environment.get("TERM", "dumb") != "dumb" and "NO_COLOR" not in environment
        colored = by_default and shows_color if when == "auto" else when != "never"
        self.colors = Colors(flags.texts("colors"), colored)
        named = flags.last("with-filename", "no-filename")
        self.with_names = named == "with-filename" if named else many_files or self.per_match
        heading = flags.last("heading", "no-heading")
        self.heading = (heading == "heading" if heading else by_default) and not self.per_match
        column = flags.last("column", "no-column")
        self.column = column == "column" if column else self.per_match
        implied = pretty or self.per_match or self.column or (terminal and not only_stdin)
        numbered = flags.last("line-number", "no-line-number")
        self.numbers = numbered == "line-number" if numbered else implied
        self.offsets = "byte-offset" in flags
        self.only_matching = "only-matching" in flags
        self.trim = "trim" in flags
        self.widest = flags.number("max-columns", 0)
        self.preview = "max-columns-preview" in flags
        replacement = flags.text("replace")
        self.replacement = None if replacement is None else encode(replacement)
        self.null = "null" in flags
        self.newline = b"\0" if "null-data" in flags else b"\r\n" if "crlf" in flags else b"\n"
        self.marks = (
            encode(flags.separator("field-context-separator", "-")),
            encode(flags.separator("field-match-separator", ":")),
        )
        self.separator: bytes | None = encode(flags.separator("context-separator", "--"))
        if flags.last("context-separator", "no-context-separator") == "no-context-separator":
            self.separator = None
        self.slash = flags.separator("path-separator", "/") or "/"
        if len(encode(self.slash)) > 1:
            raise OptionError(f"A path separator must be exactly one byte, but got '{self.slash}'.")
        self.locates_matches = (
            colored
            or self.column
            or self.per_match
            or self.only_matching
            or replacement is not None
            or "stats" in flags
        )

    def path(self, name: str) -> bytes:
        return self.colors.paint("path", encode(name.replace("/", self.slash)))

    def paths(self, names: list[str], suffix: bytes | None = None) -> bytes:
        """Each name with `suffix`, or else on a line of its own."""
        if suffix is None:
            suffix = b"\0" if self.null else self.newline
        if self.colors.enabled or self.slash != "/" or not names:
            return b"".join([self.path(name) + suffix for name in names])
        return encode(decode(suffix).join(names)) + suffix


class Printer:
    """Writes the selected lines of each file, with their context and separators."""

    def __init__(
        self, output: Output, style: Style, matcher: LineMatcher, selection: Selection, gaps: bool
    ) -> None:
        self._output = output
        self._style = style
        self._matcher = matcher
        self._invert = selection.invert
        self._separator = style.separator if gaps else None
        self._is_simple = (
            not (style.locates_matches or style.offsets or style.trim or style.widest)
            and style.newline == matcher.terminator
        )
        #: Whether `batch` may be used, and whether `plain_lines` may.
        self.is_flat = self._is_simple and not (style.heading or gaps)
        self.is_plain = self.is_flat and not style.numbers
        self.bytes_printed = 0
        self._subject: Subject | None = None
        self._next_number = 0

    def plain_lines(self, name: str, lines: list[bytes]) -> None:
        head, newline = self._path_field(name, True), self._style.newline
        self._output.write(head + (newline + head).join(lines) + newline)

    def batch(self, prefix: str, batch: FileBatch) -> bool:
        """Whether any line matched."""
        mark = self._style.marks[True] if self._style.numbers else None
        texts = batch.format(self._matcher, lambda n: self._path_field(prefix + n, True), mark)
        return self._output.write_all(texts)

    def lines(self, subject: Subject, lines: list[Line]) -> None:
        parts = [] if subject is self._subject else self._begin(subject, lines[0][0])
        newline = self._style.newline
        gap = None if self._separator is None else self._separator + newline
        if self._is_simple:
            numbers = self._style.numbers
            templates = [self._template(subject.name, selected) for selected in (False, True)]
            for number, _, text, selected in lines:
                if gap and number != self._next_number:
                    parts.append(gap)
                self._next_number = number + 1
                parts.append(templates[selected] % ((number, text) if numbers else text))
        else:
            for passage in passages(lines, subject, self._matcher, self._invert):
                if gap and passage.number != self._next_number:
                    parts.append(gap)
                self._next_number = passage.number + passage.text.count(self._matcher.terminator)
                parts += self._passage(subject.name, passage)
        data = b"".join(parts)
        self.bytes_printed += len(data)
        self._output.write(data)

    def binary_notice(self, subject: Subject, stopped: bool) -> None:
        what = (
            "WARNING: stopped searching binary file after match"
            if stopped
            else "binary file matches"
        )
        name = self._style.path(subject.name) + b": " if self._style.with_names else b""
        where = f'(found "\\0" byte around offset {subject.nul_offset})'
        self._output.write(name + f"{what} {where}\n".encode())

    def _begin(self, subject: Subject, number: int) -> list[bytes]:
        style = self._style
        between = b"" if style.heading else self._separator
        if self._subject is not None and between is not None:
            self._output.write(between + style.newline)
        self._subject, self._next_number = subject, number
        return [style.paths([subject.name])] if style.heading and style.with_names else []

    def _path_field(self, name: str, selected: bool) -> bytes:
        style = self._style
        if style.heading or not style.with_names:
            return b""
        return style.path(name) + (b"\0" if style.null else style.marks[selected])

    def _template(self, name: str, selected: bool) -> bytes:
        style = self._style
        number = b"%d" + style.marks[selected].replace(b"%", b"%%") if style.numbers else b""
        return (
            self._path_field(name, selected).replace(b"%", b"%%") + number + b"%b" + style.newline
        )

    def _head(self, name: str, selected: bool, number: int, column: int, offset: int) -> bytes:
        style = self._style
        head, mark = self._path_field(name, selected), style.marks[selected]
        if style.numbers:
            head += style.colors.paint("line", b"%d" % number) + mark
        if style.column and column:
            head += style.colors.paint("column", b"%d" % column) + mark
        if style.offsets:
            head += style.colors.paint("column", b"%d" % offset) + mark
        return head

    def _passage(self, name: str, passage: Passage) -> Iterator[bytes]:
        style = self._style
        text, spans = self._replaced(passage)
        spanning = isinstance(self._matcher, SpanningMatcher)
        lines = list(_line_spans(text, self._matcher.terminator)) if spanning else [(0, len(text))]
        for number, (start, end) in enumerate(lines, passage.number):
            line = text[start:end]
            touching = [(a, b) for a, b in spans if not spanning or (a < end and b > start)]
            inside = [(max(a - start, 0), min(b, end) - start) for a, b in touching]
            if not spans or not (style.only_matching or style.per_match):
                column = spans[0][0] + 1 if spans else 0
                yield self._head(name, passage.selected, number, column, passage.offset + start)
                yield self._body(line, inside, len(spans), passage.selected)
                continue
            for (first, _), (a, b) in zip(touching, inside, strict=True):
                offset = passage.offset + first
                if not style.only_matching:
                    if first >= start:
                        yield self._head(name, passage.selected, number, a + 1, offset)
                        yield self._body(line, [(a, b)], len(spans), passage.selected)
                elif (shown := self._bare(line[a:b]) if spanning else line[a:b]) or not spanning:
                    yield self._head(name, passage.selected, number, first + 1, offset)
                    yield self._body(shown, [(0, len(shown))], len(spans), passage.selected)

    def _replaced(self, passage: Passage) -> tuple[bytes, list[Span]]:
        template = self._style.replacement
        if template is None:
            matches = passage.matches if self._style.locates_matches else []
            return passage.text, [found.span() for found in matches]
        text, spans, position = bytearray(), [], 0
        for found in passage.matches:
            text += passage.text[position : found.start()]
            start, position = len(text), found.end()
            text += expand(template, found, self._matcher.syntax)
            spans.append((start, len(text)))
        return bytes(text) + passage.text[position:], spans

    def _bare(self, line: bytes) -> bytes:
        if not line.endswith(self._matcher.terminator):
            return line
        return line[:-1].removesuffix(b"\r") if self._style.newline == b"\r\n" else line[:-1]

    def _body(self, line: bytes, spans: list[Span], matches: int, selected: bool) -> bytes:
        style = self._style
        if not style.widest or len(line) <= style.widest:
            if not (style.colors.enabled and spans) and line.endswith(self._matcher.terminator):
                return self._painted(line, [])
            return self._painted(self._bare(line), spans) + style.newline
        if style.preview:
            start = _GRAPHEME.findall(decode(line[: style.widest * 32]))[: style.widest]
            shown = encode("".join(start))
            more = sum(len(shown) <= a < len(line) for a, _ in spans)
            note = f"{more} more match{'es' * (more != 1)}" if spans else "omitted end of long line"
            return (
                self._painted(self._bare(shown), spans) + f" [... {note}]".encode() + style.newline
            )
        if matches and not style.only_matching:
            return b"[Omitted long line with %d matches]%b" % (matches, style.newline)
        return b"[Omitted long %b line]%b" % (
            b"matching" if selected else b"context",
            style.newline,
        )

    def _painted(self, line: bytes, spans: list[Span]) -> bytes:
        parts = []
        position = len(line) - len(line.lstrip(b" \t\v\f\r")) if self._style.trim else 0
        joined: list[Span] = []
        for start, end in spans if self._style.colors.enabled else ():
            touches = joined and joined[-1][1] == start
            joined.append((joined.pop()[0] if touches else start, end))
        for start, end in joined:
            if end > position:
                parts.append(line[position:start])
                parts.append(self._style.colors.paint("match", line[max(start, position) : end]))
                position = end
        return b"".join(parts) + line[position:]


def _line_spans(text: bytes, terminator: bytes) -> Iterator[Span]:
    start = 0
    while start < len(text):
        end = text.find(terminator, start) + 1 or len(text)
        yield start, end
        start = end
