import heapq
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cmp_to_key
from itertools import accumulate, chain, groupby, pairwise
from typing import Any

from attrs import frozen

from openlore.base.text import decode, encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options
from openlore.commands.text import _orderings
from openlore.commands.text._common import (
    ZERO_TERMINATED,
    batched_lines,
    line_end,
    split_lines,
    write_to,
)
from openlore.commands.text._sort_keys import Key, parse_key
from openlore.vfs.errors import describe

_SORT_WORDS = {
    "general-numeric": "g",
    "human-numeric": "h",
    "month": "M",
    "numeric": "n",
    "random": "R",
    "version": "V",
}
_OLD_KEY = re.compile(r"\+([0-9]{1,9})(?:\.([0-9]{1,9}))?([bdfgiMhnRrV]*)")
_SALT_SIZE = 16
_NO_EFFECT = "accepted; sorting is done in memory"
_ORDER_OPTIONS = [
    Option("-b, --ignore-leading-blanks", "ignore leading blanks", "b"),
    Option("-d, --dictionary-order", "consider only blanks, letters and digits", "d"),
    Option("-f, --ignore-case", "fold lower case to upper case", "f"),
    Option("-g, --general-numeric-sort", "compare floating-point numbers, such as 1e3", "g"),
    Option("-h, --human-numeric-sort", "compare sizes, such as 2K and 1G", "h"),
    Option("-i, --ignore-nonprinting", "consider only printable characters", "i"),
    Option("-M, --month-sort", "compare month names", "M"),
    Option("-n, --numeric-sort", "compare decimal numbers", "n"),
    Option("-R, --random-sort", "shuffle, keeping equal keys together", "R"),
    Option("-r, --reverse", "reverse the order", "r"),
    Option("-V, --version-sort", "compare version numbers within text", "V"),
]


@frozen
class _Order:
    keys: Sequence[Key]
    separator: bytes | None
    #: Whether whole lines are compared when all keys are equal.
    last_resort: bool
    reverse: bool
    salt: bytes

    def sort(self, lines: list[bytes], unique: bool) -> list[bytes]:
        """Sort the lines, with one stable pass for each key, the least significant first."""
        if unique and not self.keys:
            lines = list(dict.fromkeys(lines))
        if self.last_resort:
            lines.sort(reverse=self.reverse)
        if not self.keys:
            return lines
        columns = [key.values(lines, self.separator, self.salt) for key in self.keys]
        order = list(range(len(lines)))
        for key, column in zip(reversed(self.keys), reversed(columns), strict=True):
            order.sort(key=column.__getitem__, reverse=key.reverse)
        if unique:
            rows = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
            order = [next(equal) for _, equal in groupby(order, rows.__getitem__)]
        return [lines[index] for index in order]

    def comparison(self, lines: list[bytes]) -> Callable[[int, int], int]:
        """Return a function that compares two of the lines by their indexes."""
        columns: list[tuple[Sequence[Any], bool]] = [
            (key.values(lines, self.separator, self.salt), key.reverse) for key in self.keys
        ]
        if self.last_resort:
            columns.append((lines, self.reverse))

        def compare(first: int, second: int) -> int:
            for column, reverse in columns:
                if column[first] != column[second]:
                    return 1 if (column[first] > column[second]) != reverse else -1
            return 0

        return compare

    def merge(self, files: list[list[bytes]], unique: bool) -> list[bytes]:
        lines = list(chain.from_iterable(files))
        key = cmp_to_key(self.comparison(lines))
        bounds = pairwise(accumulate(map(len, files), initial=0))
        order = heapq.merge(*(range(*bound) for bound in bounds), key=key)
        if unique:
            return [lines[next(equal)] for _, equal in groupby(order, key)]
        return [lines[index] for index in order]


@command(
    "sort",
    "Sort the lines of the files.",
    "[OPTION]... [FILE]...",
    [
        *_ORDER_OPTIONS,
        Option("--sort=WORD", "one of " + ", ".join(_SORT_WORDS)),
        Option("-k, --key=KEY", "sort by this key; may be repeated"),
        Option("-t, --field-separator=SEP", "fields end at SEP, not where blanks begin"),
        Option("-u, --unique", "keep only the first of lines with equal keys"),
        Option("-s, --stable", "leave lines with equal keys in their order"),
        Option("-c, --check[=quiet]", "only check the order, and report the first fault"),
        Option("-C", "as -c, but silently"),
        Option("-m, --merge", "merge files that are already sorted"),
        Option("-o, --output=FILE", "write to FILE, which may be an input"),
        ZERO_TERMINATED,
        Option("--debug", "underline the part of each line that is compared"),
        Option("--files0-from=FILE", "read NUL-terminated file names from FILE"),
        Option("--random-source=FILE", "take the order of -R from the bytes of FILE"),
        Option("-S, --buffer-size=SIZE", _NO_EFFECT),
        Option("-T, --temporary-directory=DIR", _NO_EFFECT),
        Option("--parallel=N", _NO_EFFECT),
        Option("--batch-size=N", _NO_EFFECT),
    ],
    details="KEY is F[.C][LETTERS][,F[.C][LETTERS]]: from field F, character C, to the second\n"
    "position or the end of the line. LETTERS are ordering options, as in -k2,2nr.",
    error_status=2,
)
def sort(context: Context) -> int:
    options = context.options
    old_keys, names = _old_keys_and_names(context)
    order, end, words = _order(context, old_keys), line_end(context), _file_names(context, names)
    if options.has("check", "C"):
        return _check(context, order, words)
    if len(set(options.values("output"))) > 1:
        raise Failure("multiple output files specified")
    files = [split_lines(_read(context, word), end) for word in words]
    if options.has("merge"):
        lines = order.merge(files, options.has("unique"))
    else:
        lines = order.sort(list(chain.from_iterable(files)), options.has("unique"))
    if options.has("debug"):
        context.warn("text ordering performed using ‘C.UTF-8’ sorting rules")
        lines, end = list(_underlined(lines, order)), b"\n"
    write_to(context, options.value("output"), batched_lines(lines, end))
    return 0


def _old_keys_and_names(context: Context) -> tuple[list[str], list[str]]:
    """Separate obsolete key operands, such as `+1n` for `-k2n`, from the file names."""
    keys, names = [], []
    for word in context.operands:
        if "--" not in context.arguments and (match := _OLD_KEY.fullmatch(word)):
            keys.append(f"{int(match[1]) + 1}.{int(match[2] or 0) + 1}{match[3]}")
        else:
            names.append(word)
    return keys, names


def _order(context: Context, old_keys: list[str]) -> _Order:
    options = context.options
    letters = frozenset(option.key for option in _ORDER_OPTIONS if options.has(option.key))
    if options.has("sort"):
        letters |= {_SORT_WORDS[options.choice("sort", list(_SORT_WORDS), "")]}
    keys = [parse_key(text).inheriting(letters) for text in options.values("key") + old_keys]
    if not keys and letters - {"r"}:
        keys = [Key().inheriting(letters)]
    for key in keys:
        key.check()
    last_resort = not (keys and options.has("stable", "unique"))
    salt = _salt(context) if any("R" in key.letters for key in keys) else b""
    return _Order(keys, _separator(options), last_resort, "r" in letters, salt)


def _separator(options: Options) -> bytes | None:
    given = set(options.values("field-separator"))
    if not given:
        return None
    if len(given) > 1:
        raise Failure("incompatible tabs")
    text = given.pop()
    separator = b"\0" if text == "\\0" else encode(text)
    if len(separator) != 1:
        hint = " (a tab is $'\\t')" if text == "\\t" else ""
        raise Failure(f"multi-character tab '{text}'{hint}" if text else "empty tab")
    return separator


def _salt(context: Context) -> bytes:
    source = context.options.value("random-source")
    if source is None:
        return os.urandom(_SALT_SIZE)
    salt = b""
    with context.open(source) as reader:
        while len(salt) < _SALT_SIZE:
            if not (more := reader.read(_SALT_SIZE - len(salt))):
                raise Failure(f"'{source}': end of file")
            salt += more
    return salt


def _file_names(context: Context, given: list[str]) -> list[str]:
    listing = context.options.value("files0-from")
    if listing is None:
        return given or ["-"]
    if given:
        raise Failure("file operands cannot be combined with --files0-from")
    names = [decode(name) for name in split_lines(_read(context, listing), b"\0")]
    if not names:
        raise Failure(f"no input from '{listing}'")
    return names


def _read(context: Context, word: str) -> bytes:
    try:
        return context.read(word)
    except OSError as error:
        problem = "read failed" if isinstance(error, IsADirectoryError) else "cannot read"
        raise Failure(f"{problem}: {word}: {describe(error)}") from None


def _check(context: Context, order: _Order, words: list[str]) -> int:
    options = context.options
    if len(words) > 1:
        raise Failure(f"extra operand '{words[1]}' not allowed with -c")
    if options.has("output"):
        raise Failure("options '-co' are incompatible")
    mode = options.choice("check", ["diagnose-first", "quiet", "silent"], "diagnose-first")
    lines = split_lines(_read(context, words[0]), line_end(context))
    compare = order.comparison(lines)
    allowed = -1 if options.has("unique") else 0
    for index in range(1, len(lines)):
        if compare(index - 1, index) > allowed:
            if mode == "diagnose-first" and not options.has("C"):
                context.warn(f"{words[0]}:{index + 1}: disorder: {decode(lines[index])}")
            return 1
    return 0


def _underlined(lines: list[bytes], order: _Order) -> Iterator[bytes]:
    patterns = [(key, key.spans(order.separator)) for key in order.keys]
    for line in lines:
        yield line.replace(b"\t", b">")
        spans = [
            _compared_span(key, line, match.end(), match.end(1))
            for key, pattern in patterns
            if (match := pattern.match(line))
        ]
        if order.last_resort:
            spans.append((0, len(line)))
        for start, stop in spans:
            marks = b"_" * len(decode(line[start:stop]))
            yield b" " * len(decode(line[:start])) + (marks or b"^ no match for key")


def _compared_span(key: Key, line: bytes, start: int, stop: int) -> tuple[int, int]:
    """Return the span that --debug underlines. Numbers and months use only a key's start."""
    if not key.letters & set("nghM"):
        return start, stop
    text = line[start:stop].lstrip(b" \t\n")
    start = max(start, stop - len(text))
    if "M" in key.letters:
        return start, start + 3 * (text[:3].upper() in _orderings.MONTHS)
    pattern = _orderings.HUMAN_NUMBER if "h" in key.letters else _orderings.NUMBER
    if "g" in key.letters:
        pattern = _orderings.FLOAT
    match = pattern.match(text)
    return start, start + (match.end() if match and not text[:1].isalpha() else 0)
