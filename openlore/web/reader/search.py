"""The reader's search: the shell's `search` command, as a page or as suggestions while typing."""

import posixpath
import re
from collections import Counter
from typing import Any
from urllib.parse import urlencode

import attrs
from klein import Klein
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from openlore.base.errors import Busy, NotFound, Refusal
from openlore.base.text import encode, printable
from openlore.mcp.searching import Found, run_search
from openlore.web.context import CONTENT, Web
from openlore.web.locations import page_url
from openlore.web.marks import word_pattern
from openlore.web.reader.project_files import mkdocs_files
from openlore.web.responses import add_route, argument, number

MAX_QUERY = 1000
MAX_SNIPPET = 400
HITS = 20
SUGGESTIONS = 7
_MAX_OFFSET = 1000
_MAX_FOLDERS = 8
# The commonest markup: fences, rules, heading marks, directives, roles, emphasis and link targets.
_MARKUP = re.compile(
    r"^ *(?:```.*|[-=~^|: ]{4,}$|#{1,6} |\.\. [\w:-]{1,40}:: ?)|(?::\w{1,20}){1,2}:`~?|`|\*\*"
    r"|\[(?=[^\]\n]{1,200}\]\()|\]\([^()\s]{1,300}\)|\{ ?#[\w.-]{1,100} ?\}",
    re.M,
)


@attrs.frozen
class Search:
    """`/search?q=WORDS&in=FOLDER&offset=N`. With `suggest`, only a short list is sent."""

    web: Web

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/search", self.results)

    async def results(self, request: Request) -> bytes:
        query = printable(" ".join(argument(request, "q")[:MAX_QUERY].split()))
        folder = "/" + posixpath.normpath("/" + argument(request, "in").strip()).lstrip("/")
        offset = min(number(request, "offset", 0), _MAX_OFFSET)
        is_typing = bool(argument(request, "suggest"))
        limit = SUGGESTIONS if is_typing else HITS
        values: dict[str, Any] = {"query": query, "folder": printable(folder), "problem": None}
        found = Found([], [])
        async with self.web.session(request) as session:
            if not is_typing:
                values["tree"] = await session.call(
                    f"{CONTENT}:branch", "/", folder.rstrip("/"), await mkdocs_files(self.web)
                )
            try:
                # The command would take a path that does not exist for part of the query.
                if folder != "/" and not await deferToThread((await session.view()).exists, folder):
                    raise NotFound(f"there is no folder {printable(folder)}")
                # Half-typed words stay out of the audit log, where they would count as misses.
                if query:
                    found = await run_search(session, query, limit + 1, folder, offset, is_typing)
            except Busy:
                raise
            except Refusal as refusal:
                values["problem"] = str(refusal)
        hits = found.hits[:limit]
        has_more = len(found.hits) > limit and offset + limit <= _MAX_OFFSET
        values |= {
            "hits": [_hit(each, query) for each in hits],
            "notices": found.notices,
            "is_weak": bool(hits and hits[0].get("weak")),
            "offset": offset,
            "more_url": has_more and _url(query, folder, 0 if is_typing else offset + limit),
            "folders": [(printable(each), _url(query, each)) for each in _narrower(hits, folder)],
            "everywhere_url": _url(query, "/"),
        }
        template = "suggestions.html" if is_typing else "search.html"
        return self.web.pages.render(request, template, 200, **values)


def _url(query: str, folder: str, offset: int = 0) -> str:
    given = {"q": query, "in": encode(folder.rstrip("/")), "offset": offset}
    return "/search?" + urlencode({name: value for name, value in given.items() if value})


def _narrower(hits: list[dict[str, Any]], folder: str) -> list[str]:
    """The folders to offer as filters: those just below the one that holds all the hits."""
    parents = [posixpath.dirname(hit["path"]) for hit in hits]
    depth = posixpath.commonpath(parents).rstrip("/").count("/") + 2 if parents else 0
    counts = Counter("/".join(p.split("/")[:depth]) for p in parents if p.count("/") >= depth - 1)
    return [each for each, _ in counts.most_common(_MAX_FOLDERS) if each != folder]


def _plain(snippet: str) -> str:
    return " ".join(_MARKUP.sub("", snippet[: 10 * MAX_SNIPPET]).split())


def _hit(found: dict[str, Any], query: str) -> dict[str, object]:
    path, line = found["path"], found["start_line"]
    words = " ".join(found.get("terms") or re.findall(r"\w{2,}", query)).split()
    pattern, snippet = word_pattern(words), _plain(found["snippet"])
    first = pattern and pattern.search(snippet)
    start = first.start() - MAX_SNIPPET // 4 if first and first.end() > MAX_SNIPPET // 2 else 0
    shown = snippet[max(start, 0) :][:MAX_SNIPPET]
    shown = "…" * (start > 0) + shown + "…" * (len(snippet) > start + MAX_SNIPPET)
    passage = urlencode({"mark": encode(" ".join(words)), "from": line, "to": found["end_line"]})
    title = found.get("title") or printable(path.rpartition("/")[2])
    return {
        "url": f"{page_url(path)}?{passage}#L{line}",
        "title": found["heading"] or title,
        "page_title": title if found["heading"] and not found["heading"].startswith(title) else "",
        "path": printable(path),
        "line": line,
        "pieces": pattern.split(shown) if pattern else [shown],
        "also": [(printable(other), page_url(other)) for other in found.get("also", ())[:5]],
    }
