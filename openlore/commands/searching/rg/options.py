"""ripgrep's command line."""

from __future__ import annotations

import re

from openlore.commands.options import Option, Options, UsageError

#: Each switch with the option that undoes it.
_SWITCHES = [
    ("-F, --fixed-strings", "--no-fixed-strings", "patterns are plain strings"),
    ("-P, --pcre2", "--no-pcre2", "use Perl regexes, with look-around and back references"),
    ("--auto-hybrid-regex", "--no-auto-hybrid-regex", "the same as --engine=auto"),
    ("-U, --multiline", "--no-multiline", "let a match span lines"),
    ("--multiline-dotall", "--no-multiline-dotall", "with -U, let . match a newline"),
    ("--crlf", "--no-crlf", "let $ match before CRLF"),
    ("--no-unicode", "--unicode", r"make \w, \d, \s and \b ASCII-only"),
    ("--no-pcre2-unicode", "--pcre2-unicode", "the same as --no-unicode"),
    ("-n, --line-number", "-N, --no-line-number", "show line numbers"),
    ("-H, --with-filename", "-I, --no-filename", "show file names"),
    ("--column", "--no-column", "show the column of the first match"),
    ("--heading", "--no-heading", "show each file's name above its lines"),
    ("--trim", "--no-trim", "drop the white space that starts a line"),
    ("--max-columns-preview", "--no-max-columns-preview", "show the start of lines cut by -M"),
    ("--json", "--no-json", "print results as JSON lines"),
    ("--stats", "--no-stats", "end with totals"),
    ("--no-messages", "--messages", "say nothing of missing or unreadable files"),
    ("--line-buffered", "--no-line-buffered", "write each result at once"),
    ("-., --hidden", "--no-hidden", "search hidden files and directories"),
    ("-L, --follow", "--no-follow", "follow links"),
    ("-a, --text", "--no-text", "search binary files as text"),
    ("--binary", "--no-binary", "report matches in binary files"),
    ("-z, --search-zip", "--no-search-zip", "search inside gzip, bzip2, xz and lzma files"),
    ("--glob-case-insensitive", "--no-glob-case-insensitive", "ignore case in every -g"),
    ("--no-ignore", "--ignore", "disregard .gitignore, .ignore and .rgignore"),
    ("--no-ignore-dot", "--ignore-dot", "disregard .ignore and .rgignore"),
    ("--no-ignore-vcs", "--ignore-vcs", "disregard .gitignore and .git/info/exclude"),
    ("--no-ignore-exclude", "--ignore-exclude", "disregard .git/info/exclude"),
    ("--no-ignore-parent", "--ignore-parent", "disregard ignore files above the operands"),
    ("--no-ignore-files", "--ignore-files", "disregard --ignore-file"),
    ("--no-ignore-messages", "--ignore-messages", "say nothing of mistakes in ignore files"),
    ("--no-require-git", "--require-git", "obey .gitignore outside a repository too"),
    (
        "--ignore-file-case-insensitive",
        "--no-ignore-file-case-insensitive",
        "ignore case in ignore files",
    ),
    ("--sort-files", "--no-sort-files", "the same as --sort=path"),
]
_PAIRS = [
    (Option(on, help), Option(off, f"undo {on.rpartition(' ')[2]}")) for on, off, help in _SWITCHES
]
_UNDONE_BY = {on.key: off.key for on, off in _PAIRS}

OPTIONS = [
    Option("-e, --regexp=PATTERN", "search for PATTERN; may be repeated"),
    Option("-f, --file=FILE", "read patterns from FILE, one to a line"),
    Option("-i, --ignore-case", "let upper and lower case match each other"),
    Option("-s, --case-sensitive", "tell upper from lower case (the default)"),
    Option("-S, --smart-case", "ignore case if the pattern is all lower case"),
    Option("-w, --word-regexp", "match whole words only"),
    Option("-x, --line-regexp", "match whole lines only"),
    Option("-v, --invert-match", "select the lines that do not match"),
    Option("--engine=ENGINE", "default, pcre2, or auto to choose by the pattern"),
    Option("--null-data", "lines end with NUL, not newline"),
    Option("-m, --max-count=NUM", "leave a file after NUM selected lines"),
    Option("-c, --count", "print how many lines each file has selected"),
    Option("--count-matches", "print how many matches each file has"),
    Option("--include-zero", "with -c, also list files with none"),
    Option("-l, --files-with-matches", "print the names of files with a match"),
    Option("--files-without-match", "print the names of files with none"),
    Option("--files", "print the files that would be searched; takes no pattern"),
    Option("-q, --quiet", "print nothing, and stop at the first match"),
    Option("-o, --only-matching", "print each match on a line of its own"),
    Option("-r, --replace=TEXT", "print TEXT for each match; $1 and $name are groups"),
    Option("-b, --byte-offset", "show offsets in bytes"),
    Option("--vimgrep", "print path:line:column:text for each match"),
    Option("-p, --pretty", "the same as --color=always --heading -n"),
    Option("-0, --null", "end file names with NUL"),
    Option("-M, --max-columns=NUM", "leave out lines longer than NUM bytes"),
    Option("-A, --after-context=NUM", "also print NUM lines after each match"),
    Option("-B, --before-context=NUM", "also print NUM lines before it"),
    Option("-C, --context=NUM", "also print NUM lines on both sides"),
    Option("--passthru, --passthrough", "print every line"),
    Option("--context-separator=SEP", "print SEP between groups of lines, in place of --"),
    Option("--no-context-separator", "print nothing between groups"),
    Option("--field-match-separator=SEP", "print SEP in place of :"),
    Option("--field-context-separator=SEP", "print SEP in place of -"),
    Option("--path-separator=SEP", "print SEP in place of /"),
    Option("--color=WHEN", "highlight: always, ansi, never or auto"),
    Option("--colors=SPEC", "set a color, as in match:fg:blue or path:style:bold"),
    Option("-g, --glob=GLOB", "search only paths that match GLOB, or with !GLOB skip them"),
    Option("--iglob=GLOB", "as -g, ignoring case"),
    Option("-t, --type=TYPE", "search only files of TYPE"),
    Option("-T, --type-not=TYPE", "skip files of TYPE"),
    Option("--type-add=NAME:GLOB", "add to a file type"),
    Option("--type-clear=TYPE", "empty a file type"),
    Option("--type-list", "show the file types"),
    Option("-u, --unrestricted", "--no-ignore; twice, also --hidden; three times, also --binary"),
    Option("--ignore-file=FILE", "also skip what FILE lists, as .gitignore would"),
    Option("--max-depth=NUM, --maxdepth=NUM", "descend at most NUM levels"),
    Option("--max-filesize=SIZE", "skip files larger than SIZE, such as 50K"),
    Option("--sort=KEY", "order by path (the default), modified, accessed or created"),
    Option("--sortr=KEY", "the same, descending"),
    Option("-E, --encoding=NAME", "decode files from NAME; auto looks for a byte-order mark"),
    Option("--no-encoding", "undo --encoding"),
    Option("--pre=COMMAND", "search the output of COMMAND FILE"),
    Option("--no-pre", "undo --pre"),
    Option("--pre-glob=GLOB", "use --pre only for paths that match GLOB"),
    *(option for pair in _PAIRS for option in pair),
    Option("-j, --threads=NUM", "no effect: results always come in order"),
    Option("--dfa-size-limit=SIZE", "no effect"),
    Option("--regex-size-limit=SIZE", "no effect"),
    Option("--mmap, --no-mmap, --block-buffered, --no-block-buffered", "no effect"),
    Option("--one-file-system, --no-one-file-system", "no effect: there is one filesystem"),
    Option("--no-config, --no-ignore-global, --ignore-global", "no effect: none is ever read"),
    Option("-h", "show this help", key="help"),
    Option("-V", "show the version", key="version"),
]

_ESCAPE = re.compile(r"\\(x[0-9A-Fa-f]{2}|[nrt\\])")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_SIZE = re.compile(r"([0-9]{1,18})([KMG]?)")


class Flags:
    """The options given, by key. Of a switch and its undoing, the later holds."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._places = {given.key: place for place, given in enumerate(options)}

    def __contains__(self, key: str) -> bool:
        return self.last(key, _UNDONE_BY.get(key, key)) == key

    def last(self, *keys: str) -> str | None:
        given = [key for key in keys if key in self._places]
        return max(given, key=self._places.__getitem__) if given else None

    def text(self, key: str) -> str | None:
        if key not in self._places:
            return None
        return self.texts(key)[-1]

    def texts(self, key: str) -> list[str]:
        if key not in self._places:
            return []
        return self.options.values(key)

    def number(self, key: str, default: int) -> int:
        value = self.text(key)
        if value is not None and not re.fullmatch(r"=?\+?[0-9]{1,18}", value):
            raise UsageError(f"invalid value for '--{key}': '{value}' is not a number")
        return default if value is None else int(value.removeprefix("="))

    def size(self, key: str) -> int | None:
        if (value := self.text(key)) is None:
            return None
        if not (found := _SIZE.fullmatch(value)):
            raise UsageError(f"invalid value for '--{key}': use a number and K, M or G")
        return int(found[1]) << 10 * " KMG".index(found[2] or " ")

    def choice(self, key: str, *choices: str) -> str:
        """The first choice is the default."""
        value = self.text(key)
        if value is not None and value not in choices:
            raise UsageError(f"invalid value '{value}' for '--{key}' (use {', '.join(choices)})")
        return value or choices[0]

    def separator(self, key: str, default: str) -> str:
        value = self.text(key)
        return default if value is None else _ESCAPE.sub(_unescape, value)

    @property
    def unrestricted(self) -> int:
        return self.options.count("unrestricted")


def _unescape(escape: re.Match[str]) -> str:
    return _ESCAPED.get(escape[1]) or bytes.fromhex(escape[1][1:]).decode(
        "utf-8", "surrogateescape"
    )


class OptionError(Exception):
    """Ends the command with status 2. ripgrep 13 prints these without its name."""
