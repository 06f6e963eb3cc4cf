"""The dashboard's routes and its listener."""

import secrets
import socket
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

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
from openlore.knowledge.config import load_config
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.scope import Project, open_project
from openlore.web.dashboard import views
from openlore.web.dashboard.link_auth import LinkAuth
from openlore.web.dashboard.views import Done, Form, Page
from openlore.web.guard import GuardedSite
from openlore.web.origins import Origin, Origins
from openlore.web.pages import Pages
from openlore.web.reader.content import markdown
from openlore.web.responses import HttpError, add_route, body, redirect

View = Callable[[Project, Form], Page | Done]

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
    def __init__(self, root: str | None, entrance: LinkAuth) -> None:
        self._root = root
        self._entrance = entrance
        self._pages = Pages([__name__.rpartition(".")[0]])
        self._pages.filters.update(prose=_prose, moment=_moment, entry_url=views.entry_url)
        #: What a form did, until the page that it leads to has shown it.
        self._messages: dict[str, list[str]] = {}

    def site(self, host: str) -> GuardedSite:
        app = Klein()
        self._pages.add_routes(app)
        add_route(app, "/enter", self._entrance.enter)
        for (method, path), view in _ROUTES.items():
            add_route(app, path, self._handler(view), method)
        traffic = Traffic(Settings(), Metrics(), time.monotonic)
        return GuardedSite(app, Origins(host), self._pages.render_error, traffic=traffic)

    def _handler(self, view: View) -> Callable[[Request], Any]:
        async def handle(request: Request) -> bytes:
            self._entrance.check(request)
            data = body(request) if request.method == b"POST" else request.uri.partition(b"?")[2]
            form = dict(parse_qsl(data.decode(errors="replace"), keep_blank_values=True))
            messages = self._messages.pop(form.pop("done", ""), [])
            outcome = await deferToThread(self._run, view, form)
            if isinstance(outcome, Done):
                name = secrets.token_hex(4)
                self._messages[name] = outcome.messages
                joint = "&" if "?" in outcome.location else "?"
                return redirect(request, f"{outcome.location}{joint}done={name}", 303)
            values = {"messages": messages, "section": outcome.name, **outcome.values}
            template = f"knowledge_{outcome.name}.html"
            return self._pages.render(request, template, outcome.status, **values)

        return handle

    def _run(self, view: View, form: Form) -> Page | Done:
        try:
            with open_project(load_config(self._root)) as project:
                outcome = view(project, form)
        except KnowledgeError as error:
            raise HttpError(400, str(error)) from None
        if isinstance(outcome, Done):
            return outcome
        shared = {"config": project.config, "form": form, "problem": None}
        return Page(outcome.name, shared | outcome.values, outcome.status)


def _prose(text: str) -> Markup:
    def relink(url: str, is_image: bool) -> str | None:
        return url if not is_image and url.startswith(("https://", "http://", "#")) else None

    return Markup(markdown.render(text, relink).html)


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def run_dashboard(root: str | None, host: str, port: int, announce: Callable[[str], None]) -> None:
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
    entrance = LinkAuth(Origin("http", host, listener.getsockname()[1]), announce)
    with listener:
        listener.setblocking(False)
        reactor.adoptStreamPort(listener.fileno(), family, Dashboard(root, entrance).site(host))
    entrance.offer_link("Open this link, which works once")
    reactor.run()
