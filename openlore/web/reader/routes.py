"""The tree for people, at /lore/PATH, and its list for language models."""

import re
import shlex
import string
from collections.abc import Hashable
from typing import Any
from urllib.parse import quote

import attrs
from klein import Klein
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from openlore.base.errors import ConfigError
from openlore.base.text import decode
from openlore.mcp.searching import provenance_of
from openlore.session.session import CallFailed, Session
from openlore.vfs.streams import CHUNK
from openlore.web.context import CONTENT, Web
from openlore.web.locations import READER, page_url, suffix_of, unquoted
from openlore.web.reader.download import send_raw
from openlore.web.reader.freshness import stamp_of
from openlore.web.reader.project_files import mkdocs_files
from openlore.web.reader.sandbox import PERMISSIONS, Sandbox, blocks_webrtc
from openlore.web.responses import add_route, argument, header, number, redirect, send, send_text
from openlore.web.streaming import stream

Json = dict[str, Any]

_MAX_CANDIDATES = 2000
_LINKING_FILES = "--include=\\*.{md,mdx,markdown,rst,txt,adoc,asciidoc,html,htm,xhtml,ipynb}"
# Roughly the bytes that a cached page takes besides its HTML, and those of one row of a folder.
_PAGE_OVERHEAD, _ROW_SIZE = 16 * 1024, 600


@attrs.define
class Reader:
    """The pages of files and folders."""

    web: Web
    sandbox: Sandbox
    #: Sphinx labels, packed by a worker. Another uses only those of unchanged files in its view.
    _labels: bytes = attrs.field(default=b"", init=False)

    def add_routes(self, app: Klein) -> None:
        add_route(app, READER, self.start)
        add_route(app, f"{READER}/", self.show)
        add_route(app, f"{READER}/<path:rest>", self.show)
        if (alias := self._alias) != READER:
            for rule in (alias, f"{alias}/", f"{alias}/<path:rest>"):
                add_route(app, rule, self.from_alias)
        add_route(app, "/tree", self.tree_fragment)
        add_route(app, "/llms.txt", self.llms_text)

    @property
    def _alias(self) -> str:
        alias = "/" + self.web.settings.passkeys.lore_path.strip("/")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)+", alias, re.A) or alias.startswith(f"{READER}/"):
            raise ConfigError(f"passkeys.lore_path: {alias!r} cannot be the reader's path")
        return alias

    def from_alias(self, request: Request, rest: str = "") -> bytes:
        address = quote(request.uri, safe=string.punctuation)
        return redirect(request, READER + address.removeprefix(self._alias))

    async def start(self, request: Request) -> bytes:
        """Redirect to the folder in which the caller's shell would start."""
        async with self.web.session(request) as session:
            return redirect(request, page_url(await session.directory(), is_directory=True))

    async def show(self, request: Request, rest: str = "") -> bytes:
        path = unquoted(request.path).removeprefix(READER)
        if argument(request, "raw") or argument(request, "download"):
            return await send_raw(self.web, request, path)
        async with self.web.session(request) as session:
            if argument(request, "stamp"):
                stamp = await deferToThread(stamp_of, await session.view(), path)
                return send_text(request, stamp.own)
            if argument(request, "markdown"):
                return await self._markdown(request, session, path)
            values = await self._page_values(request, session, path)
        page, template = values["page"], "page.html"
        if page["kind"] == "artifact":
            url = self.sandbox.url_for(session.caller, page["path"], page["docset"])
            values |= {"frame_url": url, "permissions": PERMISSIONS}
            values["runs_scripts"] = blocks_webrtc(request)
            template = "artifact.html" if argument(request, "full") else template
        if page["kind"] != "folder" and not header(request, "x-live"):
            session.audit.record("read", session.caller, read=[page["path"]])
        return self.web.pages.render(request, template, 200, **values)

    async def tree_fragment(self, request: Request) -> bytes:
        """Part of the sidebar: the entries of `folder`, or the files that match `q`."""
        async with self.web.session(request) as session:
            if query := argument(request, "q"):
                found = await session.call(f"{CONTENT}:matching_files", query)
                return self.web.pages.render(request, "matches.html", found=found)
            branch = await session.call(
                f"{CONTENT}:branch",
                argument(request, "folder", "/"),
                None,
                await mkdocs_files(self.web),
            )
            return self.web.pages.render(request, "tree.html", branch=branch)

    async def llms_text(self, request: Request) -> bytes:
        origin = str(self.web.origins.advertised(request))
        introduction = (
            "Documents served by OpenLore. Each link gives a file's text. "
            f"To search them with a shell, over SSH or MCP, see {origin}/."
        )
        async with self.web.session(request) as session:
            return send_text(
                request, await session.call(f"{CONTENT}:llms_text", origin, introduction)
            )

    async def _markdown(self, request: Request, session: Session, path: str) -> bytes:
        url = f"{self.web.origins.advertised(request)}{page_url(path)}"
        data = await session.call(f"{CONTENT}:as_markdown", path, url)
        session.audit.record("read", session.caller, read=[path])
        send(request, data, "text/markdown; charset=utf-8")
        return await stream(request, (data[at : at + CHUNK] for at in range(0, len(data), CHUNK)))

    async def _page_values(self, request: Request, session: Session, path: str) -> Json:
        show = next((name for name in ("source", "original") if argument(request, name)), "")
        show = "original" if argument(request, "full") else show
        hit = None
        if words := tuple(argument(request, "mark")[:1000].split()):
            hit = words, number(request, "from", 1), number(request, "to", 2**30)
        options = show, number(request, "page", 1), hit

        cache, sessions = self.web.page_cache, self.web.sessions
        # Taken before the page is made, so that no change in between goes unnoticed.
        generation = cache.generation
        table = await sessions.access.current_mounts(await session.rights())
        view = await session.view()
        stamp = await deferToThread(stamp_of, view, path)
        key: Hashable = None
        # A read hook must hear of every read.
        if stamp.is_reliable and sessions.read_guard is None:
            key = generation, table.key, session.caller.principal, tuple(view.mounts), path, stamp

        if (page := cache.get((key, options))) is None:
            page = await self._describe(session, path, *options)
            if key and not page["has_includes"]:
                size = len(page.get("html") or page.get("readme") or "") + _PAGE_OVERHEAD
                cache.put((key, options), page, size + _ROW_SIZE * len(page.get("rows", ())))
        if (around := cache.get(key)) is None:
            around = await self._surroundings(session, page)
            if key:
                cache.put(key, around, len(around["sidebar"]) + _PAGE_OVERHEAD)
        origin = await provenance_of(session, page["path"]) if page["kind"] != "folder" else None
        return {"page": page, "show": show, "stamp": stamp.own, "origin": origin, **around}

    async def _describe(self, session: Session, path: str, *options: object) -> Json:
        page: Json
        if suffix_of(path) not in ("rst", "txt"):
            page = await session.call(f"{CONTENT}:describe_page", path, *options)
            return page
        function = f"{CONTENT}:describe_with_labels"
        page, labels = await session.call(function, self._labels, path, *options)
        if labels is not None:
            self._labels = labels if len(labels) <= session.limits.command_size // 2 else b""
        return page

    async def _surroundings(self, session: Session, page: Json) -> Json:
        """The sidebar's HTML, the previous and next pages, and the pages that link here."""
        path = page["path"]
        found: Json = await session.call(
            f"{CONTENT}:surroundings", path, await mkdocs_files(self.web)
        )
        found["sidebar"] = self.web.pages.fragment("tree.html", branch=found.pop("tree"))
        found["backlinks"] = {"pages": [], "partial": False}
        if pattern := found.pop("pattern"):
            # The index finds the few files that can link here, however large the tree is.
            done = await session.capture(
                f"grep -rlIEiZs {_LINKING_FILES} -e {shlex.quote(pattern)} /", internal=True
            )
            candidates = decode(done.stdout).split("\0", _MAX_CANDIDATES)
            try:
                found["backlinks"] = await session.call(
                    f"{CONTENT}:backlinks", path, candidates[:-1]
                )
            except CallFailed:
                # Another file, too large to parse, must not cost this page.
                found["backlinks"]["partial"] = True
            found["backlinks"]["partial"] |= bool(candidates[-1]) or bool(done.stderr)
        return found
