"""HTML artifacts, run where they can do no harm.

A page runs in an opaque origin, so it has no cookie and no way to our other routes. Its authority
is instead a sealed grant in its URL, which relative links inherit: one folder, as the viewer sees
it, for a short time.
"""

import json
import mimetypes
import posixpath

import attrs
from cryptography.fernet import Fernet, InvalidToken
from klein import Klein
from twisted.web.server import Request

from openlore.access.principal import Caller
from openlore.vfs.errors import not_found
from openlore.vfs.source import below
from openlore.web.context import Web
from openlore.web.locations import IMAGE_TYPES, quoted, suffix_of, unquoted
from openlore.web.reader.download import find, send_file
from openlore.web.responses import HttpError, add_route, redirect

PREFIX = "/sandbox/"
GRANT_SECONDS = 3600
PERMISSIONS = "allow-scripts allow-forms allow-modals allow-pointer-lock allow-downloads"

# Python's own table, which unlike the host's is the same everywhere.
_TYPES = {suffix[1:]: kind for suffix, kind in mimetypes.MimeTypes().types_map[True].items()}
_TYPES |= IMAGE_TYPES | {"js": "text/javascript", "mjs": "text/javascript"}


def new_key() -> str:
    return Fernet.generate_key().decode()


@attrs.frozen
class Sandbox:
    web: Web
    _key: str = attrs.field(repr=False)

    @property
    def _seal(self) -> Fernet:
        return Fernet(self._key)

    def add_routes(self, app: Klein) -> None:
        add_route(app, PREFIX + "<grant>/", self.serve)
        add_route(app, PREFIX + "<grant>/<path:rest>", self.serve)

    def url_for(self, viewer: Caller, path: str) -> str:
        folder, name = posixpath.split(path)
        grant = self._seal.encrypt(json.dumps([viewer.to_json(), folder]).encode()).decode()
        return f"{PREFIX}{grant}/{quoted(name)}"

    async def serve(self, request: Request, grant: str, rest: str = "") -> bytes:
        viewer, folder = self._open(grant)
        relative = unquoted(request.path.split(b"/", 3)[3])
        # So that a script can tell a missing file from a blocked one.
        request.setHeader("Access-Control-Allow-Origin", "*")
        request.setHeader("Cross-Origin-Resource-Policy", "cross-origin")
        with self.web.session_for(viewer) as session:
            path = f"{folder}/{relative}"
            if not relative or relative.endswith("/"):
                path += "index.html"
            node = await find(session, path)
            # The node's own path has `..` and links resolved.
            inside = below(node.path, folder)
            if inside is None:
                raise not_found()
            if node.is_directory:
                return redirect(request, f"{PREFIX}{grant}/{quoted(inside)}".rstrip("/") + "/")
            headers = {
                "Content-Type": _content_type(path),
                "Content-Security-Policy": self._policy(request, grant),
                "Referrer-Policy": "no-referrer",
                "X-DNS-Prefetch-Control": "off",
            }
            return await send_file(request, node, headers)

    def _open(self, grant: str) -> tuple[Caller, str]:
        try:
            viewer, folder = json.loads(self._seal.decrypt(grant.encode(), GRANT_SECONDS))
        except InvalidToken:
            raise HttpError(403, "This link has expired. Reload the page in the reader.") from None
        return Caller.from_json(viewer), folder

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


def _content_type(path: str) -> str:
    kind = _TYPES.get(suffix_of(path), "text/plain")
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind
