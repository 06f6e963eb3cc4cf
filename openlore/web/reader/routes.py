"""The tree for people, at /lore/PATH, and its list for language models."""

import re
import string
from urllib.parse import quote

import attrs
from klein import Klein
from twisted.web.server import Request

from openlore.base.errors import ConfigError
from openlore.web.context import CONTENT, Web
from openlore.web.locations import IMAGE_TYPES, READER, page_url, suffix_of, unquoted
from openlore.web.reader.download import disposition, find, send_file
from openlore.web.reader.sandbox import PERMISSIONS, Sandbox, blocks_webrtc
from openlore.web.responses import add_route, argument, redirect, send_text

_TEXT = "text/plain; charset=utf-8"
# Types that no browser runs on our origin. HTML, scripts and all the rest go as plain text.
_RAW_TYPES = IMAGE_TYPES | {"pdf": "application/pdf", "json": "application/json"}
_RAW_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"


@attrs.frozen
class Reader:
    web: Web
    sandbox: Sandbox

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
        """Go to where the caller's shell would start."""
        async with self.web.session(request) as session:
            return redirect(request, page_url(await session.directory(), is_directory=True))

    async def show(self, request: Request, rest: str = "") -> bytes:
        path = unquoted(request.path).removeprefix(READER)
        if argument(request, "raw") or argument(request, "download"):
            return await send_raw(self.web, request, path)
        as_source = bool(argument(request, "source"))
        number = argument(request, "page")
        page_number = int(number) if number.isdecimal() and len(number) < 10 else 1
        async with self.web.session(request) as session:
            page = await session.call(f"{CONTENT}:describe_page", path, as_source, page_number)
            values = {"page": page, "as_source": as_source}
            template = "page.html"
            if page["kind"] == "artifact":
                url = self.sandbox.url_for(session.caller, page["path"], page["docset"])
                values |= {"frame_url": url, "permissions": PERMISSIONS}
                values["runs_scripts"] = blocks_webrtc(request)
                template = "artifact.html" if argument(request, "full") else template
        return self.web.pages.render(request, template, 200, tree=page["tree"], **values)

    async def tree_fragment(self, request: Request) -> bytes:
        """Part of the sidebar: the entries of `folder`, or the files that match `q`."""
        async with self.web.session(request) as session:
            if query := argument(request, "q"):
                found = await session.call(f"{CONTENT}:matching_files", query)
                return self.web.pages.render(request, "matches.html", found=found)
            branch = await session.call(f"{CONTENT}:branch", argument(request, "folder", "/"))
            return self.web.pages.render(request, "tree.html", branch=branch)

    async def llms_text(self, request: Request) -> bytes:
        origin = str(self.web.origins.advertised(request))
        introduction = (
            "Documents served by OpenLore. Each link gives a file's source. "
            f"To search them with a shell, over SSH or MCP, see {origin}/."
        )
        async with self.web.session(request) as session:
            return send_text(
                request, await session.call(f"{CONTENT}:llms_text", origin, introduction)
            )


async def send_raw(web: Web, request: Request, path: str) -> bytes:
    download = bool(argument(request, "download"))
    headers = {
        "Content-Type": _RAW_TYPES.get(suffix_of(path), _TEXT),
        "Content-Disposition": disposition("attachment" if download else "inline", path),
        "Content-Security-Policy": f"sandbox; {_RAW_POLICY}",
    }
    async with web.session(request) as session:
        return await send_file(request, await find(session, path), headers)
