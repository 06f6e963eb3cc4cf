"""HTML artifacts, run where they can do no harm.

A page runs in an opaque origin, so it has no cookie and no way to our other routes. Its authority
is instead a sealed grant in its URL, which relative links inherit: one folder of one docset, as
the viewer sees it, for a short time.
"""

import json
import mimetypes
import posixpath
import re
import secrets

import attrs
from cryptography.fernet import Fernet, InvalidToken
from klein import Klein
from twisted.web.server import Request

from openlore.access.principal import Caller
from openlore.base.errors import Forbidden, Unauthenticated
from openlore.base.text import printable
from openlore.documents.formats import format_of
from openlore.vfs.errors import not_found
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import below
from openlore.vfs.titles import is_page
from openlore.web.context import Web
from openlore.web.locations import IMAGE_TYPES, page_url, quoted, suffix_of, unquoted
from openlore.web.reader.download import find, send_file
from openlore.web.responses import HttpError, add_route, header, redirect, send

PREFIX = "/sandbox/"
GRANT_SECONDS = 3600
PERMISSIONS = "allow-scripts allow-forms allow-modals allow-pointer-lock allow-downloads"

# Python's own table, which unlike the host's is the same everywhere.
_TYPES = {suffix[1:]: kind for suffix, kind in mimetypes.MimeTypes().types_map[True].items()}
_TYPES |= IMAGE_TYPES | {"js": "text/javascript", "mjs": "text/javascript"}

# A content policy does not bind WebRTC. The Connection-Allowlist header does, in this version of
# Chromium (the one tested) and later.
_BLOCKS_WEBRTC_SINCE = 156


def blocks_webrtc(request: Request) -> bool:
    """Whether the browser is known to keep an artifact's scripts off the network altogether."""
    found = re.search(r"Chrome/([0-9]{1,5})\.", header(request, "user-agent") or "")
    return found is not None and int(found[1]) >= _BLOCKS_WEBRTC_SINCE


def new_key() -> str:
    """A key for sealing grants."""
    return Fernet.generate_key().decode()


@attrs.frozen
class Sandbox:
    """Makes grants, and serves the files that they cover."""

    web: Web
    _key: str = attrs.field(repr=False)

    @property
    def _seal(self) -> Fernet:
        return Fernet(self._key)

    def add_routes(self, app: Klein) -> None:
        add_route(app, PREFIX + "<grant>/", self.serve)
        add_route(app, PREFIX + "<grant>/<path:rest>", self.serve)

    def url_for(self, viewer: Caller, path: str, docset: str) -> str:
        """The URL that runs the page at `path`, which lies in the docset mounted at `docset`."""
        folder, name = posixpath.split(path)
        grant = self._seal.encrypt(json.dumps([viewer.to_json(), folder, docset]).encode()).decode()
        return f"{PREFIX}{grant}/{quoted(name)}"

    async def serve(self, request: Request, grant: str, rest: str = "") -> bytes:
        viewer, folder, docset = self._open(grant)
        relative = unquoted(request.path.split(b"/", 3)[3])
        with self.web.sessions.open(viewer) as session:
            path = f"{folder}/{relative}"
            if not relative or relative.endswith("/"):
                path += "index.html"
            try:
                node = await find(session, path)
            except Unauthenticated as denial:
                raise Forbidden(f"access denied: {denial}") from None
            # Judged by the real file, with `..`, links and text forms resolved.
            real = node.original or node
            inside = below(real.path, folder)
            if inside is None or real.mount is None or real.mount.at != docset:
                raise not_found()
            if node.is_directory:
                return redirect(request, f"{PREFIX}{grant}/{quoted(inside)}".rstrip("/") + "/")
            if _is_link_to_document(request, node):
                return self._hand_over(request, node.path)
            headers = {
                "Content-Type": _content_type(path),
                "Content-Security-Policy": self._policy(request, grant),
                "Connection-Allowlist": "(response-origin);webrtc=block",
                "Referrer-Policy": "no-referrer",
                "X-DNS-Prefetch-Control": "off",
            }
            return await send_file(request, session, node, headers)

    def _hand_over(self, request: Request, path: str) -> bytes:
        """A page that asks the reader around the frame to open `path`, which the frame cannot."""
        nonce = secrets.token_urlsafe(16)
        # Its link is for a frame whose scripts are off. No artifact's own policy has this flag.
        policy = (
            "sandbox allow-scripts allow-top-navigation-by-user-activation; "
            f"default-src 'none'; script-src 'nonce-{nonce}'"
        )
        request.setHeader("Content-Security-Policy", policy)
        values = {"nonce": nonce, "url": page_url(path), "path": printable(path)}
        html = self.web.pages.fragment("hand_over.html", **values)
        return send(request, html.encode(), "text/html; charset=utf-8")

    def _open(self, grant: str) -> tuple[Caller, str, str]:
        try:
            viewer, folder, docset = json.loads(self._seal.decrypt(grant.encode(), GRANT_SECONDS))
        except (InvalidToken, ValueError):
            raise HttpError(403, "This link has expired. Reload the page in the reader.") from None
        return Caller.from_json(viewer), folder, docset

    def _policy(self, request: Request, grant: str) -> str:
        origins = self.web.origins
        # A proxy may rewrite Host, so the browser could be using either address.
        ours = [origins.addressed(request), *origins.configured]
        # A policy cannot spell an IPv6 address, or a name with an underscore.
        sources = " ".join(
            "'self'" if set(origin.host) & set(":_") else f"{origin}{PREFIX}{grant}/"
            for origin in ours
        )
        return (
            f"sandbox {PERMISSIONS}; "
            f"default-src {sources} data: blob: 'unsafe-inline' 'unsafe-eval'; "
            "form-action 'none'"
        )


def _is_link_to_document(request: Request, file: VirtualPath) -> bool:
    """Whether the frame is navigating to a file that the reader shows better than a browser."""
    is_navigation = (header(request, "accept") or "").startswith("text/html")
    is_document = is_page(file.name) or suffix_of(file.name) in ("csv", "tsv")
    return is_navigation and is_document and format_of(file.name) != "html"


def _content_type(path: str) -> str:
    kind = _TYPES.get(suffix_of(path), "text/plain")
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind
