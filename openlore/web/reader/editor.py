"""Changing files in the browser: edit, create, upload, rename and remove, at /edit/PATH."""

import errno
import hmac
import posixpath
import re
from typing import TYPE_CHECKING, Any

import attrs
from klein import Klein
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from openlore.access.principal import Caller
from openlore.base.errors import Forbidden, Refusal
from openlore.base.text import printable
from openlore.session.session import CallFailed, Session
from openlore.vfs.writing import ABSENT, Action, Conflict, Edit
from openlore.web.context import CONTENT, Web
from openlore.web.errors import as_http_error
from openlore.web.locations import EDITOR, edit_url, page_url, unquoted
from openlore.web.reader.forms import Form, read_form
from openlore.web.reader.project_files import mkdocs_files
from openlore.web.responses import HttpError, add_route, argument, redirect, send

if TYPE_CHECKING:
    from openlore.changes.writer import ChangeService

_BASE = re.compile(rf"[0-9a-f]{{64}}|{ABSENT}")
_FORM_OVERHEAD = 64 * 1024
_FAILURES = (HttpError, Refusal, OSError, CallFailed)


@attrs.frozen
class Editor:
    """Sends a person's changes down the same path as an agent's. `key` signs its forms."""

    writer: "ChangeService"
    key: str = attrs.field(repr=False)
    web: Web

    def add_routes(self, app: Klein) -> None:
        limits = self.web.settings.limits
        self.web.body_limits[f"{EDITOR}/"] = max(
            limits.http_body, limits.file_size + _FORM_OVERHEAD
        )
        self.web.pages.decorators.append(lambda _: {"edit_url": edit_url})
        self.writer.observers.append(lambda _: self.web.page_cache.clear())
        add_route(app, f"{EDITOR}/<path:rest>", self.show)
        add_route(app, f"{EDITOR}/<path:rest>", self.submit, "POST")

    async def show(self, request: Request, rest: str) -> bytes:
        path = _path_of(request)
        if name := argument(request, "new").strip():
            # The usual extension, so that a bare name makes a page that is served.
            name += "" if "." in posixpath.basename(name) else ".md"
            return redirect(request, edit_url(_inside(path, name)))
        async with self.web.session(request) as session:
            mounted = (await self.writer.resolver(session.caller)).view.mount_of(path)
            if not (mounted and mounted[0].writable):
                await deferToThread((await session.view()).lookup, path)
                raise HttpError(
                    403 if session.caller.principal else 401, "You may not change this."
                )
            return self._render(request, await self._values(session, path))

    async def submit(self, request: Request, rest: str) -> bytes:
        """Carry out a form. Whatever goes wrong, the answer holds the text that was typed."""
        path, form = _path_of(request), await deferToThread(read_form, request)
        values: dict[str, Any] = {"page": _bare_page(path), "token": form["token"]}
        try:
            async with self.web.session(request) as session:
                if form["action"] == "preview" and argument(request, "fragment"):
                    html = await session.call(f"{CONTENT}:preview", path, _typed(form))
                    return send(request, html.encode("utf-8", "replace"), "text/plain")
                values = await self._values(session, path)
                if not hmac.compare_digest(form["token"].encode(), values["token"].encode()):
                    raise Forbidden("this form is from another sign-in; send it again")
                if form["action"] == "preview":
                    values["preview"] = await session.call(f"{CONTENT}:preview", path, _typed(form))
                    return self._render(request, values, form)
                try:
                    return await self._change(request, session, values, form)
                except Conflict:
                    values = await self._values(session, path)
                    if "text" in form.fields:
                        values["conflict"] = await _difference(session, values["page"], form)
                    raise
        except _FAILURES as failed:
            error = as_http_error(failed)
            assert error is not None
            problem = _explained(failed, error, form)
            return self._render(request, values | {"problem": problem}, form, error.status)

    async def _change(
        self, request: Request, session: Session, values: dict[str, Any], form: Form
    ) -> bytes:
        edits, location = await _edits(session, values["page"], form)
        outcome = await self.writer.apply(session.caller, *edits)
        if outcome.request:
            held = f"Nothing has changed yet: your change is {outcome.notice}."
            return self._render(request, values | {"held": held}, None, 202)
        return redirect(request, location, 303)

    async def _values(self, session: Session, path: str) -> dict[str, Any]:
        page = await session.call(f"{CONTENT}:open_for_editing", path)
        tree = await session.call(
            f"{CONTENT}:branch", "/", page["path"], await mkdocs_files(self.web)
        )
        return {"page": page, "tree": tree, "token": self._token(session.caller)}

    def _token(self, caller: Caller) -> str:
        """What shows that a form came from our own page, in this very sign-in."""
        signed = f"{caller.principal.id} {caller.principal.credential}" if caller.principal else ""
        return hmac.digest(self.key.encode(), f"edit {signed}".encode(), "sha256").hex()

    def _render(
        self, request: Request, values: dict[str, Any], form: Form | None = None, status: int = 200
    ) -> bytes:
        sent = form.fields if form else {}
        if form and "text" in sent:
            # The base stays the one that the typed text was built on.
            typed = {"text": _typed(form), "base": form["base"], "is_folder": False}
            values = values | {"page": values["page"] | typed, "current": values["page"]["base"]}
        empty = dict.fromkeys(("tree", "problem", "held", "conflict", "preview"))
        return self.web.pages.render(request, "edit.html", status, **(empty | values), sent=sent)


async def _edits(session: Session, page: dict[str, Any], form: Form) -> tuple[list[Edit], str]:
    """The changes that a form asks for, and the URL to go to after them."""
    path, action = page["path"], form["action"]
    if action in ("save", "overwrite"):
        content = await session.call(f"{CONTENT}:encode_like", path, _typed(form))
        base = _base(form["current" if action == "overwrite" else "base"])
        return [Edit(Action.WRITE, path, content, base, merge=action == "save")], page["url"]
    if action in ("upload", "replace") and not form.files:
        raise Refusal("choose a file first")
    if action == "upload":
        paths = [_inside(path, posixpath.basename(name)) for name, _ in form.files]
        pairs = zip(paths, form.files, strict=True)
        return [Edit(Action.WRITE, each, file[1], ABSENT) for each, file in pairs], page["url"]
    if action == "replace":
        return [Edit(Action.WRITE, path, form.files[0][1], _base(form["base"]))], page["url"]
    if action == "mkdir":
        made = _inside(path, form["folder"])
        return [Edit(Action.MKDIR, made)], page_url(made, True)
    parent = posixpath.dirname(path)
    if action == "rename":
        new = _inside(parent, form["to"])
        move = Edit(Action.MOVE, new, expect=ABSENT, source=path)
        return [move], page_url(new, page["is_folder"])
    if action == "remove":
        if page["is_folder"] and form["base"]:
            raise Conflict(errno.EAGAIN, "it is now a folder")
        kind = Action.REMOVE_TREE if page["is_folder"] else Action.REMOVE
        expected = None if page["is_folder"] else _base(form["base"])
        return [Edit(kind, path, expect=expected)], page_url(parent, True)
    raise Refusal("the form names no action")


async def _difference(session: Session, page: dict[str, Any], form: Form) -> Any:
    sides = (page["text"] or "", _typed(form))
    return await session.call(f"{CONTENT}:difference", *(side.encode() for side in sides))


def _explained(failed: Exception, error: HttpError, form: Form) -> str:
    kept = " Your text is below, and is not saved." if "text" in form.fields else ""
    if isinstance(failed, Conflict) and form["action"] in ("upload", "rename"):
        return "Nothing has changed: that name is taken. To replace a file, use its own edit page."
    if isinstance(failed, Conflict):
        return f"Somebody else has changed or created this since you opened it.{kept}"
    if error.status == 401:
        return f"You are not signed in. Sign in in another tab, then send this again.{kept}"
    return f"{error}{kept}"


def _path_of(request: Request) -> str:
    return _inside("/", unquoted(request.path).removeprefix(EDITOR))


def _inside(folder: str, name: str) -> str:
    """The clean path that `name`, which may be absolute, has when counted from `folder`."""
    if not name.strip():
        raise Refusal("give a name")
    return "/" + posixpath.normpath(posixpath.join(folder, name.strip("\t\r\n"))).lstrip("/")


def _base(text: str) -> str:
    if not _BASE.fullmatch(text):
        raise Refusal("the form does not say which version it changes; reload the page")
    return text


def _typed(form: Form) -> str:
    """A browser sends every line end of a text area as CRLF."""
    return form["text"].replace("\r\n", "\n")


def _bare_page(path: str) -> dict[str, Any]:
    """Stands in for a file that cannot be read, so that the typed text can still be shown."""
    name = printable(posixpath.basename(path))
    page = {"path": path, "name": name, "url": page_url(path), "crumbs": []}
    return page | {"is_folder": False, "text": None, "base": ""}
