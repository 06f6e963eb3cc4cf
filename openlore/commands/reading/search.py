"""`search`: its arguments, and what it says on stderr. `_hits` prints the results."""

from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from openlore.base.errors import Refusal
from openlore.base.text import printable
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, OptionParser, UnsupportedOption, UsageError
from openlore.commands.reading import _hits
from openlore.patterns import compile_glob
from openlore.search import numeric
from openlore.search.requests import LONGEST_QUERY, NO_MODEL, EmbedQuery, QueryEmbedding
from openlore.vfs.path import VirtualPath
from openlore.vfs.view import SCRATCH

if TYPE_CHECKING:
    from openlore.search.ranked.collecting import FileCollector

DEFAULT_HITS, DEFAULT_SECTIONS = 10, 3
_NO_MATCH, _ERROR = 1, 2
_MOST_NAMED = 3
_OPTIONS = [
    Option("--read", f"print the best sections whole ({DEFAULT_SECTIONS} unless -k is given)"),
    Option("-k, --limit=N", f"show the best N files (default {DEFAULT_HITS})"),
    Option("--offset=N", "pass over the first N"),
    Option("--exclude=GLOB", "leave out the files and directories that match"),
    Option("--all", "show each translation, version and copy of a page by itself"),
    Option("--json", "one object a line: path, start_line, end_line, heading, score, snippet"),
    Option("--explain", "say why each file ranks where it does"),
    Option("-l, --files-with-matches", "print only the paths"),
    Option("-0, --null", "with -l, end each path with a NUL, for xargs -0"),
]
_PARSER = OptionParser([*_OPTIONS, Option("--help", "")])
# No argument can hold a NUL, so this marks one that is not to be read as an option.
_NO_OPTION = "\0"


def _load_engine() -> None:
    numeric.load("ranked.engine", "ranked.collecting")


@command(
    "search",
    "Rank files for a question or some words, and show the best passage of each.",
    "[OPTION]... QUERY... [PATH]...",
    _OPTIONS,
    details="Ask in your own words; no quotes are needed. Words in double quotes must match as a "
    "phrase. Last arguments that exist and have a slash are PATHs, as is any that exists after a "
    "quoted QUERY. Without a PATH, all that you can see is searched, but for /tmp. A first line "
    "with `no close match` means that the documents may not answer. The status is 1 if nothing "
    "matches, and 2 after an error.",
    raw=True,
    error_status=_ERROR,
    warm_up=_load_engine,
)
def search(context: Context) -> int:
    _parse_arguments(context)
    options = context.options
    if options.has("help"):
        context.write(search.help())
        return 0
    if not context.operands or not " ".join(context.operands).strip():
        raise UsageError("missing QUERY")
    limit = options.integer("limit", DEFAULT_SECTIONS if options.has("read") else DEFAULT_HITS, 1)
    offset = options.integer("offset", 0)
    query, tops = _query_and_paths(context)
    _load_engine()
    from openlore.search.ranked.collecting import FileCollector
    from openlore.search.ranked.engine import Search

    seconds, is_excluded = context.limits.command_time / 2, _exclusion(options.values("exclude"))
    files = FileCollector(context.view, context.host.request, seconds, is_excluded)
    for top in tops:
        files.add(top, skip=None if top.path == SCRATCH else SCRATCH)

    def embed(text: str) -> QueryEmbedding | None:
        if context.host.facts.extra.get(NO_MODEL):
            return None
        try:
            return context.host.request(EmbedQuery(text[:LONGEST_QUERY]))
        except Refusal:
            return None

    found = Search(query, files.collection(), embed, offset + limit, fold=not options.has("all"))
    hits = list(found.hits())[offset:]
    context.host.searches.append((query, found.is_weak))
    # Before the hits: a reader such as `head` may end the command at the first of them.
    _report_left_out(context, files)
    if found.lacks_phrase:
        context.warn("no file has the quoted phrase, so its words were searched for")
    for word, nearest in found.corrections.items():
        context.warn(printable(f"no file has '{word}', so '{nearest}' was searched for"))
    _hits.print_hits(context, hits, found.is_weak, bool(found.query.phrases))
    return context.status or (0 if hits else _ERROR if files.is_partial else _NO_MATCH)


def _parse_arguments(context: Context) -> None:
    """A long option that `search` lacks is a word of the query: people ask about options."""
    arguments = list(context.arguments)
    while True:
        try:
            context.options, operands = _PARSER.parse(arguments)
            break
        except UnsupportedOption as error:
            named = [each.partition("=")[0] == error.flag for each in arguments]
            if not (error.flag.startswith("--") and any(named)):
                raise
            arguments[named.index(True)] = _NO_OPTION + arguments[named.index(True)]
            context.warn(printable(f"{error.flag} is no option here, so it is part of the query"))
    context.operands = [each.removeprefix(_NO_OPTION) for each in operands]


def _query_and_paths(context: Context) -> tuple[str, list[VirtualPath]]:
    """`ssh` strips a caller's quotes, so a query may arrive as many arguments."""
    first, *words = context.operands
    is_quoted = len(first.split()) > 1
    tops: list[VirtualPath] = []
    kept: list[str] = []
    names_a_path = False
    for word in reversed(words):
        is_pathlike = "/" in word or word in (".", "..")
        if not (is_quoted or (is_pathlike and not kept)):
            kept.append(word)
            continue
        try:
            tops.append(context.view.lookup(context.path(word)))
        except OSError as error:
            if word.startswith(("/", "./", "../")) and is_quoted:
                context.error(word, error)
                names_a_path = True
                continue
            if word.startswith(("/", "./", "../")):
                context.warn(printable(f"{word}: no such path, so it is part of the query"))
            kept.append(word)
    everything = [] if names_a_path else [context.view.lookup("/")]
    return " ".join([first, *reversed(kept)]), tops[::-1] or everything


def _exclusion(globs: list[str]) -> Callable[[str], bool] | None:
    """A glob excludes a path if it matches all or the end of it, or of a directory above it."""
    tests = [compile_glob(glob.removeprefix("./").rstrip("/") or glob).test for glob in globs]

    @cache
    def is_excluded(path: str) -> bool:
        tails = [path, *(path[at + 1 :] for at, char in enumerate(path) if char == "/")]
        return bool(path) and (
            is_excluded(path.rpartition("/")[0]) or any(test(t) for test in tests for t in tails)
        )

    return is_excluded if tests else None


def _report_left_out(context: Context, files: "FileCollector") -> None:
    for path, cause in islice(files.problems.items(), _MOST_NAMED):
        context.warn(printable(f"{path}: not ranked: {cause}"))
    if len(files.problems) > _MOST_NAMED:
        context.warn(f"{len(files.problems) - _MOST_NAMED} more are not ranked; see `lore status`")
    if files.is_partial and files.is_building:
        context.warn(
            "the index is still building, so only the files indexed so far were ranked; "
            "see `lore status`"
        )
    elif files.is_partial:
        context.error(
            "some files were not ranked: there is too much to read without an index "
            "(see `lore status`); name a narrower PATH"
        )
