"""How grep writes lines, counts and names."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from openlore.base.text import encode, is_utf8
from openlore.commands.options import Options
from openlore.commands.searching._common import Output
from openlore.commands.searching.grep.colors import Palette
from openlore.commands.searching.grep.options import Request
from openlore.search.found import FileBatch
from openlore.search.selection import Line

# The digits of the largest offset, which is what a pipe must allow for.
_WIDEST_NUMBER = 19


class Printer:
    """Writes lines, counts and names in the form that the options ask for."""

    def __init__(self, output: Output, request: Request, options: Options) -> None:
        self._output = output
        self._request = request
        self._terminator = request.matcher.terminator
        self._palette = request.palette or Palette({})
        self._numbers = options.has("line-number")
        self._offsets = options.has("byte-offset")
        self._only_matching = options.has("only-matching")
        self._tabs = options.has("initial-tab")
        self._null = options.has("null")
        self._after_name = "\0" if self._null else ":"
        self._separator = request.group_separator
        #: Whether a line is shown as it is, after at most its file's name and its number.
        self.is_simple = not (self._offsets or self._only_matching or self._tabs or request.palette)
        self.has_context = bool(request.before or request.after or self._separator is not None)
        self.shows_positions = self._numbers or self._offsets
        self.with_names = False
        #: Set when a line was held back for not being valid UTF-8.
        self.withheld = False
        self._name = b""
        self._width = 0
        self._next_number = 0
        self._any_group = False

    def begin(self, name: str, size: int | None) -> None:
        self._name = encode(name)
        self._next_number = 0
        self.withheld = False
        if self._tabs:
            self._width = _WIDEST_NUMBER if size is None else len(str(size + self._numbers))

    def names(self, names: list[str]) -> None:
        self._each_name(names, b"\0" if self._null else b"\n")

    def counts(self, names: list[str], count: int) -> None:
        if not self.with_names:
            self._output.write(b"%d\n" % count * len(names))
        else:
            colon = b"\0" if self._null else self._palette.paint("se", b":")
            self._each_name(names, b"%b%d\n" % (colon, count))

    def count_table(self, prefix: str, counts: dict[str, int]) -> None:
        if self._request.palette or not self.with_names:
            for name, count in counts.items():
                self.counts([prefix + name], count)
            return
        colon = self._after_name
        zero = f"{colon}0\n"
        rows = [
            f"{name}{colon}{count}\n" if count else name + zero for name, count in counts.items()
        ]
        self._output.write(encode(prefix.join(["", *rows])))

    def _each_name(self, names: list[str], suffix: bytes) -> None:
        if self._request.palette:
            painted = [self._palette.paint("fn", encode(name)) + suffix for name in names]
            self._output.write(b"".join(painted))
        elif names:
            self._output.write(encode(suffix.decode().join(names)) + suffix)

    def plain_lines(self, name: str, lines: list[bytes]) -> None:
        """The fast way, for valid lines with no positions, when `is_simple`."""
        head = self._plain_head("", name)
        self._output.write(head + (self._terminator + head).join(lines) + self._terminator)

    def batch(self, prefix: str, batch: FileBatch) -> bool:
        """Whether any line matched."""
        mark = b":" if self._numbers else None
        texts = batch.format(self._request.matcher, partial(self._plain_head, prefix), mark)
        return self._output.write_all(texts)

    def _plain_head(self, prefix: str, name: str) -> bytes:
        return encode(f"{prefix}{name}{self._after_name}") if self.with_names else b""

    def lines(self, lines: list[Line], check_encoding: bool) -> None:
        if check_encoding and is_utf8(b"\n".join([line[2] for line in lines])):
            check_encoding = False
        simple = self.is_simple and not check_encoding
        templates = (self._template(b"-"), self._template(b":")) if simple else None
        parts = []
        for number, offset, text, selected in lines:
            if self._separator is not None and number != self._next_number:
                if self._any_group:
                    parts.append(self._palette.paint("se", encode(self._separator)) + b"\n")
                self._any_group = True
            self._next_number = number + 1
            if templates:
                parts.append(templates[selected] % ((number, text) if self._numbers else text))
            else:
                parts += self._decorated(number, offset, text, selected, check_encoding)
        self._output.write(b"".join(parts))

    def _template(self, mark: bytes) -> bytes:
        name = self._name.replace(b"%", b"%%") + (b"\0" if self._null else mark)
        return name * self.with_names + (b"%d" + mark) * self._numbers + b"%b" + self._terminator

    def _decorated(
        self, number: int, offset: int, text: bytes, selected: bool, check_encoding: bool
    ) -> Iterator[bytes]:
        request = self._request
        mark = b":" if selected else b"-"
        role = "ms" if selected else "mc"
        spans = []
        if selected != request.invert and (self._only_matching or request.palette):
            spans = [found.span() for found in request.matcher.regex.finditer(text) if found[0]]
        for start, end in spans if self._only_matching else [(0, len(text))]:
            shown = text[start:end]
            if check_encoding and not is_utf8(shown):
                self.withheld = True
                return
            yield self._head(number, offset + start, mark, bool(shown))
            if self._only_matching:
                yield self._palette.paint(role, shown)
            else:
                yield self._highlighted(text, spans, selected)
            yield self._terminator

    def _head(self, number: int, offset: int, mark: bytes, has_text: bool) -> bytes:
        paint = self._palette.paint
        head, mark = b"", paint("se", mark)
        if self.with_names:
            head = paint("fn", self._name) + (b"\0" if self._null else mark)
        if self._numbers:
            head += paint("ln", b"%*d" % (self._width, number)) + mark
        if self._offsets:
            head += paint("bn", b"%*d" % (self._width, offset)) + mark
        return head + b"\t" if self._tabs and head and has_text else head

    def _highlighted(self, text: bytes, spans: list[tuple[int, int]], selected: bool) -> bytes:
        palette = self._palette
        swapped = self._request.invert and "rv" in palette.codes
        line_role, match_role = "sl" if selected != swapped else "cx", "ms" if selected else "mc"
        parts, position = [], 0
        for start, end in spans if palette.codes.get(match_role) else ():
            parts += [palette.start(line_role), text[position:start]]
            parts.append(palette.paint(match_role, text[start:end]))
            position = end
        rest = text[position:].removesuffix(b"\r")
        parts.append(palette.paint(line_role, rest) if rest else b"")
        return b"".join(parts) + text[position + len(rest) :]
