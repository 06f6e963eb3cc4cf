"""The journal as one caller may read it."""

from collections.abc import Iterator
from contextlib import closing
from hashlib import sha256
from itertools import islice
from typing import Any

from sqlalchemy import Connection

from openlore.base.errors import Refusal
from openlore.base.text import timestamp
from openlore.changes.paths import PathResolver, Target
from openlore.db import journal
from openlore.db.journal import Entry
from openlore.vfs.errors import not_found

_SHORTEST_HASH = 7


def history(
    connection: Connection, reach: PathResolver, path: str, most: int
) -> list[dict[str, Any]]:
    """The changes at or below `path`, newest first."""
    if not path.isprintable():
        raise not_found()
    with closing(journal.below(connection, reach.tops(path))) as entries:
        rows = list(islice(_described(reach, entries), most))
    if not rows:
        reach.view.lookup(path)
    return rows


def _described(reach: PathResolver, entries: Iterator[Entry]) -> Iterator[dict[str, Any]]:
    for entry in entries:
        target = reach.find(entry.file)
        is_folder = entry.base.startswith("tree:") or entry.leaves_folder
        if target and target.source.admits(target.inner, is_folder):
            yield {
                "path": target.path,
                "version": entry.version,
                "time": timestamp(entry.time),
                "action": entry.action,
                "identity": entry.identity or None,
                "agent": entry.agent or None,
                "size": entry.size,
                "hash": entry.hash,
                "note": entry.note or None,
            }


def old_version(
    connection: Connection, reach: PathResolver, path: str, wanted: str | None
) -> tuple[int, bytes]:
    """A version by number or hash; for None, the latest that differs from the file now.

    The version that removed a file stands for the content that it removed.
    """
    target = _file(reach, path)
    entries = journal.versions(connection, target.file)
    if not entries:
        reach.view.lookup(path)
        raise Refusal(f"{path}: no change to it is recorded")
    entry = _named(entries, wanted) if wanted else _previous(entries, reach, path)
    if entry is None:
        name = f"version {wanted}" if wanted else "earlier version"
        raise Refusal(f"{path}: no {name} is kept; see lore history {path}")
    content = journal.content(connection, entry.hash or entry.base)
    if content is None:
        raise Refusal(f"{path}: version {entry.version} has no content that is kept")
    return entry.version, content


def _file(reach: PathResolver, path: str) -> Target:
    if not path.isprintable():
        raise not_found()
    if reach.view.is_directory(path):
        raise Refusal(f"{path}: is a directory; name one of its files")
    target = reach.locate(path)
    if not reach.find(target.file) or not target.source.admits(target.inner, False):
        raise not_found()
    return target


def _named(entries: list[Entry], wanted: str) -> Entry | None:
    for entry in entries:
        if str(entry.version) == wanted.removeprefix("v"):
            return entry
    matches = (entry for entry in entries if (entry.hash or "").startswith(wanted.lower()))
    return next(matches, None) if len(wanted) >= _SHORTEST_HASH else None


def _previous(entries: list[Entry], reach: PathResolver, path: str) -> Entry | None:
    now = sha256(reach.view.read_bytes(path)).hexdigest() if reach.view.exists(path) else None
    return next((entry for entry in entries if entry.hash not in (None, now)), None)
