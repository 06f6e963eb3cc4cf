"""Finds the files of a search in the caller's view: in an index where it can, or else on disk."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy

from openlore.base.messages import Send
from openlore.documents import cache
from openlore.search.catalogue import Span
from openlore.search.coverage import Coverage, file_below, path_in_folder
from openlore.search.kinds import RANKED
from openlore.search.ranked.analysis import is_ranked, largest_size, read_terms, too_large
from openlore.search.ranked.collection import Collection, Pool
from openlore.search.ranked.file_terms import FileTerms
from openlore.search.ranked.shard import RankedSegment, Shard
from openlore.search.segment import TEXT, walk_key
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.tree import Tree

#: How much text one search reads for want of an index.
MOST_UNINDEXED = 128 * 1024 * 1024
#: While an index is on its way, a search reads for so much processor time, though at least so
#: many bytes.
SECONDS_WHILE_BUILDING, LEAST_WHILE_BUILDING = 0.6, 256 * 1024
_MOST_CACHED = 32 * 1024 * 1024


class _TermsCache:
    """What was made of unindexed files, by name and content, so that nothing can be out of date."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, bytes], FileTerms | str | None] = {}
        self._size = 0

    def of(self, name: str, content: bytes) -> FileTerms | str | None:
        key = name, hashlib.sha256(content).digest()
        if key not in self._known:
            if self._size > _MOST_CACHED:
                self._known, self._size = {}, 0
            found = self._known[key] = read_terms(name, content, cache.shared)
            self._size += 1000 + (len(found.data) if isinstance(found, FileTerms) else 0)
        return self._known[key]


_terms_cache = _TermsCache()


class _Choice:
    """The entries of one segment that are searched, and through which node of the view."""

    def __init__(self, segment: RankedSegment, vectors: str | None) -> None:
        self.segment = segment
        self.vectors = vectors
        self.depths = numpy.zeros(len(segment.paths), numpy.uint8)
        self.tops = numpy.zeros(len(segment.paths), numpy.int32)


class FileCollector:
    """Collects the files at and below some nodes, less those whose path `is_excluded`.

    Reading unindexed files stops after `seconds`, or sooner while their index is being built.
    """

    def __init__(
        self,
        tree: Tree,
        send: Send | None,
        seconds: float,
        is_excluded: Callable[[str], bool] | None = None,
    ) -> None:
        self._coverage = Coverage(tree, send, RANKED, RankedSegment)
        self._seconds = seconds
        self._is_excluded = is_excluded
        self._started, self._cpu_started = time.monotonic(), time.process_time()
        self._choices: dict[RankedSegment, _Choice] = {}
        self._tops: list[VirtualPath] = []
        self._unindexed: dict[str, tuple[VirtualPath, FileTerms]] = {}
        self._bytes_read = 0
        self._has_pending = False
        #: Whether some files were left out because there was too much to read.
        self.is_partial = False
        #: By path, why a file cannot be ranked.
        self.problems: dict[str, str] = {}

    @property
    def is_building(self) -> bool:
        """Whether some of the files are waiting for their index."""
        return self._has_pending or self._coverage.awaits_first_build

    def add(self, top: VirtualPath, skip: str | None = None) -> None:
        """Links below `top` are not followed, and what may not be read is passed over."""
        pending = [top.original or top]
        while pending:
            node = pending.pop()
            if node.path == skip or node.original or self._excludes(node.path):
                continue
            with suppress(OSError):
                if node.is_directory:
                    pending += reversed(self._add_directory(node))
                elif node.kind is Kind.FILE and is_ranked(node.name):
                    self._add_file(node)

    def collection(self) -> Collection:
        """All that was added."""
        return Collection([*map(self._indexed_pool, self._choices.values()), *self._other_pools()])

    def _excludes(self, path: str) -> bool:
        return self._is_excluded is not None and self._is_excluded(path)

    def _add_directory(self, node: VirtualPath) -> list[VirtualPath]:
        """Gives the children that are left to add."""
        spans, index = self._coverage.spans(node), self._coverage.index_of(node)
        if index and index.catalogue.pending:
            self._has_pending = True
        if spans is None or index is None:
            is_all_unread = self.is_partial and index is None and node.mount
            return [] if is_all_unread else node.children()
        self._choose(node, spans)
        for path in index.catalogue.pending_below(path_in_folder(node)):
            if is_ranked(path) and not self._excludes((file := file_below(node, path)).path):
                with suppress(OSError):
                    self._read(file)
                if self.is_partial:
                    break
        return []

    def _add_file(self, node: VirtualPath) -> None:
        if hook := node.tree.before_read:
            # Ranking a file reads it, even if only from the index.
            hook("readfile", node.path)
        if spans := self._coverage.spans(node):
            self._choose(node, spans)
        else:
            self._read(node)

    def _choose(self, top: VirtualPath, spans: list[Span[RankedSegment]]) -> None:
        index, depth = self._coverage.index_of(top), _first_visible_depth(top)
        assert index is not None
        for segment, start, end in spans:
            if segment not in self._choices:
                self._choices[segment] = _Choice(segment, index.status.vectors)
            choice = self._choices[segment]
            choice.depths[start:end], choice.tops[start:end] = depth, len(self._tops)
            for entry in range(start, end) if self._is_excluded else ():
                if self._excludes(file_below(top, segment.paths[entry]).path):
                    choice.depths[entry] = 0
        self._tops.append(top)

    def _has_read_enough(self) -> bool:
        if self._bytes_read > MOST_UNINDEXED or time.monotonic() - self._started > self._seconds:
            return True
        is_hurried = self.is_building and self._bytes_read > LEAST_WHILE_BUILDING
        return is_hurried and time.process_time() - self._cpu_started > SECONDS_WHILE_BUILDING

    def _read(self, node: VirtualPath) -> None:
        assert node.mount is not None
        if self._has_read_enough():
            self.is_partial = True
            return
        with node.mount.source.open(node.inner) as reader:
            if (reader.size or 0) > largest_size(node.name):
                self.problems[node.path] = too_large(node.name)
                return
            content = reader.read_all()
        self._bytes_read += len(content)
        found = _terms_cache.of(node.name, content)
        if isinstance(found, str):
            self.problems[node.path] = found
        elif found:
            # Two mounts may show one file.
            self._unindexed.setdefault(node.host_path or node.path, (node, found))

    def _indexed_pool(self, choice: _Choice) -> Pool:
        segment = choice.segment

        def node(entry: int) -> VirtualPath:
            return file_below(self._tops[choice.tops.item(entry)], segment.paths[entry])

        for entry, cause in segment.problems.items():
            if choice.depths[entry]:
                self.problems[node(entry).path] = cause
        depths = choice.depths * (numpy.frombuffer(segment.kinds, numpy.uint8) == TEXT)
        embedded = (segment, Path(choice.vectors, segment.name)) if choice.vectors else None
        return Pool(segment.shard, depths, node, embedded)

    def _other_pools(self) -> list[Pool]:
        """One for the files that were read. It is there even if empty, unless others are."""
        if self._choices and not self._unindexed:
            return []
        files = sorted(self._unindexed.values(), key=lambda each: walk_key(each[0].path))
        nodes = [node for node, _ in files]
        shard = Shard.of(list(map(path_in_folder, nodes)), [terms for _, terms in files])
        depths = numpy.array(list(map(_first_visible_depth, nodes)), numpy.uint8)
        return [Pool(shard, depths, nodes.__getitem__)]


def _first_visible_depth(node: VirtualPath) -> int:
    def depth(path: str) -> int:
        return path.count("/") + bool(path)

    return min(depth(path_in_folder(node)) - depth(node.inner) + 1, 255)
