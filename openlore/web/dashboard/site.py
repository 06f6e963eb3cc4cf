"""The dashboard's routes and its listener."""

import re
import secrets
import socket
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

import comrak
from klein import Klein
from markupsafe import Markup
from twisted.internet.threads import deferToThread
from twisted.logger import (
    FilteringLogObserver,
    LogLevel,
    LogLevelFilterPredicate,
    globalLogBeginner,
    textFileLogObserver,
)
from twisted.web.server import Request

from openlore.access.traffic.admission import Traffic
from openlore.base.config.hosts import is_loopback
from openlore.base.config.settings import Settings
from openlore.base.metrics import Metrics
from openlore.knowledge.config import config_at
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.scope import Project, open_project
from openlore.web.dashboard import views
from openlore.web.dashboard.link_auth import LinkAuth
from openlore.web.dashboard.views import Form, FormResult, Page
from openlore.web.guard import GuardedSite
from openlore.web.origins import Origin, Origins
from openlore.web.pages import Pages
from openlore.web.responses import HttpError, add_route, body, redirect

View = Callable[[Project, Form], Page | FormResult]

_ROUTES: dict[tuple[str, str], View] = {
    ("GET", "/"): views.overview,
    ("GET", "/browse"): views.browse,
    ("GET", "/entry"): views.entry,
    ("GET", "/new"): views.new_form,
    ("GET", "/edit"): views.edit_form,
    ("GET", "/conflicts"): views.conflicts,
    ("GET", "/sync"): views.sync_status,
    ("POST", "/save"): views.save,
    ("POST", "/delete"): views.delete,
    ("POST", "/negate"): views.negate,
    ("POST", "/promote"): views.promote,
    ("POST", "/conflicts"): views.settle,
    ("POST", "/sync"): views.sync_now,
}


class Dashboard:
    """Serves the knowledge of the project at `folder`, reading its config for each request."""

    def __init__(self, folder: str, link_auth: LinkAuth) -> None:
        self._folder = folder
        self._link_auth = link_auth
        self._pages = Pages([__name__.rpartition(".")[0]])
        self._pages.filters.update(prose=_prose, moment=_moment, entry_url=views.entry_url)
        #: What a form did, until the page that it leads to has shown it.
        self._results: dict[str, FormResult] = {}

    def site(self, host: str) -> GuardedSite:
        app = Klein()
        self._pages.add_routes(app)
        add_route(app, "/enter", self._link_auth.enter)
        for (method, path), view in _ROUTES.items():
            add_route(app, path, self._handler(view), method)
        traffic = Traffic(Settings(), Metrics(), time.monotonic)
        return GuardedSite(app, Origins(host), self._pages.render_error, traffic=traffic)

    def _handler(self, view: View) -> Callable[[Request], Any]:
        async def handle(request: Request) -> bytes:
            self._link_auth.check(request)
            data = body(request) if request.method == b"POST" else request.uri.partition(b"?")[2]
            form = dict(parse_qsl(data.decode(errors="replace"), keep_blank_values=True))
            result = self._results.pop(form.pop("done", ""), None)
            outcome = await deferToThread(self._run, view, form)
            if isinstance(outcome, FormResult):
                name = secrets.token_hex(4)
                self._results[name] = outcome
                joint = "&" if "?" in outcome.location else "?"
                return redirect(request, f"{outcome.location}{joint}done={name}", 303)
            values = {"result": result, "section": outcome.name, **outcome.values}
            template = f"knowledge_{outcome.name}.html"
            return self._pages.render(request, template, outcome.status, **values)

        return handle

    def _run(self, view: View, form: Form) -> Page | FormResult:
        try:
            with open_project(config_at(self._folder)) as project:
                outcome = view(project, form)
        except KnowledgeError as error:
            raise HttpError(400, str(error)) from None
        if isinstance(outcome, FormResult):
            return outcome
        shared = {"config": project.config, "form": form, "problem": None}
        return Page(outcome.name, shared | outcome.values, outcome.status)


def _prose(text: str) -> Markup:
    """Render Markdown. Entries are full of `List<String>` and `<branch>`, so HTML shows as text."""
    extensions, options = comrak.ExtensionOptions(), comrak.RenderOptions()
    extensions.table = options.escape = True
    html = comrak.render_markdown(text, extension_options=extensions, render_options=options)
    # An image would tell its host when the entry is read.
    return Markup(re.sub(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>', r"[image: \2 \1]", html))


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def run_dashboard(folder: str, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted."""
    from twisted.internet import reactor as default_reactor

    reactor: Any = default_reactor
    if not is_loopback(host):
        raise KnowledgeError("the dashboard listens on loopback only; reach it with `ssh -L`")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise KnowledgeError(
            f"cannot listen on port {port}: {error.strerror}; try --port"
        ) from None
    failures = LogLevelFilterPredicate(LogLevel.error)
    log = FilteringLogObserver(textFileLogObserver(sys.stderr), [failures])
    globalLogBeginner.beginLoggingTo([log], redirectStandardIO=False)
    link_auth = LinkAuth(Origin("http", host, listener.getsockname()[1]), announce)
    with listener:
        listener.setblocking(False)
        reactor.adoptStreamPort(listener.fileno(), family, Dashboard(folder, link_auth).site(host))
    link_auth.offer_link("Open this link, which works once")
    reactor.run()
