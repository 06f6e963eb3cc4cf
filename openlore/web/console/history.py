"""The changes to a file or a folder, what each did, and bringing a version back."""

import posixpath
from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.base.errors import NotFound, Refusal, StateConflict
from openlore.changes import history
from openlore.changes.disk_state import take_snapshot
from openlore.changes.paths import PathResolver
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
    router: PageRouter

    def add_routes(self) -> None:
        self.router.page("/history/", self.show)
        self.router.page("/history/<path:rest>", self.show)
        self.router.form("/history/<path:rest>", self.restore, self.show)

    async def show(self, viewer: SignedInRequest, rest: str = "") -> Page:
        path, database = _path(viewer), self.router.database
        reach = await self.router.writer.reach(viewer.caller)
        changes = await database.read(history.history, reach, path, _MOST + 1)
        values: dict[str, Any] = {"path": path, "changes": changes[:_MOST]}
        values |= {"more": len(changes) > _MOST, "chosen": None}
        is_file = changes and all(change["path"] == changes[0]["path"] for change in changes)
        if is_file and (
            chosen := await database.read(
                _version, reach, path, argument(viewer.request, "version")
            )
        ):
            values["chosen"] = chosen
            values["difference"] = await difference(self.router, viewer, *chosen.pop("contents"))
        return Page("history.html", values, at=path)

    async def restore(self, viewer: SignedInRequest, form: Form, rest: str) -> FormResult:
        path, writer = _path(viewer), self.router.writer
        if not (form["version"] and form["current"]):
            raise Refusal("name the version to restore, and the file's current hash")
        reach = await writer.reach(viewer.caller)
        version, content = await self.router.database.read(
            history.old_version, reach, path, form["version"]
        )
        try:
            outcome = await writer.apply(
                viewer.caller, Edit(Action.RESTORE, path, content, form["current"])
            )
        except Conflict:
            raise StateConflict("The file changed after you opened this page; look again") from None
        except OSError as error:
            raise StateConflict(f"Not restored: {describe(error)}") from None
        notice = f"Restored version {version}."
        if outcome.notice:
            notice = f"Restoring version {version} is {outcome.notice}."
        return FormResult(notice, history_url(path), audited=False)


def _path(viewer: SignedInRequest) -> str:
    return posixpath.normpath("/" + unquoted(viewer.request.path)[len("/history") :].lstrip("/"))


def _version(
    connection: Connection, reach: PathResolver, path: str, wanted: str
) -> dict[str, Any] | None:
    """None for a folder. Without `wanted`, the latest."""
    if reach.view.is_directory(path):
        return None
    target = reach.locate(path)
    entries = journal.versions(connection, target.file)
    if (
        not entries
        or entries[0].base.startswith("tree:")
        or not target.source.admits(target.inner, False)
    ):
        return None
    entry = next((each for each in entries if wanted in ("", str(each.version))), None)
    if entry is None:
        raise NotFound("that version is not kept")
    before, after = (journal.content(connection, at or "") for at in (entry.base, entry.hash))
    current = take_snapshot(target.host_path, deep=False).digest
    kept = after if entry.hash else before
    restorable = kept is not None and current != (entry.hash or entry.base)
    return {
        "entry": entry,
        "current": current,
        "exists": reach.view.exists(path),
        "restorable": restorable and target.holding.writes,
        "base_lost": before is None and len(entry.base) == 64,
        "contents": (before or b"", after or b""),
    }
