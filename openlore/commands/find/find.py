import posixpath
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._metadata import joined
from openlore.commands.files._quoting import curly
from openlore.commands.find._actions import ACTIONS
from openlore.commands.find._expression import ExpressionParser
from openlore.commands.find._options import OPTIONS
from openlore.commands.find._search import Primaries, Quit, Search, Test, Visit
from openlore.commands.find._tests import TESTS
from openlore.commands.options import Option
from openlore.vfs.source import Kind

_LEADING_OPTION = re.compile("-[HLP]|-O[0-9]+|--")
_STARTS_EXPRESSION = re.compile(r"-.+|[!(]", re.DOTALL)
_HELP_COLUMN = 30


def _section(title: str, primaries: Primaries) -> str:
    lines = [f"{title}:"]
    for primary in primaries:
        lead = f"  {', '.join(primary.names)} {primary.arguments}".rstrip()
        if len(lead) + 2 > _HELP_COLUMN:
            lines.append(lead)
            lead = ""
        lines.append(lead.ljust(_HELP_COLUMN) + primary.help)
    return "\n".join(lines)


@command(
    "find",
    "Walk directories, and print or act on the files that pass tests.",
    "[-H | -L | -P] [PATH]... [EXPRESSION]",
    [
        Option("-H", "follow links that are starting points"),
        Option("-L", "follow all links"),
        Option("-P", "follow no links (the default)"),
    ],
    details="\n\n".join(
        [
            "Operators, tightest first: ( A ), ! A or -not A, A B or A -a B, A -o B, A , B.",
            _section("Options", OPTIONS),
            _section("Tests", TESTS),
            _section("Actions", ACTIONS),
        ]
    ),
    raw=True,
)
def find(context: Context) -> None:
    words = list(context.arguments)
    links = "P"
    while words and _LEADING_OPTION.fullmatch(words[0]):
        option = words.pop(0)
        links = option[1] if option[1] in "HLP" else links
    count = next((n for n, word in enumerate(words) if _STARTS_EXPRESSION.fullmatch(word)), None)
    context.operands = words[:count]
    with ExitStack() as cleanup:
        search = Search(context, words[len(context.operands) :], cleanup)
        search.links, search.starts = links, context.operands or ["."]
        expression = ExpressionParser(search).parse()
        with suppress(Quit):
            for start in search.starts:
                _walk(search, start, expression)
        for finish in search.finishers:
            finish()


def _walk(search: Search, start: str, expression: Test) -> None:
    context = search.context
    try:
        entry = context.view.lookup(context.path(start), follow=False)
        node = entry if search.links == "P" else entry.follow()
    except OSError as error:
        context.error(curly(start), error)
        return
    name = posixpath.basename(start.rstrip("/")) or "/"
    level = None
    for visit in _visits(search, Visit(start, name, node, entry, 0, start)):
        if search.level_finishers and visit.depth != level:
            level = visit.depth
            for finish in search.level_finishers:
                finish()
        if visit.depth >= search.min_depth:
            try:
                expression(visit)
            except (FileNotFoundError, PermissionError) as error:
                context.error(curly(visit.path), error)


def _visits(search: Search, top: Visit) -> Iterator[Visit]:
    """Walk the tree depth first.

    A directory is listed only after the expression has run on it, so that -prune can skip it.
    """
    contents_first, follows = search.contents_first, search.links == "L"
    above: list[Visit] = []
    levels = [iter([top])]
    while levels:
        for visit in levels[-1]:
            if visit.node.kind is not Kind.DIRECTORY:
                yield visit
                continue
            if follows and _closes_loop(search.context, visit, above):
                continue
            if not contents_first:
                yield visit
            above.append(visit)
            levels.append(iter(_children(search, visit)))
            break
        else:
            levels.pop()
            if above and (left := above.pop()) and contents_first:
                yield left


def _children(search: Search, parent: Visit) -> list[Visit]:
    if parent.pruned or parent.depth >= search.max_depth:
        return []
    prefix, depth, start = joined(parent.path, ""), parent.depth + 1, parent.start
    follows = search.links == "L"
    try:
        return [
            Visit(prefix + name, name, entry.follow() if follows else entry, entry, depth, start)
            for entry in search.listings.children(parent.node)
            for name in [entry.name]
        ]
    except OSError as error:
        search.context.error(curly(parent.path), error)
        return []


def _closes_loop(context: Context, visit: Visit, above: list[Visit]) -> bool:
    for ancestor in above:
        if ancestor.node.path == visit.node.path:
            context.error(
                f"File system loop detected; {curly(visit.path)} is part of the same "
                f"file system loop as {curly(ancestor.path)}."
            )
            return True
    return False
