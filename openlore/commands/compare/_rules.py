"""What diff's options mean: which lines count as equal, and how the changes are shown."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from attrs import evolve

from openlore.base.text import encode
from openlore.commands.compare import _formats
from openlore.commands.compare._changes import Change, find_changes, split_lines
from openlore.commands.compare._columns import Columns
from openlore.commands.compare._formats import Comparison, Style
from openlore.commands.compare._templates import GROUP_KINDS, LINE_KINDS, Templates, ifdef_groups
from openlore.commands.context import Context, Failure
from openlore.commands.options import Options, UsageError
from openlore.patterns import Dialect, PatternError, compile_regex

_STYLES = ("normal", "context", "unified", "ed", "rcs", "side-by-side")
_SPACE_OPTIONS = (
    "ignore-all-space",
    "ignore-space-change",
    "ignore-trailing-space",
    "ignore-tab-expansion",
)
_C_FUNCTION = "^[[:alpha:]$_]"


class DiffSettings:
    """Compares two files and formats the changes, according to diff's options."""

    def __init__(self, context: Context) -> None:
        options = self._options = context.options
        self._templates = _templates(options)
        self.format = _format(options, merged=self._templates is not None)
        headings = options.values("show-function-line")
        self.style = Style(
            context=_context_lines(options) if self.has_headers else 0,
            tab_size=_column_count(options, "tabsize", 8),
            expand_tabs=options.has("expand-tabs"),
            initial_tab=options.has("initial-tab"),
            suppress_blank_empty=options.has("suppress-blank-empty"),
            is_heading=_any_of(headings + [_C_FUNCTION] * options.has("show-c-function")),
            palette=_palette(context),
        )
        self._columns = Columns(
            self.style,
            _column_count(options, "width", 130),
            options.has("left-column"),
            options.has("suppress-common-lines"),
        )
        self._horizon = max(options.integer("horizon-lines", 0), self.style.context)
        self._key = _line_key(options, self.style.tab_size)
        self._ignored = _any_of(options.values("ignore-matching-lines"))
        self._ignores_blank = options.has("ignore-blank-lines")

    @property
    def has_headers(self) -> bool:
        return self.format in ("context", "unified")

    @property
    def shows_common_lines(self) -> bool:
        """Whether there is output even for files that are the same."""
        side_by_side = self.format == "side-by-side" and not self._columns.hide_common
        return side_by_side or self._templates is not None

    @property
    def is_exact(self) -> bool:
        """Whether files differ whenever their bytes do."""
        lenient = self._key or self._ignored or self._ignores_blank
        return not (lenient or self._options.has("strip-trailing-cr"))

    def compare(self, old: bytes, new: bytes) -> Comparison:
        if self._options.has("strip-trailing-cr"):
            old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
        if self.format == "ed":
            old, new = (text + b"\n" * (text[-1:] not in b"\n") for text in (old, new))
        before, after = split_lines(old), split_lines(new)
        minimal = self._options.has("minimal")
        changes = find_changes(before, after, key=self._key, horizon=self._horizon, minimal=minimal)
        texts = Comparison(before, after, changes)
        if self._ignored or self._ignores_blank:
            marked = [evolve(each, ignorable=self._is_ignorable(texts, each)) for each in changes]
            return evolve(texts, changes=marked)
        return texts

    def render(self, texts: Comparison) -> Iterator[bytes]:
        if self._templates:
            old, new = (list(map(self.style.expanded, side)) for side in (texts.old, texts.new))
            return self._templates.lines(evolve(texts, old=old, new=new))
        if self.format == "side-by-side":
            return self._columns.lines(texts)
        return _formats.BY_NAME[self.format](texts, self.style)

    def _is_ignorable(self, texts: Comparison, change: Change) -> bool:
        spaces = b" \t\r\v\f" if self._options.has(*_SPACE_OPTIONS[:3]) else b""
        lines = (line.rstrip(b"\n") for line in (*texts.deleted(change), *texts.inserted(change)))
        return all(
            (self._ignores_blank and not line.strip(spaces))
            or (self._ignored and self._ignored(line))
            for line in lines
        )


def _format(options: Options, merged: bool) -> str:
    asked = {given.key for given in options if given.key in _STYLES}
    if len(asked) + merged > 1:
        raise UsageError("conflicting output style options")
    return asked.pop() if asked else "context" if options.has("show-c-function") else "normal"


def _context_lines(options: Options) -> int:
    values = [given.value or "3" for given in options if given.key in ("context", "unified")] or [
        "3"
    ]
    for value in values:
        if not re.fullmatch(r"[0-9]{1,18}", value):
            raise UsageError(f"invalid context length '{value}'")
    return options.integer("NUM", max(map(int, values)))


def _column_count(options: Options, key: str, default: int) -> int:
    if (count := options.integer(key, default, minimum=1)) >= 2**31:
        raise UsageError(f"invalid {key} '{count}'")
    return count


def _any_of(patterns: Sequence[str]) -> Callable[[bytes], bool] | None:
    try:
        regexes = [compile_regex(encode(pattern), Dialect.BASIC) for pattern in patterns]
    except PatternError as error:
        raise Failure(str(error)) from None
    return (lambda line: any(regex.matches(line) for regex in regexes)) if regexes else None


def _line_key(options: Options, tab_size: int) -> Callable[[bytes], bytes] | None:
    steps: list[Callable[[bytes], bytes]] = []
    if options.has("ignore-all-space"):
        steps.append(lambda line: b"".join(line.split()))
    elif options.has("ignore-space-change"):
        steps += [bytes.rstrip, partial(re.compile(rb"\s+").sub, b" ")]
    elif options.has("ignore-trailing-space"):
        steps.append(bytes.rstrip)
    if options.has("ignore-tab-expansion"):
        steps.append(lambda line: line.expandtabs(tab_size))
    if options.has("ignore-case"):
        steps.append(bytes.lower)

    def key(line: bytes) -> bytes:
        for step in steps:
            line = step(line)
        return line

    return key if steps else None


def _palette(context: Context) -> dict[str, bytes]:
    options = context.options
    when = options.choice("color", ("never", "always", "auto"), "auto")
    if not options.has("color") or when == "never":
        return {}
    if when == "auto" and not context.stdout.is_terminal:
        return {}
    entries = (entry.partition("=") for entry in options.value("palette", "").split(":"))
    return _formats.DEFAULT_PALETTE | {part: encode(code) for part, _, code in entries if part}


def _templates(options: Options) -> Templates | None:
    for_lines, for_groups = {}, {}
    for given in options:
        kind, _, rest = given.key.partition("-")
        if given.key == "ifdef":
            for_groups = ifdef_groups(encode(given.values[0]))
        elif given.key == "line-format":
            for_lines = dict.fromkeys(LINE_KINDS, encode(given.values[0]))
        elif kind in GROUP_KINDS and rest in ("line-format", "group-format"):
            (for_lines if rest == "line-format" else for_groups)[kind] = encode(given.values[0])
    return Templates(for_lines, for_groups) if for_lines or for_groups else None
