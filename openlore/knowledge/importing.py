"""From a branch to the store, reading only the files that changed."""

import hashlib

from attrs import frozen

from openlore.knowledge.entries import Entry, one_line
from openlore.knowledge.entry_files import key_of, read_entry
from openlore.knowledge.git import Commit, Mirror
from openlore.knowledge.store import Store

#: Path and blob id. A key has several if, say, both `a.md` and `a.markdown` exist.
Files = list[tuple[str, str]]


@frozen
class Difference:
    #: Each with the author of the change.
    changed: list[tuple[Entry, str]]
    removed: list[str]


def files_by_key(mirror: Mirror, commit: str) -> dict[str, Files]:
    found: dict[str, Files] = {}
    for path, blob in mirror.files(commit).items():
        if key := key_of(path):
            found.setdefault(key, []).append((path, blob))
    return found


def compare(store: Store, mirror: Mirror, commit: str, since: str | None) -> Difference:
    source = mirror.level.source
    known = dict(store.execute("SELECT key, fingerprint FROM entries WHERE source = ?", (source,)))
    present = files_by_key(mirror, commit)
    wanted = {key: files for key, files in present.items() if known.get(key) != _fingerprint(files)}
    changed = []
    if wanted:
        contents = mirror.read([blob for files in wanted.values() for _, blob in files])
        commits = mirror.last_changes(commit, since)
        for key, files in wanted.items():
            entry = read_files(key, files, contents)
            if entry.problem and (old := store.get(source, key)) and old.locked:
                entry = entry._replace(locked=True)
            last = commits.get(entry.path) or Commit(commit, 0, "")
            entry = entry._replace(source=source, commit_sha=last.sha, updated_at=last.time)
            changed.append((entry, one_line(last.author) or "sync"))
    return Difference(changed, [key for key in known if key not in present])


def read_files(key: str, files: Files, contents: dict[str, bytes]) -> Entry:
    entries = [
        read_entry(key, contents[blob])._replace(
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
