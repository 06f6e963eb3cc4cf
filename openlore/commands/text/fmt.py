import re
from collections.abc import Iterable, Iterator

from attrs import frozen

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options
from openlore.commands.text._common import bare_lines, batched_lines
from openlore.commands.text._line_breaking import Word, fill, has_full_stop

_WORD = re.compile(rb"(.\S*)([ \t]*)", re.DOTALL)
_WIDEST = 2500
_TAGGED_INDENT = 3


@frozen
class _Line:
    #: The columns at which the prefix and the text start.
    prefix_indent: int
    indent: int
    text: bytes
    #: Whether it is part of a paragraph, and not blank or without the prefix.
    fills: bool


@command(
    "fmt",
    "Refill the paragraphs of the files.",
    "[OPTION]... [FILE]...",
    [
        Option("-w, --width=N", "the widest line (default 75)"),
        Option("-NUM", "the same as -w NUM", "width"),
        Option("-g, --goal=N", "the width to aim at (default 93% of the widest)"),
        Option("-s, --split-only", "split long lines, but do not join short ones"),
        Option("-u, --uniform-spacing", "one space between words, two after sentences"),
        Option("-c, --crown-margin", "keep the indentation of the first two lines"),
        Option("-t, --tagged-paragraph", "the first line is indented unlike the second"),
        Option("-p, --prefix=TEXT", "refill only lines that start with TEXT, and keep it"),
    ],
)
def fmt(context: Context) -> None:
    options = context.options
    goal = options.integer("goal", 65)
    width = options.integer("width", goal + 10)
    if width > _WIDEST or (options.has("goal") and goal > options.integer("width", 75)):
        raise Failure(f"invalid width: '{max(width, goal)}': out of range")
    if not options.has("goal"):
        goal = width * 187 // 200
    for _, reader in context.inputs():
        for piece in batched_lines(_Formatter(options, goal, width).format(bare_lines(reader))):
            context.write(piece)


class _Formatter:
    def __init__(self, options: Options, goal: int, width: int) -> None:
        self._goal, self._width = goal, width
        self._uniform = options.has("uniform-spacing")
        self._split = options.has("split-only")
        self._crown = options.has("crown-margin") and not self._split
        self._tagged = options.has("tagged-paragraph") and not (self._split or self._crown)
        given = encode(options.value("prefix", ""))
        self._prefix = given.strip(b" ")
        self._prefix_length = len(given.lstrip(b" "))
        self._least_prefix_indent = len(given) - self._prefix_length
        #: Once the input has had a tab, the output uses tabs too.
        self._tabs = False
        self._indent = 0

    def format(self, texts: Iterable[bytes]) -> Iterator[bytes]:
        lines = map(self._parse, texts)
        line = next(lines, None)
        while line:
            if not line.fills:
                yield self._copied(line)
                line = next(lines, None)
                continue
            first, words = line, self._words(line)
            line = next(lines, None)
            self._choose_indent(first, line if line and _continues(first, line) else None)
            while line and self._joins(first, line):
                words += self._words(line)
                line = next(lines, None)
            yield from self._filled(first, words)

    def _parse(self, raw: bytes) -> _Line:
        text, prefix_indent = self._skip_blanks(raw, 0)
        indent = prefix_indent
        if not self._prefix:
            prefix_indent = min(self._least_prefix_indent, indent)
        elif text.startswith(self._prefix):
            text, indent = self._skip_blanks(text[len(self._prefix) :], indent + len(self._prefix))
        else:
            shared = max(n for n in range(len(self._prefix)) if text.startswith(self._prefix[:n]))
            text, indent = text[shared:], indent + shared
        prefixed = self._least_prefix_indent <= prefix_indent <= indent - self._prefix_length
        return _Line(prefix_indent, indent, text, prefixed and bool(text))

    def _skip_blanks(self, text: bytes, column: int) -> tuple[bytes, int]:
        rest = text.lstrip(b" \t")
        blanks = text[: len(text) - len(rest)]
        if b"\t" not in blanks:
            return rest, column + len(blanks)
        self._tabs = True
        return rest, column - column % 8 + len((b" " * (column % 8) + blanks).expandtabs())

    def _words(self, line: _Line) -> list[Word]:
        words, column = [], line.indent
        found = _WORD.findall(line.text)
        for number, (text, blanks) in enumerate(found, 1):
            end, last = column + len(text), number == len(found)
            _, column = self._skip_blanks(blanks, end)
            final = has_full_stop(text) and (last or column - end > 1)
            words.append(Word(text, 1 + final if last or self._uniform else column - end, final))
        return words

    def _choose_indent(self, first: _Line, second: _Line | None) -> None:
        if second and (self._crown or (self._tagged and second.indent != first.indent)):
            self._indent = second.indent
        elif not self._tagged:
            self._indent = first.indent
        elif self._indent == first.indent:
            self._indent = 0 if first.indent else _TAGGED_INDENT

    def _joins(self, first: _Line, line: _Line) -> bool:
        return not self._split and _continues(first, line) and line.indent == self._indent

    def _filled(self, first: _Line, words: list[Word]) -> Iterator[bytes]:
        column = first.indent
        for row in fill(words, first.indent, self._indent, self._goal, self._width):
            parts = [self._blanks(0, first.prefix_indent), self._prefix]
            reached = first.prefix_indent + len(self._prefix)
            for word in row:
                parts += (self._blanks(reached, column), word.text)
                reached = max(reached, column) + len(word.text)
                column = reached + word.space
            yield b"".join(parts)
            column = self._indent

    def _copied(self, line: _Line) -> bytes:
        if not line.text and line.indent <= line.prefix_indent:
            return b""
        prefix = self._prefix[: line.indent - line.prefix_indent]
        gap = self._blanks(line.prefix_indent + len(prefix), line.indent) if line.text else b""
        return self._blanks(0, line.prefix_indent) + prefix + gap + line.text

    def _blanks(self, start: int, stop: int) -> bytes:
        if self._tabs and start + 1 < stop - stop % 8:
            return b"\t" * (stop // 8 - start // 8) + b" " * (stop % 8)
        return b" " * (stop - start)


def _continues(first: _Line, line: _Line) -> bool:
    return line.fills and line.prefix_indent == first.prefix_indent
