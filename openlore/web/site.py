"""Assembles the site from its sections."""

from collections.abc import Callable, Iterable
from typing import Protocol

from klein import Klein
from twisted.web.server import Request, Site

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.mcp.jsonrpc import Code, RpcError
from openlore.mcp.revisions import VERSION_HEADER
from openlore.mcp.spool import SpoolSpace
from openlore.session.sessions import Sessions
from openlore.web.context import CONTENT, Web
from openlore.web.front import Front, PublicHostKey
from openlore.web.guard import GuardedSite
from openlore.web.legal import Legal
from openlore.web.locations import READER
from openlore.web.mcp import SIGNED_IN, Api, Mcp
from openlore.web.origins import origins_of
from openlore.web.reader import sandbox
from openlore.web.reader.diagrams import Diagrams
from openlore.web.reader.files_api import FilesApi
from openlore.web.reader.routes import Reader
from openlore.web.reader.search import Search
from openlore.web.responses import HttpError, header, redirect, send_json


class Section(Protocol):
    """A group of routes. Any that shows content gets its session from `Web.session`."""

    def add_routes(self, app: Klein) -> None: ...


def make_site(
    settings: Settings,
    sessions: Sessions,
    host_key: PublicHostKey | None,
    sections: Iterable[Callable[[Web], Section]] = (),
    sandbox_key: str | None = None,
) -> Site:
    """The whole site. Each of `sections` is called with the `Web` that the built-in ones share.

    Without a `sandbox_key`, links to artifacts are valid only in this process.
    """
    web = Web(settings, sessions, origins_of(settings))
    web.origins.learn_machine_names(sessions.reactor)
    web.pages.links.append(("Docs", READER))
    web.pages.add_package("openlore.web.reader")
    web.json_prefixes.append(f"{settings.api.path}/")
    # Frames with an opaque origin load these. An artifact's authority is the grant in its path.
    web.cors_prefixes.extend(("/static/", sandbox.PREFIX))
    sessions.preload(CONTENT)
    artifacts = sandbox.Sandbox(web, sandbox_key or sandbox.new_key())
    parts: list[Section] = [web.pages, Front(web, host_key), Reader(web, artifacts), artifacts]
    parts += [Search(web), Diagrams(web.pages), Legal(web), *(make(web) for make in sections)]
    app = Klein()
    # Its redirect would name our own port, not the proxy's.
    app.url_map.merge_slashes = False
    for part in parts:
        part.add_routes(app)
    space = SpoolSpace(settings.limits.held_total)
    if settings.api.enabled:
        Api(web, space).add_routes(app)
        FilesApi(web).add_routes(app)
    if settings.mcp.enabled:
        if any(rule.rule.rstrip("/") == settings.mcp.path for rule in app.url_map.iter_rules()):
            raise ConfigError(f"mcp.path: {settings.mcp.path} is taken by another page")
        Mcp(web, space).add_routes(app)
    return GuardedSite(
        app,
        web.origins,
        lambda request, error: _show_error(web, request, error),
        traffic=sessions.traffic,
        cors_prefixes=web.cors_prefixes,
        body_limits=web.body_limits,
    )


def _show_error(web: Web, request: Request, error: HttpError) -> bytes:
    """The body for an error: JSON-RPC, JSON or a page, as suits the address."""
    path = request.path.decode("latin-1")
    if error.status == 401:
        request.setHeader("WWW-Authenticate", _challenge(web, request, error))
    if path.rstrip("/").removesuffix(SIGNED_IN) == web.settings.mcp.path:
        code = Code.INTERNAL_ERROR if error.status >= 500 else Code.INVALID_REQUEST
        version = header(request, VERSION_HEADER)
        return send_json(request, RpcError(code, str(error)).response(None, version), error.status)
    if path.startswith(tuple(web.json_prefixes)):
        return send_json(request, {"error": str(error)}, error.status)
    for divert in web.diversions:
        if location := divert(request, error):
            return redirect(request, location)
    return web.pages.render_error(request, error)


def _challenge(web: Web, request: Request, error: HttpError) -> str:
    """The `WWW-Authenticate` header of a 401: the error's own, with the site's parameters."""
    scheme, _, own = error.headers.get("WWW-Authenticate", "Bearer").partition(" ")
    added = {
        name: value for get in web.challenge_parameters for name, value in get(request).items()
    }
    parameters = [own, *(f'{name}="{value}"' for name, value in added.items())]
    return f"{scheme} {', '.join(filter(None, parameters))}".rstrip()
