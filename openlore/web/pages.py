"""HTML pages from the shared templates, and the static files that they link to."""

import functools
import hashlib
import secrets
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from importlib import resources
from importlib.resources.abc import Traversable

import jinja2
from klein import Klein
from markupsafe import Markup
from twisted.web.server import Request

from openlore.base.version import VERSION
from openlore.web.responses import HttpError, add_route, send

_STATIC_TYPES = {
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}
# Served documents share this origin, so scripts are allowed by nonce and not by 'self'.
_POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; frame-src 'self'; object-src 'self'; form-action {forms}; "
    "base-uri 'none'; frame-ancestors 'none'"
)


class Pages:
    """Renders templates that extend `base.html`.

    Each of `packages` adds its templates/ and static/. A package fills the slots of the shared
    pages with templates named `slot_NAME.html`.
    """

    def __init__(self, packages: Sequence[str] = ()) -> None:
        self.links: list[tuple[str, str]] = []
        """Labels and targets in the top bar."""
        self.filters: dict[str, Callable[..., object]] = {}
        self.decorators: list[Callable[[Request], Mapping[str, object]]] = []
        """Each gives further values to every template, such as who is signed in."""
        self._loaded: dict[str, tuple[bytes, str]] = {}
        self._packages = ["openlore.web", *packages]

    def add_package(self, package: str) -> None:
        """Add a package's templates and static files. Call it before the first request."""
        self._packages.append(package)

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/static/<name>", self._serve_static)

    def render(self, request: Request, template: str, status: int = 200, **values: object) -> bytes:
        """Send a page. The value `forms_lead_to` is a further origin that forms may reach."""
        nonce = secrets.token_urlsafe(16)
        forms = f"'self' {values.get('forms_lead_to', '')}".strip()
        request.setHeader("Content-Security-Policy", _POLICY.format(nonce=nonce, forms=forms))
        for decorate in self.decorators:
            values = {**decorate(request), **values}
        html = self._environment.get_template(template).render(nonce=nonce, **values)
        return send(request, html.encode("utf-8", "replace"), "text/html; charset=utf-8", status)

    def fragment(self, template: str, **values: object) -> Markup:
        """A template's HTML, without the values that depend on the request."""
        return Markup(self._environment.get_template(template).render(**values))

    def has_static(self, name: str) -> bool:
        return name in self._static

    def render_error(self, request: Request, error: HttpError) -> bytes:
        phrase = HTTPStatus(error.status).phrase.capitalize()
        return self.render(request, "error.html", error.status, phrase=phrase, message=str(error))

    @functools.cached_property
    def _environment(self) -> jinja2.Environment:
        environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in self._packages]),
            autoescape=True,
            auto_reload=False,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.globals.update(static=self._static_url, links=self.links, version=VERSION)
        environment.globals.update(has_static=self.has_static)
        environment.filters.update(self.filters)
        return environment

    @functools.cached_property
    def _static(self) -> dict[str, Traversable]:
        folders = [resources.files(name) / "static" for name in self._packages]
        return {
            file.name: file
            for folder in folders
            if folder.is_dir()
            for file in folder.iterdir()
            if file.name.rpartition(".")[2] in _STATIC_TYPES
        }

    def _load(self, name: str) -> tuple[bytes, str]:
        """A static file's content, and a version for its URL."""
        if name not in self._loaded:
            content = self._static[name].read_bytes()
            self._loaded[name] = content, hashlib.sha256(content).hexdigest()[:10]
        return self._loaded[name]

    def _static_url(self, name: str) -> str:
        return f"/static/{name}?v={self._load(name)[1]}"

    def _serve_static(self, request: Request, name: str) -> bytes:
        if name not in self._static:
            raise HttpError(404, "There is no such file.")
        request.setHeader("Cache-Control", "public, max-age=31536000, immutable")
        return send(request, self._load(name)[0], _STATIC_TYPES[name.rpartition(".")[2]])
