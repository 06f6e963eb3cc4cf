"""Writes the segments of the ranked index, which `openlore.search.ranked.shard` describes."""

import array

import numpy

from openlore.documents.cache import TextFormCache
from openlore.search.folder_scan import FolderEntry, read_file
from openlore.search.ranked.analysis import is_ranked, largest_size, read_terms, too_large
from openlore.search.ranked.file_terms import FileTerms
from openlore.search.ranked.shard import RankedSegment, Shard
from openlore.search.segment import DIRECTORY, LINK, OTHER_FILE, TEXT, UNREADABLE, SegmentWriter
from openlore.search.updating import BuildJob, Stored
from openlore.vfs.source import Kind

_KINDS = {Kind.DIRECTORY: DIRECTORY, Kind.LINK: LINK}


class RankedBuilder:
    """The `SegmentBuilder` of the ranked index."""

    def __init__(self, writer: SegmentWriter, job: BuildJob) -> None:
        self._writer = writer
        self._job = job
        self._text_forms = TextFormCache(job.text_forms)
        self._files: list[FileTerms | None] = []
        self._problems: list[tuple[int, str]] = []
        self._offsets = array.array("Q", [0])
        self._earlier: dict[str, RankedSegment] = {}

    def add(self, entry: FolderEntry, stored: Stored | None) -> None:
        found: FileTerms | str | None = None
        if entry.kind is not Kind.FILE:
            kind = _KINDS[entry.kind] if entry.readable else UNREADABLE
        else:
            kind, found = self._take_over(stored) if stored else self._read(entry)
        if isinstance(found, str):
            self._problems.append((len(self._files), found))
        elif found:
            self._writer.file.write(found.data)
        self._files.append(found if isinstance(found, FileTerms) else None)
        self._offsets.append(self._writer.file.tell())
        self._writer.add_entry(entry.path, kind, entry.size, entry.stamp)

    def finish(self) -> None:
        writer, none = self._writer, numpy.zeros(0, numpy.uint64)
        keys = [file.passage_keys if file else none for file in self._files]
        writer.add_section("offsets", self._offsets.tobytes())
        writer.add_section("passage_keys", numpy.concatenate(keys).tobytes())
        writer.add_section("first_passages", numpy.cumsum([0, *map(len, keys)]).tobytes())
        Shard.of(writer.paths, self._files).write(writer)
        writer.finish(problems=self._problems)

    def _take_over(self, stored: Stored) -> tuple[int, FileTerms | str | None]:
        name, entry = stored[0].name, stored[1]
        if name not in self._earlier:
            self._earlier[name] = RankedSegment(f"{self._job.previous}/{name}")
        segment = self._earlier[name]
        kind = segment.kinds[entry]
        return kind, segment.file(entry) if kind == TEXT else segment.problems.get(entry)

    def _read(self, entry: FolderEntry) -> tuple[int, FileTerms | str | None]:
        job, name = self._job, entry.path.rpartition("/")[2]
        if not is_ranked(name):
            return OTHER_FILE, None
        if entry.size > largest_size(name):
            return OTHER_FILE, too_large(name)
        if (content := read_file(job.source, entry, largest_size(name))) is None:
            return UNREADABLE, None
        found = read_terms(name, content, self._text_forms)
        return TEXT if isinstance(found, FileTerms) else OTHER_FILE, found
