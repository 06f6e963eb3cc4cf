"""The changes to a file or a folder, what each did, and bringing back what was there."""

import math
import posixpath
from contextlib import closing, suppress
from itertools import groupby, takewhile
from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.base.errors import Forbidden, NotFound, Refusal, StateConflict
from openlore.changes import history
from openlore.changes.paths import PathResolver
from openlore.commands.changing.requests import HistoryEntry, Reverted
from openlore.db import journal
from openlore.vfs.errors import describe
from openlore.vfs.writing import Action, Conflict, Edit
from openlore.web.console.differences import difference
from openlore.web.console.filters import history_url
from openlore.web.locations import unquoted
from openlore.web.responses import argument
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter

_MOST = 200


@frozen
class HistoryPages:
    """`/history/PATH`."""

    router: PageRouter

    def add_routes(self) -> None:
        for rule in ("/history/", "/history/<path:rest>"):
            self.router.page(rule, self.show)
            self.router.form(rule, self.restore, self.show)

    async def show(self, viewer: SignedInRequest, rest: str = "") -> Page:
        path, version = _path(viewer), argument(viewer.request, "version")
        resolver = await self.router.writer.resolver(viewer.caller)
        values = await self.router.database.read(_overview, resolver, path, version)
        if chosen := values["chosen"]:
            sides = (chosen.before or b"", chosen.after or b"")
            values["difference"] = await difference(self.router, viewer, *sides)
        return Page("history.html", values, at=path)

    async def restore(self, viewer: SignedInRequest, form: Form, rest: str = "") -> FormResult:
        """Undo one `change`, bring back a removed `folder`, or restore a `version`."""
        path, writer = _path(viewer), self.router.writer
        try:
            if form["change"]:
                notice = _describe(await writer.undo(viewer.caller, form["change"]))
            elif form["folder"]:
                resolver = await writer.resolver(viewer.caller)
                at = await self.router.database.read(_before_removal, resolver, path)
                notice = _describe(await writer.restore_folder(viewer.caller, path, at))
            else:
                notice = await self._restore_version(viewer, form, path)
        except Conflict:
            raise StateConflict("the file changed after you opened this page; look again") from None
        except OSError as error:
            raise StateConflict(f"not restored: {describe(error)}") from None
        return FormResult(notice, history_url(path), audited=False)

    async def _restore_version(self, viewer: SignedInRequest, form: Form, path: str) -> str:
        if not (form["version"] and form["current"]):
            raise Refusal("name the version to restore, and the file's current hash")
        resolver = await self.router.writer.resolver(viewer.caller)
        version, content = await self.router.database.read(
            history.old_version, resolver, path, form["version"]
        )
        edit = Edit(Action.RESTORE, path, content, form["current"])
        if held := (await self.router.writer.apply(viewer.caller, edit)).notice:
            return f"Restoring version {version} is {held}."
        return f"Restored version {version}."


def _path(viewer: SignedInRequest) -> str:
    return posixpath.normpath("/" + unquoted(viewer.request.path)[len("/history") :].lstrip("/"))


def _overview(
    connection: Connection, resolver: PathResolver, path: str, version: str
) -> dict[str, Any]:
    changes = history.history(connection, resolver, path, _MOST + 1)
    chosen, hides_content = None, False
    if changes and resolver.mount_top(path):
        try:
            chosen = history.compare(connection, resolver, path, version)
        except Forbidden:
            hides_content = True
    is_folder = bool(changes) and chosen is None and not hides_content
    # A command's changes are undone together, so only its newest gets a button.
    newest = {each.change: each for each in reversed(changes) if each.change}
    undoable = [each for each in newest.values() if is_folder and _writes(resolver, each)]
    is_removed = is_folder and not resolver.view.exists(path) and _writes(resolver, changes[0])
    return {
        "path": path,
        "changes": changes[:_MOST],
        "more": len(changes) > _MOST,
        "chosen": chosen,
        "hides_content": hides_content,
        "undoable": undoable,
        "is_removed": is_removed,
    }


def _writes(resolver: PathResolver, change: HistoryEntry) -> bool:
    with suppress(OSError):
        return resolver.locate(change.path).is_writable
    return False


def _before_removal(connection: Connection, resolver: PathResolver, path: str) -> float:
    """The last moment at which a removed folder was whole.

    A folder is often emptied before it goes, so this precedes the last command that removed files.
    """
    removal = None
    if path.isprintable() and not resolver.view.exists(path):
        with closing(journal.below(connection, resolver.tops(path))) as entries:
            removals = takewhile(lambda entry: entry.leaves_nothing, entries)
            for _, command in groupby(removals, lambda entry: entry.change or entry.batch):
                removed = list(command)
                removal = removed[-1]
                if not all(entry.is_about_folder for entry in removed):
                    break
    if removal is None:
        raise NotFound("there is no removed folder here")
    return math.nextafter(removal.time, 0)


def _describe(reverted: Reverted) -> str:
    if reverted.notice:
        return f"Restoring is {reverted.notice}."
    restored, removed = (
        sum(action == wanted for action, _ in reverted.paths) for wanted in ("restore", "remove")
    )
    if not reverted.paths:
        return "There was nothing to restore."
    notice = f"Restored {restored} file{'' if restored == 1 else 's'}"
    return f"{notice}, and removed {removed}." if removed else f"{notice}."
