"""Removes old versions from the database for good, as after a secret was written to a file."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing

from attrs import frozen
from sqlalchemy import Connection

from openlore.base.errors import NotFound, StateConflict
from openlore.changes.history import before_move, find_version
from openlore.db import contents, journal, pruning, records, seen, usage, values
from openlore.db.database import Database
from openlore.db.journal import PURGED, Entry, FileId, lineage

#: Names the shared value that tells other nodes to discard their indexes.
LAST_PURGE = "last-purge"
_LOG_ATTEMPTS = 3

#: Gives the hash of what a file holds now, from its newest entry; None if it does not exist.
CurrentHash = Callable[[Entry], str | None]


@frozen
class Purged:
    """What a purge has done."""

    #: The entries whose content is gone.
    versions: list[Entry]
    #: The ids of the requests that were deleted because they held such content.
    requests: list[str]
    #: Files that still have the same content, now or in their history.
    also_in: list[FileId]
    #: False if the database's log still holds old pages, because a reader kept it busy.
    is_log_clean: bool


def purge(
    database: Database, tops: Collection[FileId], version: str | None, current: CurrentHash
) -> Purged:
    """Remove one version of a file, or all old versions of all at or below `tops`.

    The entries stay, without their hashes. Raises `Refusal` or `OSError`.
    """
    with database.transaction(write=True) as connection:
        journal.lock_all(connection)
        with closing(journal.below(connection, tops)) as found:
            named = {entry.file for entry in found}
        history = _with_moves(connection, named)
        now = {file: current(entries[0]) for file, entries in history.items()}
        digests = _chosen(connection, history, named, now, version)
        erased = []
        for file, entries in history.items():
            gone = digests.intersection(_hashes(entries)) - {now[file]}
            erased += [entry for entry in entries if entry.hash in gone]
            journal.erase(connection, file, gone)
            seen.erase(connection, file, gone)
        requests = _delete_requests(connection, tops, now, digests if version else None)
        if not history and not requests:
            raise NotFound("the history has nothing at this path")
        for file, digest in (pair for pair in seen.merged(connection) if pair[0] in history):
            seen.erase(connection, file, [digest])
        usage.invalidate(connection)
        values.put(connection, LAST_PURGE, str(time.time()))
    # In small parts, so that it works on a nearly full disk. A later run finishes what is left.
    for deletion in pruning.unused_contents(database):
        with database.transaction(write=True) as connection:
            deletion(connection)
    with database.transaction() as connection:
        holders = {each: journal.with_hash(connection, each) for each in digests}
        kept = (each for each in digests if holders[each] and contents.read(connection, each))
        also_in = {entry.file for each in kept for entry in holders[each]}
    if database.is_shared:
        # A plain VACUUM only marks the old rows' space as free.
        database.execute_alone("VACUUM FULL contents")
    is_log_clean = any(database.truncate_log() for _ in range(_LOG_ATTEMPTS))
    return Purged(erased, requests, sorted(also_in), is_log_clean)


def _with_moves(connection: Connection, files: set[FileId]) -> dict[FileId, list[Entry]]:
    """The entries of these files, and of all that they were moved from or to, newest first."""
    history: dict[FileId, list[Entry]] = {}
    pending = set(files)
    while pending:
        file = pending.pop()
        if entries := journal.versions(connection, file):
            history[file] = entries
            pending |= {entry.peer for entry in entries if entry.peer} - history.keys()
    return history


def _chosen(
    connection: Connection,
    history: Mapping[FileId, list[Entry]],
    named: set[FileId],
    now: Mapping[FileId, str | None],
    version: str | None,
) -> set[str]:
    """The hashes to remove."""
    own = [entry for file in named for entry in history[file]]
    before_moves = [each for entry in own for each in before_move(connection, entry)]
    if version is None:
        return _hashes([*own, *before_moves]) - {now[file] for file in named}
    if len(named) > 1:
        raise StateConflict("a version belongs to one file, and this is a folder")
    entry = find_version([*own, *before_moves], version)
    if entry is None:
        raise NotFound(f"there is no version {version}")
    if (digest := entry.hash or entry.base) in (now[file] for file in named):
        raise StateConflict(
            f"version {version} is what the file holds now; edit or remove it first"
        )
    return _hashes([entry]) & {digest}


def _hashes(entries: Collection[Entry]) -> set[str]:
    found = (digest for entry in entries for digest in (entry.hash, entry.base))
    return {digest for digest in found if digest and len(digest) == 64 and digest != PURGED}


def _delete_requests(
    connection: Connection,
    tops: Collection[FileId],
    now: Mapping[FileId, str | None],
    digests: set[str] | None,
) -> list[str]:
    """Delete the requests that hold purged content, and return their ids.

    For `digests` of None those are all requests for the files but the ones that can still be
    approved.
    """
    deleted = []
    for request in records.all_requests(connection):
        steps = [
            step
            for step in request.held_steps
            if step.file in now or any(FileId(step.store, at) in tops for at in lineage(step.path))
        ]
        if digests is None:
            is_outdated = any(
                len(step.base) == 64 and step.base != now.get(step.file, step.base)
                for step in steps
            )
            goes = bool(steps) and (request.status != records.PENDING or is_outdated)
        else:
            goes = any(digests & {step.base, step.proposed} for step in steps)
        if goes:
            records.delete_request(connection, request.id)
            deleted.append(request.id)
    return deleted
