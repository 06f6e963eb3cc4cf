"""Builds the journal entries of one change, and stores the contents that they refer to."""

import errno
import os
import posixpath
import time
from collections import Counter
from hashlib import sha256

from attrs import evolve
from sqlalchemy import Connection

from openlore.access.principal import Caller
from openlore.base.config.limits import Limits
from openlore.changes.bases import KnownVersions, seen_row
from openlore.changes.disk_state import DIRECTORY, LINK, DiskState, read_file
from openlore.changes.paths import Target
from openlore.changes.plan import Step
from openlore.changes.storage import account_of, project_of
from openlore.db import contents, journal
from openlore.db.journal import IMPLIED, OUTSIDE, TREE, Entry, FileId
from openlore.db.seen import Kind, Seen
from openlore.db.usage import Owner
from openlore.vfs.source import below
from openlore.vfs.writing import ABSENT, Action, Conflict

#: About what an entry takes in the database, with its indexes.
_ENTRY_COST = 512
_WHOLE_WRITES = (Action.WRITE, Action.PUBLISH)


class Recording:
    """Collects the rows of one change. Only contents are stored before the caller inserts them."""

    def __init__(
        self, connection: Connection, limits: Limits, author: Caller, change: str, note: str
    ) -> None:
        self._connection = connection
        self._limits = limits
        self._author = author
        self._template = Entry(
            *("", "", "", time.time(), ""),
            identity=author.name,
            agent=author.agent_name,
            note=note,
            change=change,
            account=account_of(author),
        )
        self._latest: dict[FileId, Entry | None] = {}
        self.entries: list[Entry] = []
        #: Rows for the author's log of versions, and the ids of those that they make needless.
        self.seen: list[Seen] = []
        self.superseded: list[int] = []
        self.growth: Counter[Owner] = Counter()

    def add(self, step: Step, batch: str, source_batch: str) -> None:
        """Record a step. A move between filesystems has a batch of its own for the source."""
        template, target = self._template._replace(batch=batch), step.target
        if step.action.removes:
            self._remove(target, step.before, template._replace(action=step.action.value))
            return
        self._make_parents(step, template)
        if step.source:
            self._move(step, step.source, template, source_batch)
        elif step.content is None:
            self._append(target, template._replace(action=Action.MKDIR.value, base=ABSENT))
        else:
            self._write(step, step.content, template)

    def note_unchanged(self, step: Step) -> None:
        """Record that the author sent exactly what is there, and so knows it."""
        if step.action in _WHOLE_WRITES:
            self._note_write(step)

    def _write(self, step: Step, content: bytes, template: Entry) -> None:
        before, digest = step.before, step.digest or ""
        self._keep_outside_version(step.target, before, "")
        cost = contents.add(self._connection, content, digest, before.digest, before.content)
        entry = template._replace(action=step.action.value, base=before.digest, hash=digest)
        self._append(step.target, entry._replace(size=len(content), cost=cost))
        self._note_write(step)

    def _note_write(self, step: Step) -> None:
        file, digest = step.target.file, step.digest or ""
        if step.unmerged is not None and step.unmerged != step.content:
            sent = sha256(step.unmerged).hexdigest()
            contents.add(self._connection, step.unmerged, sent, digest, step.content)
            self._note(file, Kind.MERGED, sent)
        elif step.action in (*_WHOLE_WRITES, Action.RESTORE) or not step.before.exists:
            self._note(file, Kind.WROTE, digest)
        else:
            # An append or an edit keeps a current base current, and leaves a stale one stale.
            known = KnownVersions(self._connection, self._author, file)
            if known.base == step.before.digest and (row := known.base_row):
                self.superseded += [row.id] if row.kind == Kind.EDITED else []
                self._note(file, Kind.EDITED, digest)

    def _remove(
        self, top: Target, state: DiskState, template: Entry, to: Target | None = None
    ) -> None:
        self._load(top, state)
        # The top's own entry comes last, which is where recovery looks for it.
        for path in sorted(state.entries, reverse=True):
            kind, target = state.entries[path], top.child(path)
            self._keep_outside_version(top, state, path)
            entry = template._replace(base=state.files.get(path, TREE) if path else state.digest)
            if path and not to:
                entry = entry._replace(action=Action.REMOVE.value)
            if kind == LINK:
                entry = entry._replace(note=f"a link {entry.note}".strip())
            elif kind == DIRECTORY and path:
                entry = entry._replace(note=IMPLIED)
            elif kind != DIRECTORY:
                self._note(target.file, Kind.GONE)
            self._append(target, _with_peer(entry, to.child(path)) if to else entry)

    def _move(self, step: Step, source: Target, template: Entry, source_batch: str) -> None:
        moved, template = step.moved, template._replace(action=Action.MOVE.value)
        first = len(self.entries)
        self._remove(source, moved, template._replace(batch=source_batch), to=step.target)
        departures = self.entries[first:]
        self._load(step.target, moved)
        self._keep_outside_version(step.target, step.before, "")
        for path in sorted(moved.entries, reverse=True):
            old, new, digest = source.child(path), step.target.child(path), moved.files.get(path)
            entry = _with_peer(template._replace(base=ABSENT if path else step.before.digest), old)
            if digest:
                entry = entry._replace(hash=digest, size=moved.size_of(path))
                is_known = KnownVersions(self._connection, self._author, old.file).base == digest
                self._note(new.file, *((Kind.WROTE, digest) if is_known else (Kind.GONE, "")))
            elif moved.entries[path] == DIRECTORY:
                entry = entry._replace(
                    action=Action.MKDIR.value, note=IMPLIED if path else entry.note
                )
            else:
                entry = entry._replace(note=f"a link {entry.note}".strip())
            departure = self._last(old.file)
            # The numbers go on from the old path's, since its history now continues here.
            self._append(new, entry, lowest_version=departure.version if departure else 1)
        if source_batch != template.batch:
            # Recovery goes by the order of entries, and must place the copy first.
            self.entries[first:] = [*self.entries[first + len(departures) :], *departures]

    def _make_parents(self, step: Step, template: Entry) -> None:
        """Folders get entries too, so that a node that starts empty ends with the same tree."""
        target, missing = step.target, []
        path, host_path = posixpath.dirname(target.file.path), os.path.dirname(target.host_path)
        while path and not os.path.isdir(host_path):
            missing.append(FileId(target.file.store, path))
            path, host_path = posixpath.dirname(path), os.path.dirname(host_path)
        folder = template._replace(action=Action.MKDIR.value, base=ABSENT, note=IMPLIED)
        for file in reversed(missing):
            last = self._last(file)
            if not (last and last.id is None and last.leaves_folder):
                self._append(
                    evolve(target, file=file, inner=below(file.path, target.mount_top.path) or ""),
                    folder,
                )

    def _keep_outside_version(self, top: Target, state: DiskState, path: str) -> None:
        """Put a version that came from the disk in the history, before it is replaced."""
        target, digest = top.child(path), state.files.get(path)
        if digest is None:
            return
        # An entry from a docset that lay deeper is hidden from this one, so it does not count.
        last = self._last(target.file)
        if last and last.hash == digest and last.docset_depth <= target.docset_depth:
            return
        data = None if path else state.content
        if data is None:
            data = read_file(target.host_path, self._limits.file_size)
            if sha256(data).hexdigest() != digest:
                raise Conflict(
                    errno.EAGAIN, "file changed concurrently: it was just edited on disk"
                )
        contents.add(self._connection, data, digest, last.hash if last else None)
        now, modified = self._template.time, state.stamps[path][2] / 1e9
        # A copied file can carry an old time, which would put it before the version it replaced.
        when = modified if (last.time if last else 0) < modified < now else now
        base = (last and last.hash) or ABSENT
        self._append(target, Entry("", "", OUTSIDE, when, base, digest, len(data)))

    def _append(self, target: Target, entry: Entry, lowest_version: int = 1) -> None:
        file, last = target.file, self._last(target.file)
        version = max(lowest_version, last.version + 1 if last else 1)
        cost = entry.cost + _ENTRY_COST
        entry = entry._replace(
            store=file.store,
            path=file.path,
            version=version,
            cost=cost,
            docset_depth=target.docset_depth,
        )
        self.entries.append(entry)
        self._latest[file] = entry
        self.growth[entry.account] += entry.size + cost
        if last:
            self.growth[last.account] -= last.size
        if project := project_of(target):
            self.growth[project] += entry.size + cost - (last.size if last else 0)

    def _load(self, top: Target, state: DiskState) -> None:
        """Fetch the newest entries of a whole tree with one query."""
        if len(state.entries) > 1:
            found = journal.latest_inside(self._connection, top.file)
            for file in (top.child(path).file for path in state.entries):
                self._latest.setdefault(file, found.get(file.path))

    def _last(self, file: FileId) -> Entry | None:
        if file not in self._latest:
            self._latest[file] = journal.latest(self._connection, file)
        return self._latest[file]

    def _note(self, file: FileId, kind: Kind, digest: str = "") -> None:
        self.seen.append(seen_row(self._author, file, kind, digest))


def _with_peer(entry: Entry, peer: Target) -> Entry:
    return entry._replace(peer_store=peer.file.store, peer_path=peer.file.path)
