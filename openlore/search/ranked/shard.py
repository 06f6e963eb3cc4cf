"""A shard: the tables that rank a number of files, from a segment or from files just read.

A ranked segment's body is the `FileTerms` of its files. Its sections are the shard's tables, and
its header names the files that could not be read, with the causes.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

import attrs
import numpy
from numpy.typing import NDArray

from openlore.base.words import terms_of
from openlore.search.ranked.file_terms import FACTS, FileTerms, Numbers
from openlore.search.ranked.postings import Postings, Values
from openlore.search.ranked.variants import family_of
from openlore.search.segment import Segment, SegmentWriter

#: The words that a misspelt one may be corrected to.
SPELLED_WORD = re.compile(r"[^\W\d_]{4,40}")

_POSTINGS = ("terms", "labels", "folders")
_POSTINGS_TYPES = dict(zip(Postings._fields, ("u4", "u4", "u4", "u1"), strict=True))
_NO_KEYS = numpy.zeros(0, numpy.uint32), numpy.zeros(0, numpy.uint8)


class WordList:
    """The distinct matches of `SPELLED_WORD` in some files, in lower case. `load` sorts them."""

    def __init__(self, load: Callable[[], list[str]]) -> None:
        self._load = load

    @cached_property
    def all(self) -> list[str]:
        return self._load()

    def starting(self, letter: str) -> list[str]:
        after = chr(ord(letter) + 1)
        return self.all[bisect_left(self.all, letter) : bisect_left(self.all, after)]


@attrs.frozen(eq=False)
class Shard:
    """Files go by their number in `paths`, where an entry that is not ranked has a number too."""

    #: Inside their folder, in the order of a walk.
    paths: Sequence[str]
    #: The value is as in `FileTerms.vocabulary`.
    terms: Postings
    labels: Postings
    #: The terms of the directories above each file. The value is the directory's depth, from 1.
    folders: Postings
    facts: NDArray[numpy.void]
    families: Numbers
    file: Callable[[int], FileTerms]
    words: WordList

    @classmethod
    def of(cls, paths: Sequence[str], files: Sequence[FileTerms | None]) -> "Shard":
        def file(number: int) -> FileTerms:
            found = files[number]
            assert found is not None
            return found

        directories = (path.rpartition("/")[0] for path in paths)
        facts = b"".join(each.facts if each else bytes(FACTS.itemsize) for each in files)
        return cls(
            paths,
            Postings.of([each.vocabulary if each else _NO_KEYS for each in files]),
            Postings.of([_labels(each) for each in files]),
            Postings.of(list(map(_folder_terms, directories))),
            numpy.frombuffer(facts, FACTS),
            numpy.array(list(map(family_of, paths)), numpy.uint32),
            file,
            WordList(lambda: _words(filter(None, files))),
        )

    def write(self, writer: SegmentWriter) -> None:
        """Add the tables to a segment."""
        for name in _POSTINGS:
            for field, table in getattr(self, name)._asdict().items():
                writer.add_section(f"{name}.{field}", table.tobytes())
        writer.add_section("facts", self.facts.tobytes())
        writer.add_section("families", self.families.tobytes())
        writer.add_section("words", " ".join(self.words.all).encode())


class RankedSegment(Segment):
    """An open segment of the ranked index."""

    def __init__(self, file_name: str) -> None:
        super().__init__(file_name)
        self._offsets = self.section("offsets").cast("Q")
        #: The number of each entry's first passage, and the number of all passages.
        self.first_passages = numpy.frombuffer(self.section("first_passages"), numpy.int64)
        self.passage_keys = numpy.frombuffer(self.section("passage_keys"), numpy.uint64)
        #: Why a file could not be read, by its entry.
        self.problems: dict[int, str] = dict(self.header["problems"])

    def file(self, entry: int) -> FileTerms:
        """Only for an entry of the kind `TEXT`."""
        return FileTerms(memoryview(self.data)[self._offsets[entry] : self._offsets[entry + 1]])

    def passages_of(self, ranges: Iterable[tuple[int, int]]) -> NDArray[numpy.bool_]:
        """For each passage, whether its file is in one of these ranges of entries."""
        chosen = numpy.zeros(len(self.passage_keys), bool)
        for start, end in ranges:
            chosen[self.first_passages[start] : self.first_passages[end]] = True
        return chosen

    @cached_property
    def shard(self) -> Shard:
        def postings(name: str) -> Postings:
            types = _POSTINGS_TYPES.items()
            return Postings(*(numpy.frombuffer(self.section(f"{name}.{f}"), t) for f, t in types))

        words = self.section("words")
        return Shard(
            self.paths,
            postings("terms"),
            postings("labels"),
            postings("folders"),
            numpy.frombuffer(self.section("facts"), FACTS),
            numpy.frombuffer(self.section("families"), numpy.uint32),
            self.file,
            WordList(lambda: str(words, "utf-8").split()),
        )


def _labels(file: FileTerms | None) -> tuple[Numbers, Values]:
    if not (file and file.label_keys):
        return _NO_KEYS
    return numpy.array(file.label_keys, numpy.uint32), numpy.ones(len(file.label_keys), numpy.uint8)


@lru_cache(maxsize=1024)
def _folder_terms(directory: str) -> tuple[Numbers, Values]:
    names = enumerate(directory.split("/"), 1)
    depths = {term: min(depth, 255) for depth, name in names for term in terms_of(name)}
    return numpy.array([*depths], numpy.uint32), numpy.array([*depths.values()], numpy.uint8)


def _words(files: Iterable[FileTerms]) -> list[str]:
    pieces: set[str] = set()
    for file in files:
        pieces.update(file.text.lower().split())
    return sorted(set(SPELLED_WORD.findall(" ".join(pieces))))
