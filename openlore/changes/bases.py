"""Works out an agent's base for a file: the version that its next write is taken to build on."""

import re
import time
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from sqlalchemy import Connection

from openlore.access.policy.layout import Layout
from openlore.access.principal import Caller
from openlore.changes.paths import outermost_store
from openlore.db import seen
from openlore.db.journal import FileId
from openlore.db.seen import Kind, Seen
from openlore.vfs.reads import FileRead
from openlore.vfs.source import below
from openlore.vfs.writing import ABSENT

#: A caller, and versions that it was shown.
Reads = tuple[Caller, Sequence[FileRead]]

_HASH = re.compile(r"[0-9a-f]{64}")
#: A path that a database can hold and index.
_STORABLE = re.compile(r"[^\0\ud800-\udfff]{1,2000}")
_WRITES = (Kind.WROTE, Kind.EDITED, Kind.MERGED)


def seen_row(caller: Caller, file: FileId, kind: Kind, digest: str = "") -> Seen:
    """A row for the log that says what the caller has just done with a version."""
    return Seen(
        caller.agent, file.store, file.path, caller.session, kind.value, digest, time.time()
    )


def rows_of_reads(layout: Layout, reported: Sequence[Reads]) -> list[Seen]:
    """The rows for reads that workers report. Each bears on nobody's writes but its caller's."""
    if not reported:
        return []
    stores = [layout.managed, *(place.real().store for place in layout.served)]
    rows = []
    for caller, read in ((caller, read) for caller, reads in reported for read in reads):
        store = outermost_store(read.host_path, stores)
        if store and _HASH.fullmatch(read.digest) and _STORABLE.fullmatch(read.host_path):
            file = FileId(store.name, below(read.host_path, store.root) or "")
            rows.append(
                seen_row(caller, file, Kind.READ if read.whole else Kind.GLIMPSED, read.digest)
            )
    return rows


class KnownVersions:
    """What the log says that one caller knows of one file."""

    def __init__(self, connection: Connection, caller: Caller, file: FileId) -> None:
        self._caller = caller
        #: The agent's rows, from all its sessions, newest first.
        self.rows = seen.recent(
            connection, caller.agent, file, caller.session, caller.session_started
        )
        self.kinds = {row.kind for row in self.rows}

    @cached_property
    def base_row(self) -> Seen | None:
        """The row that gives the caller's base, if it has one.

        Once a session has touched the file, what the agent's other sessions do no longer counts.
        """
        rows = [row for row in self.rows if row.kind != Kind.REFUSED]
        if own := [row for row in rows if self._is_own(row)]:
            rows = [row for row in rows if self._is_own(row) or row.id < own[-1].id]
        glimpse = None
        for row in rows:
            if row.kind != Kind.GLIMPSED:
                return glimpse if row.kind == Kind.GONE else row
            glimpse = row
        return glimpse

    @property
    def base(self) -> str | None:
        """The hash of the base. `ABSENT` if a parallel session wrote what this one never saw."""
        row = self.base_row
        if row is None:
            return None
        by_other_session = row.session and not self._is_own(row) and row.kind in _WRITES
        is_parallel = 0 < self._caller.session_started < row.time
        return ABSENT if by_other_session and is_parallel else row.hash

    @property
    def has_own_base(self) -> bool:
        """Whether the base is from this very session."""
        return self.base_row is not None and self._is_own(self.base_row)

    @property
    def has_read_any(self) -> bool:
        """Whether the agent was shown any version, and has not only written."""
        return not self.kinds.isdisjoint((Kind.READ, Kind.GLIMPSED))

    def has_glimpsed(self, digest: str) -> bool:
        return any(row.kind == Kind.GLIMPSED and row.hash == digest for row in self.rows)

    def has_reread(self, digest: str) -> bool:
        """Whether the agent has read this version since it last wrote the file."""
        since_write = takewhile(lambda row: row.kind not in _WRITES, self.rows)
        return any(row.kind == Kind.READ and row.hash == digest for row in since_write)

    def insists(self, current: str, new: str) -> bool:
        """Whether the agent was refused this content, and has read the current version since."""
        if Kind.REFUSED not in self.kinds:
            return False
        after = list(takewhile(lambda row: (row.kind, row.hash) != (Kind.REFUSED, new), self.rows))
        has_read = any((row.kind, row.hash) == (Kind.READ, current) for row in after)
        return has_read and len(after) < len(self.rows)

    def older_versions(self, than: str) -> Sequence[tuple[str, int, bool]]:
        """The agent's other versions, newest first: hash, times read, and whether it wrote it."""
        rows: dict[str, list[str]] = {}
        for row in self.rows:
            if row.hash not in (than, "") and row.kind != Kind.REFUSED:
                kinds = rows.setdefault(row.hash, [])
                # Reads from before the agent last wrote this content were of an earlier time.
                if not kinds or kinds[-1] not in _WRITES:
                    kinds.append(row.kind)
        # Any number of glimpses may be one agent paging through the file.
        return [
            (digest, kinds.count(Kind.READ) or int(Kind.GLIMPSED in kinds), kinds[-1] in _WRITES)
            for digest, kinds in rows.items()
        ]

    def _is_own(self, row: Seen) -> bool:
        return bool(row.session) and row.session == self._caller.session
