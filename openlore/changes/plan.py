"""From an edit to what exactly would be done, once its preconditions hold."""

import errno
import os
from functools import cached_property
from hashlib import sha256

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.policy.docsets import AccessLevel
from openlore.access.principal import Caller
from openlore.base.config.limits import Limits
from openlore.base.text import timestamp
from openlore.changes.disk_state import (
    DIRECTORY,
    LINK,
    SPECIAL,
    DiskState,
    read_file,
    take_snapshot,
    under,
)
from openlore.changes.paths import Target, denied
from openlore.db import journal
from openlore.vfs.errors import failure, not_found
from openlore.vfs.source import join
from openlore.vfs.view import View
from openlore.vfs.writing import ABSENT, Action, Conflict, Edit


class DeletedSinceRead(Conflict):
    """What the agent saw was removed. It cannot read that anew, so it is told only once."""


@frozen
class Plan:
    target: Target
    action: Action
    before: DiskState
    #: The whole new file; None for a removal or a directory.
    content: bytes | None = None

    @cached_property
    def digest(self) -> str | None:
        return None if self.content is None else sha256(self.content).hexdigest()

    @property
    def changes_nothing(self) -> bool:
        return self.before.is_file and self.digest == self.before.digest

    @property
    def host_paths(self) -> list[str]:
        return [under(self.target.host_path, path) for path in self.before.entries or [""]]


def make_plan(view: View, target: Target, edit: Edit, limits: Limits) -> Plan:
    action = edit.action
    before = take_snapshot(target.host_path, deep=action.removes)
    if action.removes:
        _check_removal(view, target, action, before)
        return Plan(target, action, before)
    if action is Action.MKDIR:
        if before.exists:
            raise failure(errno.EEXIST)
        return Plan(target, action, before)
    if before.exists and not before.is_file:
        raise failure(errno.EISDIR) if before.is_directory else denied("the name is taken")
    content = edit.content
    if action in (Action.APPEND, Action.TOUCH) and before.exists:
        content = read_file(target.host_path, limits.file_size) + content
    _check_size(target, action, len(content), limits)
    return Plan(target, action, before, content)


def check_precondition(connection: Connection, caller: Caller, plan: Plan, edit: Edit) -> None:
    """Raises `Conflict` if the file is not what the edit expects, or what its agent last saw."""
    target, current = plan.target, plan.before.digest
    expected = edit.expect
    if expected is None:
        blind = target.holding.docset.conflict_policy == "last_write_wins"
        if blind or plan.action is not Action.WRITE or plan.changes_nothing:
            return
        expected = journal.last_seen(connection, caller.agent, target.file) or current
    if expected == current:
        return
    last = journal.latest(connection, target.file)
    ours = last and last.action != journal.OUTSIDE and (last.hash or ABSENT) == current
    by = "on the server's disk"
    if last and ours:
        agent = f" (as {last.agent})" if last.agent and last.agent != last.identity else ""
        by = f"by {last.identity}{agent} at {timestamp(last.time)}"
    if current == ABSENT:
        advice = "write again to create it anew" if edit.expect is None else "nothing was written"
        raise DeletedSinceRead(
            errno.EAGAIN, f"file changed concurrently: it was removed {by}; {advice}"
        )
    what = "it already exists, written" if expected == ABSENT else "it was changed"
    raise Conflict(
        errno.EAGAIN,
        f"file changed concurrently: {what} {by}; "
        f"re-read it (cat {target.path}), merge your change and write again",
    )


def _check_size(target: Target, action: Action, size: int, limits: Limits) -> None:
    if size > limits.file_size:
        raise failure(errno.EFBIG, limits.message("file_size"))
    largest = target.holding.docset.max_write_size
    if size > largest and (action is Action.PUBLISH or target.holding.grant is AccessLevel.PUBLISH):
        raise failure(errno.EFBIG, f"too large: this inbox's max_write_size is {largest} bytes")


def _check_removal(view: View, target: Target, action: Action, before: DiskState) -> None:
    if not before.exists:
        raise not_found()
    if action is Action.REMOVE and len(before.entries) > 1:
        raise failure(errno.ENOTEMPTY)
    for path, kind in before.entries.items():
        inner = join(target.inner, path)
        if kind == LINK:
            shown = view.exists(under(target.path, path))
        else:
            shown = kind != SPECIAL and target.source.admits(inner, kind == DIRECTORY)
        if not shown:
            raise denied("it holds files that are not in your view")
        if os.fsencode(inner).decode("utf-8", "replace") != inner:
            raise failure(errno.EILSEQ, "it holds a name that is not valid UTF-8")
