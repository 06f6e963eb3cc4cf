"""Print changes in diff's line-by-line formats: normal, unified, context, ed and RCS."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from attrs import field, frozen

from openlore.commands.compare._changes import Change

NO_NEWLINE = b"\n\\ No newline at end of file\n"
DEFAULT_PALETTE = {"hd": b"1", "ad": b"32", "de": b"31", "ln": b"36", "rs": b"0"}


@frozen
class Style:
    """The options that control how changes are printed."""

    context: int = 3
    tab_size: int = 8
    expand_tabs: bool = False
    initial_tab: bool = False
    suppress_blank_empty: bool = False
    # Picks the lines that may be quoted above a hunk, as the name of its section.
    is_heading: Callable[[bytes], object] | None = None
    # Terminal attributes for each part of the output; empty for no colour.
    palette: Mapping[str, bytes] = field(factory=dict)

    def paint(self, part: str, text: bytes) -> bytes:
        if part not in self.palette:
            return text
        return b"\033[%sm%s\033[%sm" % (self.palette[part], text, self.palette["rs"])

    def line(self, mark: bytes, line: bytes, part: str = "", gap: bytes = b" ") -> bytes:
        """Format a file's line after its change mark. Unified diffs pass an empty `gap`."""
        if self.suppress_blank_empty and line == b"\n":
            prefix = mark.strip()
        elif self.initial_tab:
            prefix = (mark if gap else mark.strip()) + b"\t"
        else:
            prefix = mark + gap
        text = line.removesuffix(b"\n")
        ending = b"\n" if len(text) < len(line) else NO_NEWLINE
        return self.paint(part, prefix + self.expanded(text)) + ending

    def expanded(self, text: bytes) -> bytes:
        return text.expandtabs(self.tab_size) if self.expand_tabs else text


@frozen
class Comparison:
    """The lines of two files, and the changes between them."""

    old: Sequence[bytes]
    new: Sequence[bytes]
    changes: Sequence[Change]

    @property
    def significant(self) -> list[Change]:
        return [change for change in self.changes if not change.ignorable]

    def deleted(self, change: Change) -> Sequence[bytes]:
        return self.old[change.old_start : change.old_end]

    def inserted(self, change: Change) -> Sequence[bytes]:
        return self.new[change.new_start : change.new_end]


def _span(start: int, end: int) -> bytes:
    """Lines `start:end` as FIRST,LAST; an empty span is named by the line before it."""
    return b"%d,%d" % (start + 1, end) if end > start + 1 else b"%d" % end


def _counted_span(start: int, end: int) -> bytes:
    if end == start + 1:
        return b"%d" % end
    return b"%d,%d" % (start + (end > start), end - start)


def _letter(change: Change) -> bytes:
    return b"a" if not change.deletes else b"c" if change.inserts else b"d"


def normal(texts: Comparison, style: Style) -> Iterator[bytes]:
    for change in texts.significant:
        old, new = _span(change.old_start, change.old_end), _span(change.new_start, change.new_end)
        yield style.paint("ln", old + _letter(change) + new) + b"\n"
        yield from (style.line(b"<", line, "de") for line in texts.deleted(change))
        if change.deletes and change.inserts:
            yield b"---\n"
        yield from (style.line(b">", line, "ad") for line in texts.inserted(change))


def ed(texts: Comparison, style: Style) -> Iterator[bytes]:
    for change in reversed(texts.significant):
        yield _span(change.old_start, change.old_end) + _letter(change) + b"\n"
        inserting = change.inserts
        for line in texts.inserted(change):
            if not inserting:
                yield b"a\n"
            text = line.removesuffix(b"\n")
            # A lone dot would end the insertion, so it is doubled and then repaired.
            inserting = text != b"."
            yield style.expanded(text) + b"\n" if inserting else b"..\n.\ns/.//\n"
        if inserting:
            yield b".\n"


def rcs(texts: Comparison, style: Style) -> Iterator[bytes]:
    for change in texts.significant:
        if change.deletes:
            yield b"d%d %d\n" % (change.old_start + 1, change.old_end - change.old_start)
        if change.inserts:
            yield b"a%d %d\n" % (change.old_end, change.new_end - change.new_start)
            yield from map(style.expanded, texts.inserted(change))


@frozen
class _Hunk:
    """Changes that are shown together, the lines that they cover with context, and a heading."""

    changes: list[Change]
    extent: Change
    heading: bytes


def _group_changes(changes: Sequence[Change], context: int) -> list[list[Change]]:
    groups: list[list[Change]] = []
    for change in changes:
        reach = context if change.ignorable else 2 * context + 1
        if groups and change.old_start - groups[-1][-1].old_end < reach:
            groups[-1].append(change)
        else:
            groups.append([change])
    return [group for group in groups if not all(change.ignorable for change in group)]


def _hunks(texts: Comparison, style: Style) -> Iterator[_Hunk]:
    heading, searched = b"", 0
    for group in _group_changes(texts.changes, style.context):
        first, last = group[0], group[-1]
        extent = Change(
            max(first.old_start - style.context, 0),
            min(last.old_end + style.context, len(texts.old)),
            max(first.new_start - style.context, 0),
            min(last.new_end + style.context, len(texts.new)),
        )
        if style.is_heading:
            above = (line.rstrip(b"\n") for line in texts.old[searched : extent.old_start][::-1])
            if (found := next(filter(style.is_heading, above), None)) is not None:
                heading = b" " + found.lstrip()[:40].rstrip()
            searched = extent.old_start
        yield _Hunk(group, extent, heading)


def unified(texts: Comparison, style: Style) -> Iterator[bytes]:
    def marked(mark: bytes, lines: Sequence[bytes], part: str = "") -> bytes:
        return b"".join([style.line(mark, line, part, gap=b"") for line in lines])

    for hunk in _hunks(texts, style):
        extent = hunk.extent
        old = _counted_span(extent.old_start, extent.old_end)
        new = _counted_span(extent.new_start, extent.new_end)
        yield style.paint("ln", b"@@ -%s +%s @@" % (old, new)) + hunk.heading + b"\n"
        at = extent.old_start
        for change in hunk.changes:
            yield marked(b" ", texts.old[at : change.old_start])
            yield marked(b"-", texts.deleted(change), "de")
            yield marked(b"+", texts.inserted(change), "ad")
            at = change.old_end
        yield marked(b" ", texts.old[at : extent.old_end])


def context(texts: Comparison, style: Style) -> Iterator[bytes]:
    for hunk in _hunks(texts, style):
        extent = hunk.extent
        old_marks: dict[int, bytes] = {}
        new_marks: dict[int, bytes] = {}
        for change in hunk.changes:
            deleted, inserted = (b"!", b"!") if change.deletes and change.inserts else (b"-", b"+")
            old_marks |= dict.fromkeys(range(change.old_start, change.old_end), deleted)
            new_marks |= dict.fromkeys(range(change.new_start, change.new_end), inserted)
        yield b"***************" + hunk.heading + b"\n"
        for title, lines, marks, start, end, part in (
            (b"*** %s ****", texts.old, old_marks, extent.old_start, extent.old_end, "de"),
            (b"--- %s ----", texts.new, new_marks, extent.new_start, extent.new_end, "ad"),
        ):
            yield style.paint("ln", title % _span(start, end)) + b"\n"
            if marks:
                yield from (
                    style.line(marks.get(i, b" "), lines[i], part) for i in range(start, end)
                )


BY_NAME = {each.__name__: each for each in (normal, ed, rcs, unified, context)}

_C_ESCAPES = dict(zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True))


def quoted_name(name: bytes) -> bytes:
    """A file name as a header spells it: a C string if patch could misread it."""

    def escaped(found: re.Match[bytes]) -> bytes:
        byte = found[0][0]
        return b"\\%c" % _C_ESCAPES[byte] if byte in _C_ESCAPES else b"\\%03o" % byte

    text = re.sub(rb'[^ -\x7f]|["\\]', escaped, name)
    return b'"%s"' % text if text != name or b" " in name else name
