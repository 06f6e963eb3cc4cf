"""Works out the edits that undo a command, or that bring a folder back to an earlier time."""

import errno
import os
from collections.abc import Iterable, Sequence
from contextlib import closing

from attrs import frozen
from sqlalchemy import Connection

from openlore.base.config.limits import Limits
from openlore.base.errors import NotFound, Refusal, StateConflict
from openlore.base.text import timestamp
from openlore.changes.disk_state import DIRECTORY, DiskState, take_snapshot, under
from openlore.changes.history import visible_target
from openlore.changes.merging import Overlap, merge
from openlore.changes.paths import PathResolver, Target
from openlore.db import contents, journal
from openlore.db.journal import OUTSIDE, TREE, Entry, FileId, lineage
from openlore.vfs.errors import failure, read_only
from openlore.vfs.writing import ABSENT, Action, Edit


@frozen
class _Goal:
    """What a path should hold: a content's hash, `DIRECTORY` or `ABSENT`."""

    target: Target
    wanted: str
    #: For an undo, what the change left. If the path holds something else, the two are merged.
    left: str | None = None
    #: The state before and after each stretch of its entries that no other change interrupts.
    runs: Sequence[tuple[str, str]] = ()


def restore_note(at: float) -> str:
    return f"as of {timestamp(at)}"


def edits_to_restore(
    connection: Connection, resolver: PathResolver, limits: Limits, path: str, at: float
) -> list[Edit]:
    """The edits that give all at or below `path` its state at that time.

    A file that the journal has never seen stays as it is. Raises `Refusal` or `OSError`.
    """
    if not path.isprintable() or not 0 <= at < 1e11:
        raise failure(errno.EINVAL)
    with closing(journal.below(connection, resolver.tops(path))) as entries:
        by_file = _by_file(
            each for each in reversed(list(entries)) if visible_target(resolver, each)
        )
    if not by_file:
        resolver.view.lookup(path)
    goals = []
    for entries_of_file in by_file.values():
        target = visible_target(resolver, entries_of_file[-1])
        if target and (wanted := _state_at(entries_of_file, at, target)):
            goals.append(_Goal(target, wanted))
    return _edits(connection, limits, goals)


def edits_to_undo(
    connection: Connection, resolver: PathResolver, limits: Limits, change: str
) -> list[Edit]:
    """The edits that reverse one command's changes, and keep what was changed since.

    Raises `Refusal` or `OSError`.
    """
    entries = journal.of_change(connection, change.lower()) if change.isalnum() else []
    found = [(each, visible_target(resolver, each[0])) for each in _by_file(entries).values()]
    if not any(target for _, target in found):
        raise NotFound(f"{change}: no such change; lore history lists the ids under CHANGE")
    goals = []
    for entries_of_file, target in found:
        if target is None:
            raise Refusal(f"{change}: access denied: it changed files that are not in your view")
        if entries_of_file[0].note.startswith("a link"):
            raise Refusal(f"{target.path}: a symbolic link cannot be brought back")
        runs = _runs(entries_of_file)
        if len(runs) > 1 and {ABSENT, DIRECTORY} & {state for run in runs for state in run}:
            raise _changed_since(target)
        goals.append(_Goal(target, runs[0][0], runs[-1][1], runs))
    return _edits(connection, limits, goals)


def _runs(entries: Sequence[Entry]) -> list[tuple[str, str]]:
    runs: list[tuple[str, str]] = []
    for entry in entries:
        before = _state_before(entry)
        if runs and runs[-1][1] == before:
            before = runs.pop()[0]
        runs.append((before, _state_after(entry)))
    return runs


def _by_file(entries: Iterable[Entry]) -> dict[FileId, list[Entry]]:
    grouped: dict[FileId, list[Entry]] = {}
    for entry in entries:
        grouped.setdefault(entry.file, []).append(entry)
    return grouped


def _state_before(entry: Entry) -> str:
    return DIRECTORY if entry.base.startswith(TREE) else entry.base


def _state_after(entry: Entry) -> str:
    return entry.hash or (DIRECTORY if entry.leaves_folder else ABSENT)


def _state_at(entries: Sequence[Entry], at: float, target: Target) -> str | None:
    """What a path held at that time, from its entries in order. None if it is to be left alone."""
    if any(entry.note.startswith("a link") for entry in entries):
        return None
    earlier = [entry for entry in entries if entry.time <= at]
    if earlier and earlier[-1] is entries[-1]:
        # Only an edit on disk can have come since, and the disk has no record of a removal's time.
        was_edited = os.path.isfile(target.host_path) and os.path.getmtime(target.host_path) > at
        return entries[-1].hash if was_edited else None
    if earlier:
        return _state_after(earlier[-1])
    first = entries[0]
    # A file that came from the disk may be older than its time, so it is never removed.
    return (
        _state_after(first) if first.action == OUTSIDE or not first.batch else _state_before(first)
    )


def _edits(connection: Connection, limits: Limits, goals: Sequence[_Goal]) -> list[Edit]:
    """Removals first, each as the outermost tree that goes whole; then folders and files."""
    writes: list[Edit] = []
    gone: dict[str, Target] = {}
    folders, size = [], 0
    for goal in sorted(goals, key=lambda goal: goal.target.path):
        target, now = goal.target, _state_now(goal.target, limits)
        current = DIRECTORY if now.is_directory else now.digest
        if current == goal.wanted or goal.left == goal.wanted:
            continue
        if not target.is_writable:
            raise Refusal(f"{target.path}: {read_only().strerror}")
        has_file = goal.wanted not in (DIRECTORY, ABSENT)
        content = _content(connection, goal, now) if has_file else None
        if content is None and _needs_merge(goal, now) and now.is_file:
            raise _changed_since(target)
        if now.exists and not (now.is_file and has_file):
            gone[target.host_path] = target
        if content is not None:
            size += len(content)
            if size > limits.change_size:
                raise Refusal(f"{limits.message('change_size')}; restore smaller folders")
            # A merge holds the edits of others, so it must not become the caller's base.
            action = Action.EDIT if _needs_merge(goal, now) else Action.RESTORE
            writes.append(Edit(action, target.path, content, now.files.get("", ABSENT)))
        elif goal.wanted == DIRECTORY:
            folders.append(target.path)
    made = [*folders, *(edit.path for edit in writes)]
    parents = {parent for path in made for parent in lineage(path)[:-1]}
    empty = [Edit(Action.MKDIR, path) for path in folders if path not in parents]
    return [*_removals(gone, parents), *empty, *writes]


def _state_now(target: Target, limits: Limits) -> DiskState:
    try:
        return take_snapshot(target.host_path, deep=False, largest=limits.file_size)
    except NotADirectoryError:
        return DiskState()


def _content(connection: Connection, goal: _Goal, now: DiskState) -> bytes:
    def read(digest: str) -> bytes:
        if (content := contents.read(connection, digest)) is None:
            raise Refusal(f"{goal.target.path}: its earlier content is no longer kept")
        return content

    if not _needs_merge(goal, now):
        return read(goal.wanted)
    if (content := now.content) is None or goal.left in (ABSENT, DIRECTORY):
        raise _changed_since(goal.target)
    try:
        for before, after in reversed(goal.runs):
            content = merge(read(after), content, read(before))
    except Overlap:
        raise _changed_since(goal.target) from None
    return content


def _needs_merge(goal: _Goal, now: DiskState) -> bool:
    """Whether others have changed the path during or after the change that is undone."""
    current = DIRECTORY if now.is_directory else now.digest
    return len(goal.runs) > 1 or goal.left not in (None, current)


def _removals(gone: dict[str, Target], needed: set[str]) -> Iterable[Edit]:
    """A folder stays if it holds anything that stays, or will hold something that is restored."""
    removed: set[str] = set()
    for host_path, target in sorted(gone.items()):
        if not target.inner or not removed.isdisjoint(lineage(host_path)):
            continue
        state = take_snapshot(host_path, deep=True)
        if state.is_directory and target.path in needed:
            continue
        if all(under(host_path, path) in gone for path in state.entries):
            removed.add(host_path)
            action = Action.REMOVE_TREE if state.is_directory else Action.REMOVE
            yield Edit(action, target.path, expect=state.digest)


def _changed_since(target: Target) -> StateConflict:
    advice = "nothing was undone; lore restore brings back a single version"
    return StateConflict(f"{target.path}: another change overlaps this one, so {advice}")
