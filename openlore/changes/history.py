"""Reads the journal as one caller may see it.

Whoever can see a file can list its changes. Only those who can write it get its old content, so
that an edit which removes a secret hides it from readers.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice, takewhile

from attrs import frozen
from sqlalchemy import Connection

from openlore.base.errors import Forbidden, NotFound, Refusal
from openlore.base.text import timestamp
from openlore.changes.disk_state import take_snapshot
from openlore.changes.paths import PathResolver, Target
from openlore.commands.changing.requests import HistoryEntry
from openlore.db import contents, journal
from openlore.db.journal import IMPLIED, PURGED, Entry, FileId
from openlore.vfs.errors import not_found
from openlore.vfs.writing import Action

_SHORTEST_HASH = 7


@frozen
class Comparison:
    """One version of a file, beside the one that it replaced."""

    entry: Entry
    #: None where there was no file, or its content is not kept.
    before: bytes | None
    after: bytes | None
    #: The digest of what is on disk now.
    current: str
    exists: bool
    restorable: bool


def history(
    connection: Connection, resolver: PathResolver, path: str, most: int
) -> list[HistoryEntry]:
    """The changes at or below `path`, newest first, with those made before a move to there."""
    if not path.isprintable():
        raise not_found()
    tops = resolver.tops(path)
    with closing(journal.below(connection, tops)) as entries:
        found = dict(islice(_visible(resolver, entries), most))
    for entry in list(found):
        found.update(_visible(resolver, _before_move(connection, resolver, entry)))
    if not found and len(tops) < 2:
        resolver.view.lookup(path)
    newest = sorted(found, key=lambda entry: entry.id or 0, reverse=True)[:most]
    return [_describe(resolver, each, found[each]) for each in newest]


def versions(connection: Connection, resolver: PathResolver, file: FileId) -> list[Entry]:
    """A file's own entries, newest first, then those under the visible paths that it came from."""
    own = [each for each in journal.versions(connection, file) if visible_target(resolver, each)]
    return [*own, *(each for entry in own for each in _before_move(connection, resolver, entry))]


def old_version(
    connection: Connection, resolver: PathResolver, path: str, wanted: str | None
) -> tuple[int, bytes]:
    """A version by number or hash; for None, the latest that differs from the file now.

    The version that removed a file stands for the content that it removed.
    """
    target = _writable_file(resolver, path)
    entries = versions(connection, resolver, target.file)
    if not entries:
        resolver.view.lookup(path)
        raise Refusal(f"{path}: no change to it is recorded")
    if wanted:
        entry = find_version(entries, wanted)
    else:
        now = take_snapshot(target.host_path, deep=False).digest
        older = (each for each in entries if each.hash not in (None, now))
        entry = max(older, key=lambda each: each.id or 0, default=None)
    if entry is None:
        name = f"version {wanted}" if wanted else "earlier version"
        raise Refusal(f"{path}: no {name} is kept; see lore history {path}")
    _check_writable(resolver, entry, path)
    digest = entry.hash or entry.base
    is_visible = any(each.hash == digest for each in entries)
    content = contents.read(connection, digest) if is_visible else None
    if content is None:
        fate = "was purged" if digest == PURGED else "has no content that is kept"
        raise Refusal(f"{path}: version {entry.version} {fate}")
    return entry.version, content


def compare(
    connection: Connection, resolver: PathResolver, path: str, version: str = ""
) -> Comparison | None:
    """What one version of a file changed, by default the latest. None for a folder."""
    if resolver.view.is_directory(path):
        return None
    entries = versions(connection, resolver, resolver.locate(path).file)
    if not entries or entries[0].is_about_folder:
        return None
    target = _writable_file(resolver, path)
    entry = find_version(entries, version) if version else entries[0]
    if entry is None:
        raise NotFound("that version is not kept")
    _check_writable(resolver, entry, path)
    known = {each.hash for each in entries}
    before, after = (
        contents.read(connection, each) if each and each in known else None
        for each in (entry.base, entry.hash)
    )
    if before is None and entry.action == Action.MOVE.value:
        before = after
    now = take_snapshot(target.host_path, deep=False)
    is_kept = (after if entry.hash else before) is not None
    restorable = is_kept and now.digest != (entry.hash or entry.base)
    return Comparison(entry, before, after, now.digest, now.exists, restorable)


def find_version(entries: list[Entry], wanted: str) -> Entry | None:
    """The first entry with this number, or with a hash that starts so."""
    for entry in entries:
        if str(entry.version) == wanted.removeprefix("v"):
            return entry
    matches = (entry for entry in entries if (entry.hash or "").startswith(wanted.lower()))
    return next(matches, None) if len(wanted) >= _SHORTEST_HASH else None


def before_move(connection: Connection, entry: Entry) -> Iterator[Entry]:
    """If the entry moved a file here, that file's entries under earlier paths, newest first."""
    while entry.hash and entry.peer:
        older = journal.versions(connection, entry.peer)
        keys = [(each.change, each.time, each.peer) for each in older]
        if (departure := (entry.change, entry.time, entry.file)) not in keys:
            return
        for entry in takewhile(lambda each: each.hash, older[keys.index(departure) + 1 :]):
            yield entry
            if entry.peer:
                break
        else:
            return


def visible_target(resolver: PathResolver, entry: Entry) -> Target | None:
    """Where the caller sees the entry's file or folder, if anywhere.

    What was written in a nested docset does not pass to the one around it when that docset moves
    or goes.
    """
    target = resolver.find(entry.file)
    if target is None or target.docset_depth < entry.docset_depth:
        return None
    return target if target.source.admits(target.inner, entry.is_about_folder) else None


def _visible(resolver: PathResolver, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Target]]:
    for entry in entries:
        if entry.note != IMPLIED and (target := visible_target(resolver, entry)):
            yield entry, target


def _before_move(connection: Connection, resolver: PathResolver, entry: Entry) -> Iterator[Entry]:
    """As `before_move`, as far back as the caller can see the paths."""
    return takewhile(lambda each: visible_target(resolver, each), before_move(connection, entry))


def _describe(resolver: PathResolver, entry: Entry, target: Target) -> HistoryEntry:
    peer = resolver.find(entry.peer) if entry.peer else None
    return HistoryEntry(
        path=target.path,
        version=entry.version,
        time=timestamp(entry.time),
        action=Action.MOVE.value if entry.peer else entry.action,
        identity=entry.identity or None,
        agent=entry.agent or None,
        size=entry.size,
        # The hash of a short secret is enough to guess it.
        hash=entry.hash if target.is_writable else None,
        note=entry.note or None,
        change=entry.change or None,
        moved_from=peer.path if peer and not entry.leaves_nothing else None,
        moved_to=peer.path if peer and entry.leaves_nothing else None,
    )


def _writable_file(resolver: PathResolver, path: str) -> Target:
    if not path.isprintable():
        raise not_found()
    if resolver.view.is_directory(path):
        raise Refusal(f"{path}: is a directory; name one of its files")
    target = resolver.find(resolver.locate(path).file)
    if target is None or not target.source.admits(target.inner, False):
        raise not_found()
    if not target.is_writable:
        # A missing file must fail as a hidden one does.
        resolver.view.lookup(path)
        raise _readers_refusal(path)
    return target


def _check_writable(resolver: PathResolver, entry: Entry, path: str) -> None:
    target = visible_target(resolver, entry)
    if target is None or not target.is_writable:
        raise _readers_refusal(path)


def _readers_refusal(path: str) -> Forbidden:
    return Forbidden(f"{path}: access denied: only those who may write a file see its old versions")
