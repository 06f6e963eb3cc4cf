"""Refuses changes that would pass a quota or fill the disk. Removals are always allowed."""

import errno
import math
import os
import posixpath
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection

from openlore.access.principal import Caller
from openlore.base.config.limits import Limits
from openlore.changes.paths import Target
from openlore.changes.plan import Step
from openlore.db import usage
from openlore.db.journal import FileId
from openlore.db.usage import Owner
from openlore.vfs.errors import failure

#: On a small disk, writes must leave this share of it free instead of `limits.free_space`.
_SMALL_DISK_SHARE = 10
_NEARLY_FULL = "the server's disk is nearly full (see limits.free_space)"
_HOW_TO_FREE = "rm frees files, and the operator can purge their history"


def account_of(caller: Caller) -> str:
    """Whose quota the caller's changes count against."""
    return caller.principal.id if caller.principal else "anonymous"


def project_of(target: Target) -> FileId | None:
    """The folder of the docset whose quota covers the target. A served folder has none."""
    if not target.store.managed:
        return None
    subtrees = [place.subtree for place in target.holding.docset.places if place.store.managed]
    return FileId(target.store.name, posixpath.commonpath(subtrees) or target.mount_top.path)


def disk_fault(limits: Limits, folder: str) -> str | None:
    """Why the disk of `folder` takes no more writes, or None if it does."""
    return _NEARLY_FULL if _room(limits, folder) < 0 else None


def _room(limits: Limits, folder: str) -> float:
    """The bytes that writes may still take on the disk of `folder`."""
    disk = os.statvfs(folder)
    reserve = min(limits.free_space, disk.f_blocks * disk.f_frsize // _SMALL_DISK_SHARE)
    return disk.f_bavail * disk.f_frsize - reserve if disk.f_blocks else math.inf


class DiskSpace:
    """The room on the disks, within one transaction. Each disk is asked once."""

    def __init__(self, limits: Limits, data_dir: str) -> None:
        self._limits = limits
        self._data_dir = data_dir
        self._room: dict[str, float] = {}
        self._reserved = 0

    def reserve(self, steps: Sequence[Step]) -> None:
        """Raise `OSError` unless the files and their history fit beside the earlier ones."""
        growing = [step for step in steps if not step.action.removes]
        # Once for the file and once for the history, which may share the disk.
        needed = self._reserved + 2 * sum(len(step.content or b"") for step in growing)
        roots = (step.target.store.root for step in growing)
        for folder in {self._data_dir, *roots} if growing else ():
            if folder not in self._room:
                self._room[folder] = _room(self._limits, folder)
            if self._room[folder] < needed:
                cause = f"{os.strerror(errno.ENOSPC)}: {_NEARLY_FULL}; {_HOW_TO_FREE}"
                raise failure(errno.ENOSPC, cause)
        self._reserved = needed


class Quotas:
    """The storage that accounts and projects use, within one transaction."""

    def __init__(self, connection: Connection, limits: Limits) -> None:
        self._connection = connection
        self._limits = limits
        self._stored: dict[Owner, usage.Usage | None] = {}
        self._counts: dict[Owner, int] = {}
        self._growth: Counter[Owner] = Counter()

    def check(self, author: Caller, steps: Sequence[Step]) -> None:
        """Raise `OSError` if the steps would leave their author or a project over its quota."""
        needs: Counter[Owner] = Counter()
        for step in (step for step in steps if not step.action.removes):
            growth = step.size - step.before.size_of("")
            project = project_of(step.target)
            needs[account_of(author)] += 0 if step.source else growth
            if project:
                needs[project] += (
                    0 if step.source and project_of(step.source) == project else growth
                )
        for owner, needed in needs.items():
            limit = "project_storage" if isinstance(owner, FileId) else "account_storage"
            if not self._fits(owner, getattr(self._limits, limit) - needed):
                raise failure(errno.EDQUOT, f"{self._limits.message(limit)}; {_HOW_TO_FREE}")

    def add(self, growth: Counter[Owner]) -> None:
        self._growth.update(growth)

    def save(self) -> None:
        usage.update(self._connection, self._counts, self._growth)

    def _fits(self, owner: Owner, most: int) -> bool:
        if owner not in self._stored:
            self._stored[owner] = usage.get(self._connection, owner)
        stored = self._stored[owner]
        if stored is None or (stored.bytes + self._growth[owner] > most and not stored.is_exact):
            # The count includes what this transaction has added so far.
            self._counts[owner] = usage.count(self._connection, owner) - self._growth[owner]
            stored = self._stored[owner] = usage.Usage(self._counts[owner], is_exact=True)
        return stored.bytes + self._growth[owner] <= most
