"""Refuses a write that would wipe out a change which its author has not seen, or merges the two."""

import errno
from contextlib import suppress

from attrs import evolve
from sqlalchemy import Connection

from openlore.base.text import printable, timestamp
from openlore.changes.bases import KnownVersions, seen_row
from openlore.changes.merging import Overlap, merge, short_diff
from openlore.changes.paths import PathResolver
from openlore.changes.plan import Step
from openlore.changes.stale_edits import compare
from openlore.db import contents, journal
from openlore.db.seen import Kind, Seen
from openlore.vfs.writing import ABSENT, Action, Conflict, Edit

#: The actions that replace a whole file with content that the author supplies.
_REPLACING = (Action.WRITE, Action.PUBLISH, Action.MOVE)
_MOST_COMPARED = 4


class RememberedConflict(Conflict):
    """A conflict that is noted in the agent's log, since its next attempt depends on it."""

    row: Seen


def resolve_conflicts(
    connection: Connection, resolver: PathResolver, step: Step, edit: Edit
) -> Step:
    """The step, merged if the edit asks for that. Raises `Conflict` if it would lose a change."""
    if edit.expect is None:
        is_unchecked = step.target.holding.docset.conflict_policy == "last_write_wins"
        if step.action not in _REPLACING or step.digest in (None, step.before.digest):
            return step
        if is_unchecked and not edit.merge:
            return step
    elif edit.expect == step.before.digest:
        return step
    return _Check(connection, resolver, step, edit).run()


class _Check:
    def __init__(
        self, connection: Connection, resolver: PathResolver, step: Step, edit: Edit
    ) -> None:
        self._connection = connection
        self._resolver = resolver
        self._caller = resolver.caller
        self._step = step
        self._edit = edit
        self._file = step.target.file
        self._current = step.before.digest
        self._merged: set[str] = set()
        self._old = step.before.content or b""
        self._new = step.content or b""
        if step.source and step.moved.is_file:
            self._new = step.moved.content or b""

    def run(self) -> Step:
        if self._edit.expect is not None:
            return self._merge_or_refuse(self._edit.expect)
        known = KnownVersions(self._connection, self._caller, self._file)
        self._merged = {row.hash for row in known.rows if row.kind == Kind.MERGED}
        base = known.base
        if base is None or base == self._current == ABSENT:
            self._refuse_if_written_by_another()
            return self._step
        if base == ABSENT or self._current == ABSENT:
            return self._merge_or_refuse(base)
        if base != self._current and not self._has_merged_already(known, base):
            return self._merge_or_refuse(self._older_base(known, base) or base)
        if known.insists(self._current, self._step.digest or ""):
            return self._step
        if older := self._older_base(known, self._current):
            return self._merge_or_refuse(older, is_inferred=True)
        return self._step

    def _has_merged_already(self, known: KnownVersions, base: str) -> bool:
        """Whether an agent that has seen only parts of this version carries all its changes."""
        if known.has_glimpsed(self._current) and (text := self._read(base)) is not None:
            with suppress(Overlap):
                return merge(text, self._old, self._new) == self._new
        return False

    def _older_base(self, known: KnownVersions, base: str) -> str | None:
        """A version before `base` that the new content was plainly built on, if there is one."""
        if not known.has_read_any:
            return None
        versions = known.older_versions(than=base)
        # An agent that has kept its session is doubted only if it has read a version twice.
        fewest_reads = 2 if known.has_own_base else 1
        if not any(reads >= fewest_reads for _, reads, _ in versions):
            return None
        # Going back to a version exactly is a choice, as when a status is flipped.
        if any(digest == self._step.digest for digest, _, _ in versions):
            return None
        latest = self._old if base == self._current else self._read(base)
        has_reread = known.has_reread(base)
        chosen = [each for at, each in enumerate(versions) if not at or each[1] >= fewest_reads]
        for digest, reads, wrote in chosen[:_MOST_COMPARED]:
            if latest is None or (older := self._read(digest)) is None:
                continue
            found = compare(older, latest, self._new)
            if found.builds_on_current:
                return None
            # One copy of the older version, and a look at the newer: one agent, who has chosen.
            if reads < fewest_reads or (has_reread and reads + wrote < 2):
                continue
            drops_edit = found.rival or (found.dropped and (found.own or found.reworded))
            if drops_edit and (not found.shared or reads > 1):
                return digest
            if found.reworded and reads > 1 and not has_reread:
                return digest
        return None

    def _refuse_if_written_by_another(self) -> None:
        caller = self._caller
        if not self._old:
            return
        last = journal.last_unless_own_edit(
            self._connection, self._file, caller.name, caller.agent_name
        )
        if last is None or last.hash is None:
            return
        if (last.identity, last.agent) == (caller.name, caller.agent_name):
            return
        # The operator may have replaced all that the other agent wrote.
        theirs = self._old if last.hash == self._current else self._read(last.hash) or b""
        if self._old.startswith(theirs) or set(theirs.splitlines()) & set(self._old.splitlines()):
            raise self._conflict(f"it was written {_by(last)}, and you have not read it")

    def _merge_or_refuse(self, base: str, is_inferred: bool = False) -> Step:
        if self._current == ABSENT:
            raise self._removed()
        if base == ABSENT:
            raise self._conflict(f"it already exists, written {self._author()}")
        text = self._read(base) if self._step.before.is_file else None
        cause = f"it was changed {self._author()}"
        if is_inferred:
            cause += ", and this write is built on the version before, so it would undo that"
        if self._edit.merge and self._step.content is not None:
            try:
                if text is not None:
                    merged = merge(text, self._old, self._new)
                    return evolve(self._step, content=merged, unmerged=self._new)
                cause += "; it cannot be merged, since the version that you read is not kept"
            except Overlap as overlap:
                cause += f"; it cannot be merged, since {overlap} of the version that you read"
        error = self._conflict(cause, text)
        if is_inferred:
            raise self._remembered(error, Kind.REFUSED, self._step.digest or "")
        raise error

    def _conflict(self, cause: str, base_text: bytes | None = None) -> Conflict:
        path = self._step.target.path
        advice = f"re-read it (cat {path}), merge your change and write again"
        lines = [f"file changed concurrently: {cause}; {advice}"]
        if base_text is not None and (diff := short_diff(base_text, self._old)):
            lines += ["Changed since the version that you read:", diff]
        if self._step.before.is_file and self._step.action is not Action.RESTORE:
            merging = base_text is not None and not self._edit.merge
            advice = "`write --merge FILE` merges the two; " * merging
            lines.append(f"{advice}`write --if-match {self._current} FILE` replaces this version.")
        return Conflict(errno.EAGAIN, "\n".join(lines))

    def _removed(self) -> Conflict:
        last = journal.latest(self._connection, self._file)
        moved_to = last and last.hash is None and last.peer and self._resolver.find(last.peer)
        what = f"moved to {printable(moved_to.path)}" if moved_to else "removed"
        cause = f"file changed concurrently: it was {what} {self._author()}"
        if self._edit.expect is not None:
            return Conflict(errno.EAGAIN, f"{cause}; nothing was written")
        # A removed file cannot be read anew, so being told once takes the place of that.
        error = Conflict(errno.EAGAIN, f"{cause}; write again to create it anew")
        return self._remembered(error, Kind.GONE)

    def _remembered(self, error: Conflict, kind: Kind, digest: str = "") -> Conflict:
        remembered = RememberedConflict(*error.args)
        remembered.row = seen_row(self._caller, self._file, kind, digest)
        return remembered

    def _author(self) -> str:
        last = journal.latest(self._connection, self._file)
        if last and last.action != journal.OUTSIDE and (last.hash or ABSENT) == self._current:
            return _by(last)
        return "on the server's disk"

    def _read(self, digest: str) -> bytes | None:
        """A version of this file. A hash that a caller names never opens another file's content."""
        connection = self._connection
        if journal.has_version(connection, self._file, digest) or digest in self._merged:
            return contents.read(connection, digest)
        return None


def _by(entry: journal.Entry) -> str:
    agent = f" (as {entry.agent})" if entry.agent and entry.agent != entry.identity else ""
    return printable(f"by {entry.identity}{agent} at {timestamp(entry.time)}")
