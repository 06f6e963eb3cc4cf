"""grep's command line, and what it asks for."""

from __future__ import annotations

import enum
import functools
import re

import attrs

from openlore.commands.context import Context, Failure
from openlore.commands.options import Option, Options, UsageError
from openlore.commands.searching._common import read_patterns
from openlore.commands.searching.grep.colors import Palette, palette_for
from openlore.commands.searching.grep.scope import GlobScope
from openlore.patterns import Dialect, PatternError, charsets, compose
from openlore.patterns.dialects import parse
from openlore.patterns.tree import Anchor
from openlore.search.matching import LineMatcher
from openlore.search.selection import UNLIMITED
from openlore.vfs.errors import describe

OPTIONS = [
    Option("-E, --extended-regexp", "patterns are extended regular expressions"),
    Option("-F, --fixed-strings, --fixed-regexp", "patterns are plain strings"),
    Option("-G, --basic-regexp", "patterns are basic regular expressions (the default)"),
    Option("-P, --perl-regexp", "the pattern is a Perl regular expression"),
    Option("-e, --regexp=PATTERNS", "search for PATTERNS; may be repeated"),
    Option("-f, --file=FILE", "read patterns from FILE, one to a line"),
    Option("-i, -y, --ignore-case", "let upper and lower case match each other"),
    Option("--no-ignore-case", "undo -i"),
    Option("-w, --word-regexp", "match whole words only"),
    Option("-x, --line-regexp", "match whole lines only"),
    Option("-v, --invert-match", "select the lines that do not match"),
    Option("-z, --null-data", "lines end with NUL, not newline"),
    Option("-c, --count", "print how many lines each file has selected"),
    Option("-l, --files-with-matches", "print the names of files with a selected line"),
    Option("-L, --files-without-match", "print the names of files with none"),
    Option("-o, --only-matching", "print each match on a line of its own"),
    Option("-q, --quiet, --silent", "print nothing, and stop at the first selected line"),
    Option("-s, --no-messages", "say nothing of missing or unreadable files"),
    Option("-m, --max-count=NUM", "leave a file after NUM selected lines"),
    Option("-n, --line-number", "start each line with its number"),
    Option("-b, --byte-offset", "start each line with its offset in bytes"),
    Option("-H, --with-filename", "start each line with the file's name"),
    Option("-h, --no-filename", "never start a line with the file's name"),
    Option("--label=LABEL", "call standard input LABEL"),
    Option("-T, --initial-tab", "align the text on a tab stop"),
    Option("-Z, --null", "end file names with NUL"),
    Option("-A, --after-context=NUM", "also print NUM lines after each selected line"),
    Option("-B, --before-context=NUM", "also print NUM lines before it"),
    Option("-C, --context=NUM", "also print NUM lines on both sides"),
    Option("-NUM", "the same as -C NUM", key="context"),
    Option("--group-separator=SEP", "print SEP between groups of lines, in place of --"),
    Option("--no-group-separator", "print nothing between groups"),
    Option("--color[=WHEN], --colour[=WHEN]", "highlight: always, never or auto"),
    Option("-r, --recursive", "search directories, skipping the links inside them"),
    Option("-R, --dereference-recursive", "search directories, following links"),
    Option("-d, --directories=ACTION", "read, recurse or skip a directory"),
    Option("-D, --devices=ACTION", "read or skip a device or pipe"),
    Option("--include=GLOB", "search only files whose name matches GLOB"),
    Option("--exclude=GLOB", "skip files whose name matches GLOB"),
    Option("--exclude-from=FILE", "skip files that match a glob in FILE"),
    Option("--exclude-dir=GLOB", "skip directories whose name matches GLOB"),
    Option("--binary-files=TYPE", "treat binary files as binary, text or without-match"),
    Option("-a, --text", "the same as --binary-files=text"),
    Option("-I", "the same as --binary-files=without-match"),
    Option("--line-buffered", "write each result at once"),
    Option("-U, --binary", "no effect, as on any POSIX system"),
    Option("-u, --unix-byte-offsets", "no effect, as on any POSIX system"),
    Option("-V", "show the version", key="version"),
]

_DIALECTS = {
    "extended-regexp": Dialect.EXTENDED,
    "fixed-strings": Dialect.FIXED,
    "basic-regexp": Dialect.BASIC,
    "perl-regexp": Dialect.PERL,
}
_IMPLIED_DIALECTS = {"egrep": Dialect.EXTENDED, "fgrep": Dialect.FIXED}
_INTEGER = re.compile(r"\s*[+-]?[0-9]{1,100}")


class Mode(enum.Enum):
    """The values are the keys of the options."""

    LINES = None
    COUNT = "count"
    WITH_MATCHES = "files-with-matches"
    WITHOUT_MATCH = "files-without-match"
    QUIET = "quiet"


@attrs.frozen
class Request:
    """What a command line of grep asks for."""

    matcher: LineMatcher
    words: list[str]
    scope: GlobScope
    mode: Mode
    invert: bool
    limit: int
    #: No line can be selected, which GNU grep sees without opening a file.
    selects_nothing: bool
    before: int
    after: int
    #: None if groups of lines are not set apart.
    group_separator: str | None
    binary_files: str
    directories: str
    palette: Palette | None


def read_request(context: Context) -> Request:
    options, words = context.options, list(context.operands)
    patterns = _patterns(context, words)
    invert = options.has("invert-match")
    extent = "line" if options.has("line-regexp") else "word" if options.has("word-regexp") else ""
    ignore_case = options.last_of("ignore-case", "no-ignore-case") == "ignore-case"
    terminator = b"\0" if options.has("null-data") else b"\n"
    try:
        matcher = _matcher(patterns, _dialect(context), ignore_case, extent, terminator)
    except PatternError as error:
        raise Failure(str(error)) from None
    for warning in matcher.syntax.warnings:
        context.warn(f"warning: {warning}")
    both = _context_length(options, "context", None)
    before = _context_length(options, "before-context", both)
    after = _context_length(options, "after-context", both)
    separated = options.last_of("group-separator", "no-group-separator") != "no-group-separator"
    separated = separated and (before, after) != (None, None)
    limit = _limit(options)
    return Request(
        matcher=matcher,
        words=words,
        scope=GlobScope(context),
        mode=_mode(options),
        invert=invert,
        limit=limit,
        selects_nothing=not limit or (patterns == ("",) and not extent if invert else not patterns),
        before=before or 0,
        after=after or 0,
        group_separator=options.value("group-separator", "--") if separated else None,
        binary_files=_binary_files(options),
        directories=_directories(options),
        palette=palette_for(context),
    )


def _patterns(context: Context, words: list[str]) -> tuple[str, ...]:
    patterns: list[str] = []
    if not context.options.has("regexp", "file"):
        if not words:
            raise UsageError("no pattern given; usage: grep [OPTION]... PATTERNS [FILE]...")
        patterns = words.pop(0).split("\n")
    for given in context.options:
        if given.key == "regexp":
            patterns += given.values[0].split("\n")
        elif given.key == "file":
            try:
                patterns += read_patterns(context, given.values[0])
            except OSError as error:
                raise Failure(f"{given.value}: {describe(error)}") from None
    return tuple(dict.fromkeys(patterns))


def _dialect(context: Context) -> Dialect:
    chosen = {_DIALECTS[given.key] for given in context.options if given.key in _DIALECTS}
    if implied := _IMPLIED_DIALECTS.get(context.name.rpartition("/")[2]):
        chosen.add(implied)
    if len(chosen) > 1:
        raise Failure("conflicting matchers specified")
    return chosen.pop() if chosen else Dialect.BASIC


@functools.lru_cache(maxsize=32)
def _matcher(
    patterns: tuple[str, ...], dialect: Dialect, ignore_case: bool, extent: str, terminator: bytes
) -> LineMatcher:
    is_perl = dialect is Dialect.PERL
    if is_perl and len(patterns) > 1:
        raise PatternError("the -P option only supports a single pattern")
    # Within one line both meanings of `$` agree, and that of a line is the simpler to match.
    multiline = is_perl and terminator == b"\n"
    syntax = compose.either(
        [
            parse(pattern, dialect, ignore_case=ignore_case, multiline=multiline, lenient=True)
            for pattern in patterns
        ]
    )
    if extent == "line":
        syntax = compose.whole_line(syntax, Anchor.TEXT_START, Anchor.TEXT_END)
    elif extent == "word":
        word = charsets.ASCII_CLASSES["word"] if is_perl else charsets.LOCALE_WORD
        syntax = compose.whole_word(syntax, word)
    matcher = LineMatcher(syntax, terminator)
    if is_perl:
        matcher.regex.matches(b"")  # Some mistakes show only when an engine is built.
    return matcher


def _mode(options: Options) -> Mode:
    if options.has("quiet"):
        return Mode.QUIET
    listing = options.last_of("files-with-matches", "files-without-match")
    return Mode(listing or options.last_of("count"))


def _context_length(options: Options, key: str, default: int | None) -> int | None:
    value = options.value(key)
    if value is None:
        return default
    if not _INTEGER.fullmatch(value) or int(value) < 0:
        raise Failure(f"{value}: invalid context length argument")
    return min(int(value), UNLIMITED // 2)


def _limit(options: Options) -> int:
    value = options.value("max-count", "-1")
    if not _INTEGER.fullmatch(value):
        raise Failure("invalid max count")
    return int(value) if 0 <= int(value) < UNLIMITED else UNLIMITED


def _binary_files(options: Options) -> str:
    kind = options.value("binary-files", "binary")
    if kind not in ("binary", "text", "without-match"):
        raise Failure("unknown binary-files type")
    last = options.last_of("binary-files", "text", "I")
    return "text" if last == "text" else "without-match" if last == "I" else kind


def _directories(options: Options) -> str:
    if options.value("devices", "read") not in ("read", "skip"):
        raise Failure("unknown devices method")
    try:
        action = options.choice("directories", ("read", "recurse", "skip"), "read")
    except UsageError as error:
        raise Failure(str(error), status=1) from None
    last = options.last_of("directories", "recursive", "dereference-recursive")
    return action if last in (None, "directories") else "recurse"
