"""What a view's documents lack, from the counts of the audit log and from their own links."""

import itertools
import re
import time
from collections.abc import Sequence
from typing import Any

from openlore.documents.text import word_set
from openlore.vfs.links import LinkFinder
from openlore.vfs.path import VirtualPath
from openlore.vfs.titles import is_page
from openlore.vfs.tree import Tree
from openlore.web.reader.content.listing import Json, files

#: A key, how often it occurred, and when it last did.
Row = Sequence[Any]

MAX_ROWS = 200
_MAX_SIMILAR = 10
_SIMILAR = 0.5
_STEM_LENGTH = 5
_FILLERS = word_set(
    """a an and are can do does for from how i in is it my of on or our the to we what when where
    which why with"""
)
_GENERATED = ("/requests/", "/jobs/")


def insights(
    tree: Tree, searches: Sequence[Row], missing: Sequence[Row], read: Sequence[Row], seconds: float
) -> Json:
    """The report. Links are checked for up to `seconds`; `partial` says if that was too short."""
    pages = [f for f in files(tree) if is_page(f.name) and not f.path.startswith(_GENERATED)]
    counts = {path: count for path, count, _ in read}
    was_read = [page for page in pages if page.path in counts]
    was_read.sort(key=lambda page: -counts[page.path])
    never_read = [page.path for page in pages if page.path not in counts]
    broken, is_partial = _broken_links(tree, pages, time.monotonic() + seconds)
    return {
        "searches": _grouped(searches)[:MAX_ROWS],
        "missing": [
            {"path": path, "count": count, "last": last}
            for path, count, last in missing
            if not tree.exists(path)
        ][:MAX_ROWS],
        "most_read": [{"path": p.path, "count": counts[p.path]} for p in was_read[:MAX_ROWS]],
        "never_read": never_read[:MAX_ROWS],
        "never_read_count": len(never_read),
        "broken_links": broken[:MAX_ROWS],
        "broken_link_count": len(broken),
        "partial": is_partial,
    }


def _grouped(searches: Sequence[Row]) -> list[Json]:
    """Queries that share at least half of their words form a group, named by its commonest."""
    groups: list[tuple[set[str], Json]] = []
    for query, count, last in searches:
        words = _stems(query)
        similar = (g for known, g in groups if len(words & known) >= _SIMILAR * len(words | known))
        if group := next(similar, None):
            group.update(count=group["count"] + count, last=max(group["last"], last))
            group["similar"] = [*group["similar"], query][:_MAX_SIMILAR]
        else:
            groups.append((words, {"query": query, "similar": [], "count": count, "last": last}))
    return sorted((group for _, group in groups), key=lambda group: -group["count"])


def _stems(query: str) -> set[str]:
    words = re.findall(r"\w+", query.casefold())
    telling = [word for word in words if word not in _FILLERS] or words or [query]
    return {word.removesuffix("s")[:_STEM_LENGTH] for word in telling}


def _broken_links(tree: Tree, pages: list[VirtualPath], deadline: float) -> tuple[list[Json], bool]:
    """What `lore links --broken` would list, and whether time ran out."""
    in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, pages)
    broken = [
        {"path": found.document, "line": found.line, "target": found.text}
        for found in LinkFinder(tree).links(in_time, with_names=False)
        if found.problem
    ]
    return broken, time.monotonic() >= deadline
