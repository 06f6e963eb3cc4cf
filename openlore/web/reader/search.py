"""The reader's search box: the shell's `search` command, shown as a page."""

import json
import re
import shlex
from typing import Any

import attrs
from klein import Klein
from twisted.web.server import Request

from openlore.base.text import printable
from openlore.web.context import CONTENT, Web
from openlore.web.locations import page_url
from openlore.web.responses import add_route, argument

MAX_QUERY = 1000
MAX_SNIPPET = 400
HITS = 20


@attrs.frozen
class Search:
    web: Web

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/search", self.results)

    async def results(self, request: Request) -> bytes:
        query = printable(" ".join(argument(request, "q")[:MAX_QUERY].split()))
        hits, problem = [], None
        async with self.web.session(request) as session:
            tree = await session.call(f"{CONTENT}:branch", "/", "")
            if query:
                line = f"search --json -k {HITS} -- {shlex.quote(query)} /"
                result = await session.capture(line)
                hits = [_hit(json.loads(row), query) for row in result.stdout.splitlines()]
                # As with grep, a failing status alone means that nothing matched.
                if result.status and not hits:
                    problem = result.stderr.decode("utf-8", "replace").strip()
        values = {"tree": tree, "query": query, "hits": hits, "problem": problem}
        return self.web.pages.render(request, "search.html", 200, **values)


def _hit(found: dict[str, Any], query: str) -> dict[str, object]:
    path, line = found["path"], found["start_line"]
    snippet = " ".join(found["snippet"].split())
    if len(snippet) > MAX_SNIPPET:
        snippet = snippet[:MAX_SNIPPET] + "…"
    words = set(re.findall(r"\w{2,}", query.casefold()))
    return {
        "url": f"{page_url(path)}#L{line}",
        "title": found["heading"] or printable(path.rpartition("/")[2]),
        "path": printable(path),
        "line": line,
        "pieces": [(piece, piece.casefold() in words) for piece in re.split(r"(\w+)", snippet)],
    }
