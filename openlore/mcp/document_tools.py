"""Documents for clients that do not think in bash: the `search` and `fetch` tools, and resources.

The two tools have the names and shapes that ChatGPT's deep research and company knowledge need.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import attrs

from openlore.base.errors import NotFound, Refusal
from openlore.base.text import decode, encode, printable
from openlore.mcp import jsonrpc
from openlore.mcp.jsonrpc import Json
from openlore.mcp.searching import provenance_of, run_search
from openlore.mcp.shell_tools import utf8
from openlore.mcp.tools import Arguments, Tool, ToolError, ToolResult
from openlore.session.session import CallFailed, Session

SCHEME = "openlore://"

_IN_WORKER = "openlore.mcp.documents"
_HITS = 10
_SNIPPET = 300
_PAGE_SIZE = 500
_LONGEST_QUERY = 2000
_CONTINUED = re.compile(r"(.*)\?offset=([0-9]{1,12})", re.S)


@attrs.frozen
class DocumentTools:
    """`page_url` gives the reader's absolute URL for a path. Without it, URLs are `file:` ones."""

    session: Session
    page_url: Callable[[str], str] | None = None

    def tools(self) -> list[Tool]:
        return [
            Tool(
                name="search",
                title="Search the docs",
                description="Find the documents that best answer a question or match some words.",
                run=self.search,
                parameters={"query": {"type": "string"}},
                required=("query",),
            ),
            Tool(
                name="fetch",
                title="Fetch a document",
                description="Get the whole text of a document, by its id from search or its path.",
                run=self.fetch,
                parameters={"id": {"type": "string"}},
                required=("id",),
            ),
        ]

    async def search(self, arguments: Arguments) -> ToolResult:
        query = " ".join(utf8("query", arguments["query"]).decode().replace("\0", " ").split())
        if not query:
            raise ToolError("The query is empty.")
        if len(query) > _LONGEST_QUERY:
            raise ToolError(f"The query is longer than {_LONGEST_QUERY} characters.")
        found = await run_search(self.session, query, _HITS)
        urls = await self._urls([hit["path"] for hit in found.hits])
        results = [
            {
                "id": hit["path"],
                "title": hit.get("title") or printable(hit["path"].rpartition("/")[2]),
                "url": url if self.page_url else hit.get("url") or url,
                "text": " ".join(hit["snippet"].split())[:_SNIPPET],
                **({"weak": True} if hit.get("weak") else {}),
            }
            for hit, url in zip(found.hits, urls, strict=True)
        ]
        notice = {"notice": "; ".join(found.notices)} if found.notices else {}
        return _as_json({"results": results, **notice})

    async def fetch(self, arguments: Arguments) -> ToolResult:
        given = arguments["id"]
        continued = _CONTINUED.fullmatch(given)
        path = self._path_in(continued[1] if continued else given)
        found = await self._read("fetch", path, int(continued[2]) if continued else 0)
        metadata, text = {"path": found["path"]}, found["text"]
        if found["next"]:
            metadata["next_id"] = f"{found['path']}?offset={found['next']}"
            text += f"\n[Cut here. For the rest, fetch {metadata['next_id']}]\n"
        [url] = await self._urls([found["path"]])
        if origin := await provenance_of(self.session, found["path"]):
            facts = {"source_url": origin.url, "version": origin.version, "fetched": origin.fetched}
            metadata |= {name: value for name, value in facts.items() if value}
            url = url if self.page_url else origin.url
        fields = {"id": given, "title": found["title"], "text": text, "url": url}
        return _as_json(fields | {"metadata": metadata})

    @property
    def templates(self) -> Sequence[Json]:
        return [{"uriTemplate": f"{SCHEME}/{{+path}}", "name": "document", "title": "A document"}]

    async def list(self, cursor: str | None) -> Json:
        """The cursor is the URI of the last resource of the page before."""
        if cursor and not cursor.startswith(SCHEME):
            raise Refusal("the cursor is not one that this server gave")
        after = self._path_in(cursor) if cursor else ""
        found = await self._call("list_resources", after, _PAGE_SIZE + 1)
        resources = [
            {"uri": SCHEME + quote(encode(path)), "name": printable(path), "mimeType": kind}
            for path, kind in found[:_PAGE_SIZE]
        ]
        more = {"nextCursor": resources[-1]["uri"]} if len(found) > _PAGE_SIZE else {}
        return {"resources": resources, **more}

    async def read(self, uri: str) -> Json:
        if not uri.startswith(SCHEME):
            raise NotFound(uri)
        return {"contents": [{"uri": uri, **await self._read("read_resource", self._path_in(uri))}]}

    async def _read(self, function: str, path: str, *arguments: object) -> Json:
        """Call a function of `documents`, and record the read as a command's would be."""
        session, command = self.session, f"fetch {path}"
        try:
            found: Json = await self._call(function, path, *arguments)
        except FileNotFoundError:
            session.audit.record(
                "command", session.caller, command=command, status=1, missing=[path]
            )
            raise NotFound(
                f"There is no document {printable(path)}. Use an id from search."
            ) from None
        read = [found.get("path", path)]
        session.audit.record("command", session.caller, command=command, status=0, read=read)
        return found

    async def _call(self, function: str, *arguments: object) -> Any:
        try:
            return await self.session.call(f"{_IN_WORKER}:{function}", *arguments)
        except CallFailed as failure:
            raise ToolError(str(failure)) from None

    def _path_in(self, given: str) -> str:
        """The path that an id, a resource's URI or a URL of the reader stands for."""
        for prefix in filter(None, (SCHEME, self.page_url and self.page_url("/"))):
            if given.startswith(prefix):
                written = re.split("[?#]", given.removeprefix(prefix))[0]
                given = decode(unquote_to_bytes(written.encode("utf-8", "replace")))
        return "/" + given.lstrip("/")

    async def _urls(self, paths: Sequence[str]) -> Sequence[str]:
        if self.page_url or not paths:
            return [self.page_url(path) for path in paths if self.page_url]
        urls: Sequence[str] = await self._call("file_urls", paths)
        return urls


def _as_json(value: dict[str, Any]) -> ToolResult:
    """A result that is the same object as structured content and as its one block of text."""
    return ToolResult(jsonrpc.dumps(value).decode(), value)
