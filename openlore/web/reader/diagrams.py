"""The frame in which Mermaid draws diagrams.

A diagram's text is untrusted and Mermaid is a large program, so it runs in an opaque origin with no
network. The reader shows the result as an image, in which no script runs.
"""

import secrets

import attrs
from klein import Klein
from twisted.web.server import Request

from openlore.web.pages import Pages
from openlore.web.responses import HttpError, add_route, send

#: Put among the static files by setup.py when the wheel is built. Without it, the source is shown.
MERMAID = "mermaid.min.js"
_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'nonce-{nonce}'; "
    "style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)


@attrs.frozen
class Diagrams:
    """Serves the frame's page."""

    pages: Pages

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/diagram-frame", self.frame)

    def frame(self, request: Request) -> bytes:
        if not self.pages.has_static(MERMAID):
            raise HttpError(404, "This build has no Mermaid.")
        nonce = secrets.token_urlsafe(16)
        request.setHeader("Content-Security-Policy", _POLICY.format(nonce=nonce))
        request.setHeader("Connection-Allowlist", "(response-origin);webrtc=block")
        html = self.pages.fragment("diagram_frame.html", nonce=nonce)
        return send(request, html.encode(), "text/html; charset=utf-8")
