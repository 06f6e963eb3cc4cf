"""Makes the next build of an index from the last one, at a cost that follows the changes."""

from __future__ import annotations

import math
import os
import pkgutil
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Protocol

import attrs

from openlore.search.catalogue import Catalogue, Range, write_catalogue
from openlore.search.coverage import ancestors
from openlore.search.folder_scan import FolderEntry, scan_folder
from openlore.search.kinds import IndexKind
from openlore.search.segment import (
    DIRECTORY,
    LINK,
    OTHER_FILE,
    TEXT,
    UNREADABLE,
    Segment,
    SegmentWriter,
    walk_key,
)
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind

#: A segment ends when it weighs this much. An entry weighs its file's size, and `_ENTRY_WEIGHT`.
FULL_SEGMENT = 32 << 20
#: A lighter segment is always merged into the next new one.
SMALL_SEGMENT = 64 << 10
_ENTRY_WEIGHT = 512
# A segment is written anew when less of it is current, or when it has a gap for so many entries.
_LEAST_CURRENT, _ENTRIES_FOR_A_GAP = 0.75, 32

_KINDS = {DIRECTORY: Kind.DIRECTORY, LINK: Kind.LINK, TEXT: Kind.FILE, OTHER_FILE: Kind.FILE}

#: Where an earlier build has an entry: the segment, and the entry's number.
Stored = tuple[Segment, int]


@attrs.frozen
class BuildJob:
    """What to index, and what is known of the folder from the last build."""

    kind: IndexKind
    source: FolderSource
    #: An intact earlier build for this folder, under any filters.
    previous: Path | None = None
    #: All paths that may have changed since `previous`. None: compare the whole folder with it.
    changed: Sequence[str] | None = None
    #: After so many seconds of reading, the remaining files are left for the next build.
    seconds: float = math.inf
    #: The cache of text forms, which the build uses and fills.
    text_forms: Path | None = None


class SegmentBuilder(Protocol):
    """Fills one segment of a kind of index. It is made from a `SegmentWriter` and the job."""

    def add(self, entry: FolderEntry, stored: Stored | None) -> None:
        """Add the next entry. `stored` is given if the entry is unchanged since that build."""

    def finish(self) -> None:
        """Write the rest of the segment."""


class Update:
    """The difference between a folder and its last build, which `write` makes a new build of."""

    def __init__(self, job: BuildJob) -> None:
        self._job = job
        old = Catalogue.open(str(job.previous), Segment) if job.previous else None
        self._old = old or Catalogue({}, (), ())
        self._fresh: list[FolderEntry] = []
        self._outdated: dict[Segment, list[int]] = {segment: [] for segment in self._old.current}
        #: What the last build has that is still on the disk, but that a filter now hides.
        self.hidden: list[str] = []
        is_known = old is not None and job.changed is not None
        for top in self._tops([*(job.changed or ()), *self._old.pending]) if is_known else [""]:
            self._compare(top)
        #: Whether the last build is current, so that no new one is needed.
        self.is_empty = (
            not (self._fresh or self._old.pending or any(self._outdated.values()))
            and tuple(self._old.excluded) == job.source.excluded
        )

    def write(self, target: Path) -> bool:
        """Fill the empty directory `target`. False if some files were left for the next build."""
        job = self._job
        kept = {s: _without(self._old.current[s], sorted(o)) for s, o in self._outdated.items()}
        entries: list[tuple[FolderEntry, Stored | None]] = [(each, None) for each in self._fresh]
        for segment in self._to_merge(kept):
            numbers = chain.from_iterable(range(*each) for each in kept.pop(segment))
            entries += [(_stored_entry(job, segment, n), (segment, n)) for n in numbers]
        entries.sort(key=lambda each: walk_key(each[0].path))
        current = {segment.name: ranges for segment, ranges in kept.items()}
        for name in current:
            assert job.previous is not None
            _link_or_copy(job.previous / name, target / name)
        pending: list[str] = []
        builder_class = pkgutil.resolve_name(job.kind.builder)
        remaining = self._in_time(entries, pending)
        for first in remaining:
            name = f"{os.urandom(12).hex()}.segment"
            with (target / name).open("wb") as file:
                writer = SegmentWriter(file)
                _fill(builder_class(writer, job), chain([first], remaining))
            current[name] = [(0, len(writer.paths))]
        write_catalogue(str(target), current, job.source.excluded, pending)
        return not pending

    def _tops(self, changed: Iterable[str]) -> list[str]:
        """The paths to scan: none is below another, and the last build has each one's directory."""
        is_directory: dict[str, bool] = {"": True}
        tops = set()
        for path in changed:
            for above in ancestors(path):
                if above not in is_directory:
                    spans = self._old.spans(above)
                    is_directory[above] = any(s.kinds[n] == DIRECTORY for s, n, _ in spans[:1])
                if is_directory[above]:
                    break
                path = above
            tops.add(path)
        return [path for path in tops if tops.isdisjoint(ancestors(path))]

    def _compare(self, top: str) -> None:
        source = self._job.source
        stored = {
            segment.paths[number]: (segment, number)
            for segment, start, end in self._old.spans(top)
            for number in range(start, end)
        }
        for entry in scan_folder(source, top):
            old = stored.pop(entry.path, None)
            if not (old and _is_unchanged(entry, *old)):
                self._fresh.append(entry)
                if old:
                    self._outdated[old[0]].append(old[1])
        for path, (segment, number) in stored.items():
            self._outdated[segment].append(number)
            if os.path.lexists(source.host_path(path)):
                self.hidden.append(path)

    def _to_merge(self, kept: Mapping[Segment, Sequence[Range]]) -> list[Segment]:
        """The segments whose current entries go into the new ones.

        A segment is merged only into one that is at least as heavy, so each entry is rewritten a
        few times at most. If a filter now hides a file, no outdated entry may stay on the disk.
        """
        weights = {segment: _weight(segment, ranges) for segment, ranges in kept.items()}
        merged = []
        for segment, ranges in kept.items():
            entries, whole = len(segment.paths), _weight(segment, [(0, len(segment.paths))])
            least = whole if self.hidden else _LEAST_CURRENT * whole
            if weights[segment] < least or len(ranges) > 8 + entries // _ENTRIES_FOR_A_GAP:
                merged.append(segment)
        total = sum(map(weights.__getitem__, merged))
        if not self._old.pending:
            total += sum(entry.size + _ENTRY_WEIGHT for entry in self._fresh)
        for segment in sorted(weights.keys() - merged, key=weights.__getitem__):
            if weights[segment] <= min(max(total, SMALL_SEGMENT), FULL_SEGMENT // 2):
                merged.append(segment)
                total += weights[segment]
        return merged

    def _in_time(
        self, entries: Iterable[tuple[FolderEntry, Stored | None]], pending: list[str]
    ) -> Iterator[tuple[FolderEntry, Stored | None]]:
        """The entries to add. Files that there is no time to read go to `pending` instead."""
        deadline = None
        for entry, stored in entries:
            if entry.kind is Kind.FILE and stored is None:
                if deadline is None:
                    deadline = time.monotonic() + self._job.seconds
                elif time.monotonic() > deadline:
                    pending.append(entry.path)
                    continue
            yield entry, stored


def _fill(builder: SegmentBuilder, entries: Iterable[tuple[FolderEntry, Stored | None]]) -> None:
    """Take entries until the segment is full."""
    weight = 0
    for entry, stored in entries:
        builder.add(entry, stored)
        weight += entry.size + _ENTRY_WEIGHT
        if weight >= FULL_SEGMENT:
            break
    builder.finish()


def _is_unchanged(entry: FolderEntry, segment: Segment, number: int) -> bool:
    kind = segment.kinds[number]
    if kind == UNREADABLE and not entry.readable:
        return True
    if _KINDS.get(kind) is not entry.kind or not entry.readable:
        return False
    return kind == DIRECTORY or 0 != entry.stamp == segment.stamps[number]


def _stored_entry(job: BuildJob, segment: Segment, number: int) -> FolderEntry:
    path, kind = segment.paths[number], _KINDS.get(segment.kinds[number])
    if kind is None and os.path.isdir(job.source.host_path(path)):
        return FolderEntry(path, Kind.DIRECTORY, readable=False)
    return FolderEntry(path, kind or Kind.FILE, segment.sizes[number], segment.stamps[number])


def _weight(segment: Segment, ranges: Iterable[Range]) -> int:
    return sum(sum(segment.sizes[a:b]) + _ENTRY_WEIGHT * (b - a) for a, b in ranges)


def _without(ranges: Iterable[Range], entries: list[int]) -> list[Range]:
    """`ranges` less `entries`, which are sorted and lie within them."""
    parts, entries = [], entries[::-1]
    for start, end in ranges:
        while entries and entries[-1] < end:
            parts.append((start, entries[-1]))
            start = entries.pop() + 1
        parts.append((start, end))
    return [(start, end) for start, end in parts if start < end]


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
