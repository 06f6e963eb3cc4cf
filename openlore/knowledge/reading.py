"""Reads the entries of a branch whose files differ from what the store holds."""

import hashlib

from attrs import frozen

from openlore.knowledge.entries import Entry, fold, one_line
from openlore.knowledge.entry_files import key_of, read_entry
from openlore.knowledge.git import Commit, Mirror
from openlore.knowledge.store import Store

#: Path and blob id. A key has several if, say, `a.md` and `A.markdown` both exist.
Files = list[tuple[str, str]]


@frozen
class Difference:
    """The entries to write and the keys to remove, to make the store match a branch."""

    #: Each with the author of the change.
    changed: list[tuple[Entry, str]]
    removed: list[str]


def files_by_key(mirror: Mirror, commit: str) -> dict[str, Files]:
    """The entry files of a commit, by folded key."""
    found: dict[str, Files] = {}
    for path, blob in mirror.files(commit).items():
        if key := key_of(path):
            found.setdefault(fold(key), []).append((path, blob))
    return found


def compare(store: Store, mirror: Mirror, commit: str, since: str | None) -> Difference:
    """What changed between the store, which was synced at the commit `since`, and `commit`."""
    source = mirror.level.source
    query = "SELECT folded_key, fingerprint FROM entries WHERE source = ?"
    known = dict(store.execute(query, (source,)))
    if not all(known.values()):
        since = None
    elif commit == since:
        return Difference([], [])
    present = files_by_key(mirror, commit)
    wanted = {key: files for key, files in present.items() if known.get(key) != _fingerprint(files)}
    changed = []
    if wanted:
        contents = mirror.read([blob for files in wanted.values() for _, blob in files])
        commits = mirror.last_changes(commit, since)
        for key, files in wanted.items():
            entry = read_files(files, contents)
            if entry.problem and (old := store.get(source, key)):
                projects = entry.projects or old.projects
                entry = entry._replace(locked=entry.locked or old.locked, projects=projects)
            last = commits.get(entry.path) or Commit(commit, 0, "")
            entry = entry._replace(source=source, commit_sha=last.sha, updated_at=last.time)
            changed.append((entry, one_line(last.author) or "sync"))
    return Difference(changed, [key for key in known if key not in present])


def read_files(files: Files, contents: dict[str, bytes]) -> Entry:
    """The entry of one key. Of several files a locked one counts, and the clash is its problem."""
    entries = [
        read_entry(key_of(path) or "", contents[blob])._replace(
            path=path,
            fingerprint=_fingerprint(files),
            content_hash=hashlib.sha256(contents[blob]).hexdigest(),
        )
        for path, blob in files
    ]
    chosen, *others = sorted(entries, key=lambda entry: not entry.locked)
    if others:
        return chosen._replace(problem=f"{others[0].path} has the same key, and is left out")
    return chosen


def _fingerprint(files: Files) -> str:
    return " ".join(f"{blob}:{path}" for path, blob in files)
