import codecs
import re
from collections.abc import Collection

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._lists import names_in
from openlore.commands.files._quoting import columns, quoted, quoted_if_needed
from openlore.commands.options import Option, UsageError
from openlore.vfs.devices import descriptor_named
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.streams import Reader

_LONGEST = "max-line-length"
_COLUMNS = ("lines", "words", "chars", "bytes", _LONGEST)
_STREAM_WIDTH = 7

# A word is counted where an `x` follows a space. Control characters neither start nor end one.
_SPACES = b" \t\n\v\f\r"
_SHAPES = bytes(ord(" " if byte in _SPACES else "x") for byte in range(256))
_CONTROLS = bytes(byte for byte in (*range(32), 127) if byte not in _SPACES)
_WIDE_SPACES = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u2060\u3000]")
_WIDE_CONTROLS = re.compile("[\x80-\x9f\u2028\u2029]")
_LINE_ENDS = re.compile("[\n\r\f]")
_Decoder = codecs.getincrementaldecoder("utf-8")


@command(
    "wc",
    "Count the lines, words and bytes of each file.",
    "[OPTION]... [FILE]...",
    [
        Option("-c, --bytes", "count bytes"),
        Option("-m, --chars", "count characters"),
        Option("-l, --lines", "count newlines"),
        Option("-L, --max-line-length", "measure the widest line"),
        Option("-w, --words", "count words"),
        Option("--files0-from=FILE", "take the names from FILE, each ended by NUL"),
    ],
)
def wc(context: Context) -> None:
    wanted = [key for key in _COLUMNS if context.options.has(key)] or ["lines", "words", "bytes"]
    words, aligned = _names(context)
    directories: dict[str, VirtualPath] = {}
    inputs = [(word, _find(context, word, directories)) for word in words]
    width = _width(context, inputs) if aligned and len(words) * len(wanted) > 1 else 1
    named = bool(context.operands) or context.options.has("files0-from")
    totals = dict.fromkeys(_COLUMNS, 0)

    def report(counts: dict[str, int], name: str) -> None:
        cells = " ".join([str(counts[key]).rjust(width) for key in wanted])
        context.print(f"{cells} {quoted(name) if chr(10) in name else name}" if named else cells)

    for word, node in inputs:
        try:
            with node.open() if node else context.open(word) as reader:
                counts = _count(reader, wanted, whole_file=node is not None)
        except OSError as error:
            context.error(quoted_if_needed(word), error)
            if isinstance(error, IsADirectoryError):
                report(dict.fromkeys(_COLUMNS, 0), word)
            continue
        report(counts, word)
        for key in wanted:
            value = counts[key]
            totals[key] = max(totals[key], value) if key == _LONGEST else totals[key] + value
    if len(words) > 1:
        report(totals, "total")


def _names(context: Context) -> tuple[list[str], bool]:
    """The files, and whether GNU would know them early enough to align the columns."""
    source = context.options.value("files0-from")
    if source is None:
        return context.operands or ["-"], True
    if context.operands:
        raise UsageError("file operands cannot be combined with --files0-from")
    is_file = context.stdin.size is not None if source == "-" else bool(_find(context, source, {}))
    return names_in(context, source, b"\0"), is_file


def _find(context: Context, word: str, directories: dict[str, VirtualPath]) -> VirtualPath | None:
    """Look up an operand. None for a stream or a missing file, which `Context.open` handles.

    `directories` caches the parents, since thousands of operands may share a few.
    """
    parent, _, name = context.path(word).rpartition("/")
    if word == "-" or name in ("", ".", "..") or "\0" in name:
        return None
    try:
        if parent not in directories:
            directories[parent] = context.view.lookup(parent + "/")
        node = context.view.child(directories[parent], name).follow()
    except OSError:
        return None
    return None if node.kind is Kind.PIPE else node


def _width(context: Context, inputs: list[tuple[str, VirtualPath | None]]) -> int:
    sizes: list[int | None] = []
    for word, node in inputs:
        if node:
            sizes.append(node.stat().size if node.kind is Kind.FILE else None)
        elif (number := 0 if word == "-" else descriptor_named(context.path(word))) is not None:
            sizes.append(context.streams.reader(number).size)
        elif context.view.is_directory(context.path(word)):
            sizes.append(None)
    return max(len(str(sum(filter(None, sizes)))), _STREAM_WIDTH if None in sizes else 1)


def _count(reader: Reader, wanted: Collection[str], whole_file: bool) -> dict[str, int]:
    counts = dict.fromkeys(_COLUMNS, 0)
    if whole_file and wanted == ["bytes"] and reader.size is not None:
        return {**counts, "bytes": reader.size}
    needs_text = "words" in wanted or "chars" in wanted or _LONGEST in wanted
    decoder = _Decoder("ignore") if needs_text else None
    last_shape, column = b" ", 0
    for data in reader.chunks():
        counts["bytes"] += len(data)
        if "lines" in wanted:
            counts["lines"] += data.count(b"\n")
        if decoder is None:
            continue
        text = decoder.decode(data)
        counts["chars"] += len(text)
        if "words" in wanted:
            if not data.isascii():
                data = _WIDE_SPACES.sub(" ", _WIDE_CONTROLS.sub("", text)).encode()
            shapes = last_shape + data.translate(_SHAPES, _CONTROLS)
            counts["words"] += shapes.count(b" x")
            last_shape = shapes[-1:]
        if _LONGEST in wanted:
            first, *others = _LINE_ENDS.split(text)
            widths = [_advance(column, first), *[_advance(0, line) for line in others]]
            counts[_LONGEST], column = max(counts[_LONGEST], *widths), widths[-1]
    return counts


def _advance(column: int, text: str) -> int:
    *before_tabs, last = text.split("\t")
    for piece in before_tabs:
        column = (column + columns(piece)) // 8 * 8 + 8
    return column + columns(last)
