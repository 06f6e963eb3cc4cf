"""Read a patch: unified, git, context or normal diffs, among any other text."""

import codecs
import re
from collections.abc import Callable
from typing import NoReturn

from attrs import define, field

from openlore.base.text import decode
from openlore.commands.compare._changes import split_lines
from openlore.commands.compare._hunks import DELETE, INSERT, KEEP, Hunk

_SPAN = rb"(\d{1,18})(?:,(\d{1,18}))?"
_UNIFIED = re.compile(rb"@@ -%s ?\+%s ?@" % (_SPAN, _SPAN))
_NORMAL = re.compile(rb"%s([acd])%s\s*\Z" % (_SPAN, _SPAN))
_CONTEXT_OLD = re.compile(rb"\*\*\* %s \*" % _SPAN)
_CONTEXT_NEW = re.compile(rb"--- %s -" % _SPAN)
_QUOTED = rb'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"'
_GIT = re.compile(rb"diff --git (%s|.+?(?= \"?b/)|\S+) (.+)" % _QUOTED)
_EPOCH = re.compile(rb"1970-01-01 00:00:00(\.0+)? \+0000|Thu Jan  1 00:00:00 1970")
_STRAY = re.compile(rb"(?!--- |\+\+\+ |--+ ?\r?\n)[-+]")


class PatchError(Exception):
    """The patch cannot be read."""


@define
class FileHeader:
    """What the headers say about the file before or after the change."""

    name: str | None = None
    absent: bool = False


@define
class FilePatch:
    """The headers and hunks that a patch has for one file."""

    old: FileHeader = field(factory=FileHeader)
    new: FileHeader = field(factory=FileHeader)
    index_name: str | None = None
    hunks: list[Hunk] = field(factory=list)
    style: str = "unified"
    git: bool = False
    origin: str = ""  # "renamed" or "copied"
    binary: bool = False
    had_crlf: bool = False
    preamble: list[bytes] = field(factory=list)
    line_number: int = 0


def parse_patch(data: bytes, *, keep_cr: bool = False) -> list[FilePatch]:
    """Parse a whole patch. Raises `PatchError`, so that no part of a damaged one is applied."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            data = data.decode("utf-16").encode()
        except UnicodeError as error:
            raise PatchError(f"the patch is not valid UTF-16: {error}") from None
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data:
        return []
    lines = split_lines(data)
    if not data.endswith(b"\n"):
        lines[-1] += b"\r\n" if lines[0].endswith(b"\r\n") and data[-1:] != b"\r" else b"\n"
    patches = _Reader(lines, keep_cr).patches()
    if not patches:
        hint = ""
        if re.search(rb"(?m)^@@", data):
            hint = " A hunk starts with `@@ -LINE,COUNT +LINE,COUNT @@'."
        raise PatchError("Only garbage was found in the patch input." + hint)
    return patches


def _unquoted(name: bytes) -> str:
    if re.fullmatch(_QUOTED, name):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return decode(name)


def _read_file_header(side: FileHeader, header: bytes) -> None:
    """Read `NAME<tab>TIME`. Where tabs were lost, the name ends before the date."""
    name, tab, time = header.strip().partition(b"\t")
    if not tab and (date := re.search(rb" (\d{4}-\d\d-\d\d |\w{3} \w{3} [ \d]\d \d\d:).*", name)):
        name, time = name[: date.start()], date[0]
    if name == b"/dev/null" or _EPOCH.match(time.strip()):
        side.absent = True
    if name != b"/dev/null":
        side.name = _unquoted(name.rstrip())


class _Reader:
    def __init__(self, lines: list[bytes], keep_cr: bool) -> None:
        self.lines = lines
        self.keep_cr = keep_cr
        self.at = 0
        self.indent = b""
        self.strip_cr = False

    def peek(self, ahead: int = 0) -> bytes:
        """Look at a line without the indent or CR that mail or an editor added; empty at EOF."""
        if self.at + ahead >= len(self.lines):
            return b""
        line = self.lines[self.at + ahead].removeprefix(self.indent)
        return line[:-2] + b"\n" if self.strip_cr and line.endswith(b"\r\n") else line

    def malformed(self, why: str = "") -> NoReturn:
        if not self.peek():
            raise PatchError("unexpected end of file in patch")
        line = decode(self.peek()).rstrip("\n")
        raise PatchError(f"malformed patch at line {self.at + 1}: {line}" + (why and f" ({why})"))

    def patches(self) -> list[FilePatch]:
        patches: list[FilePatch] = []
        patch = FilePatch()
        while self.at < len(self.lines):
            raw = self.lines[self.at]
            self.indent = raw[: len(raw) - len(raw.lstrip(b" \t"))]
            self.strip_cr = raw.endswith(b"\r\n") and not self.keep_cr
            if patch.git and self.peek().startswith(b"diff --git "):
                patches.append(patch)
                patch = FilePatch()
            if read_hunk := self.hunk_reader():
                patch.style, patch.had_crlf = read_hunk.__name__, self.strip_cr
                patch.line_number = self.at + 1
                while self.hunk_reader() == read_hunk:
                    patch.hunks.append(read_hunk())
                    while self.peek().isspace():
                        self.at += 1
                if patches and not (patch.old.name or patch.new.name or patch.index_name):
                    patches[-1].hunks += patch.hunks
                else:
                    patches.append(patch)
                patch = FilePatch()
            else:
                self.header(patch, self.peek().rstrip(b"\r\n"))
                patch.preamble.append(raw)
                self.at += 1
                patch.line_number = self.at
        return [*patches, patch] if patch.git else patches

    def hunk_reader(self) -> Callable[[], Hunk] | None:
        line = self.peek()
        if line.startswith(b"@@ -"):
            return self.unified
        if line.startswith(b"********") and _CONTEXT_OLD.match(self.peek(1)):
            return self.context
        if _NORMAL.match(line) and self.peek(1)[:1] in (b"<", b">"):
            return self.normal
        return None

    def header(self, patch: FilePatch, line: bytes) -> None:
        if names := _GIT.match(line):
            patch.git = True
            patch.old, patch.new = FileHeader(_unquoted(names[1])), FileHeader(_unquoted(names[2]))
        elif line.startswith(b"+++ "):
            _read_file_header(patch.new, line[4:])
        elif line.startswith(b"--- "):
            after_stars = patch.preamble and patch.preamble[-1].lstrip().startswith(b"*** ")
            _read_file_header(patch.new if after_stars else patch.old, line[4:])
        elif line.startswith(b"*** "):
            _read_file_header(patch.old, line[4:])
        elif line.startswith(b"Index:"):
            patch.index_name = _unquoted(line[6:].strip())
        elif patch.git:
            patch.old.absent |= line.startswith(b"new file mode ")
            patch.new.absent |= line.startswith(b"deleted file mode ")
            patch.binary |= line.startswith((b"GIT binary patch", b"Binary files "))
            if line.startswith((b"rename from ", b"copy from ")):
                patch.origin = "renamed" if line.startswith(b"rename") else "copied"

    def content(self, mark_width: int) -> bytes:
        """Take a line of a hunk, and the note that it has no newline if one follows."""
        text = self.peek()[mark_width:] or b"\n"
        self.at += 1
        if self.peek().startswith(b"\\"):
            self.at += 1
            return text[:-1]
        return text

    def unified(self) -> Hunk:
        header = _UNIFIED.match(self.peek()) or self.malformed()
        old, old_count, new, new_count = (int(number or 1) for number in header.groups())
        starts = max(old - bool(old_count), 0), max(new - bool(new_count), 0)
        self.at += 1
        lines = []
        while old_count or new_count:
            line = self.peek()
            # Editors trim the space of an empty line of context, and empty lines at the end.
            trimmed = line[:1] in (b"\n", b"\t") or (not line and old_count == new_count <= 3)
            mark = KEEP if trimmed else line[:1]
            old_count -= mark != INSERT
            new_count -= mark != DELETE
            if mark not in (KEEP, DELETE, INSERT) or min(old_count, new_count) < 0:
                self.malformed("the hunk does not have the lines that its @@ line counts")
            lines.append((mark, self.content(0 if trimmed else 1)))
        if _STRAY.match(self.peek()):
            self.malformed("the hunk has more lines than its @@ line counts")
        return self.checked(Hunk(*starts, tuple(lines)))

    def checked(self, hunk: Hunk) -> Hunk:
        if all(mark == KEEP for mark, _ in hunk.lines):
            raise PatchError(f"malformed patch at line {self.at}: the hunk changes nothing")
        return hunk

    def marked(self, marks: bytes, count: int) -> list[tuple[bytes, bytes]]:
        """Read `count` lines of a context or normal diff, each starting with a mark and a space."""
        lines = []
        for _ in range(count):
            line = self.peek()
            mark = KEEP if line == b"\n" else line[:1]
            if not line or mark not in marks or line[1:2] not in b" \t\n":
                self.malformed()
            lines.append((mark, self.content(2)))
        return lines

    def normal(self) -> Hunk:
        header = _NORMAL.match(self.peek()) or self.malformed()
        self.at += 1
        letter, old, new = header[3], int(header[1]), int(header[4])
        deleted = self.marked(b"<", 0 if letter == b"a" else int(header[2] or old) - old + 1)
        if letter == b"c":
            if not self.peek().startswith(b"---"):
                self.malformed()
            self.at += 1
        inserted = self.marked(b">", 0 if letter == b"d" else int(header[5] or new) - new + 1)
        lines = [(DELETE, text) for _, text in deleted] + [(INSERT, text) for _, text in inserted]
        starts = max(old - bool(deleted), 0), max(new - bool(inserted), 0)
        return self.checked(Hunk(*starts, tuple(lines)))

    def context(self) -> Hunk:
        self.at += 1
        old_first, old = self.context_side(_CONTEXT_OLD, b" -!")
        new_first, new = self.context_side(_CONTEXT_NEW, b" +!", any(m == b"!" for m, _ in old))
        # A side with no changes of its own is left out.
        old = old or [line for line in new if line[0] == KEEP]
        new = new or [line for line in old if line[0] == KEEP]
        starts = max(old_first - bool(old), 0), max(new_first - bool(new), 0)
        lines = []
        while old or new:
            if old and old[-1][0] == KEEP and new and new[-1][0] == KEEP:
                lines.append(old.pop())
                new.pop()
            elif new and new[-1][0] != KEEP:
                lines.append((INSERT, new.pop()[1]))
            elif old and old[-1][0] != KEEP:
                lines.append((DELETE, old.pop()[1]))
            else:
                raise PatchError(f"the two sides of the hunk before line {self.at + 1} disagree")
        return self.checked(Hunk(*starts, tuple(reversed(lines))))

    def context_side(
        self, title: re.Pattern[bytes], marks: bytes, required: bool = False
    ) -> tuple[int, list[tuple[bytes, bytes]]]:
        header = title.match(self.peek()) or self.malformed()
        self.at += 1
        first, line = int(header[1]), self.peek()
        count = int(header[2] or first) - first + 1
        present = line and line[:1] in marks and line[1:2] in (b" ", b"\t", b"\n")
        blank = line == b"\n" and count > 1 and self.peek(1)[:1] in (b"\n", *map(_byte, marks))
        return first, self.marked(marks, count) if required or present or blank else []


def _byte(value: int) -> bytes:
    return bytes([value])
