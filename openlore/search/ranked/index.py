"""The ranked index of a folder. It names no absolute path, so it can be moved.

    catalogue.json      the shards, with the files in each that have since changed or gone
    NUMBER/             a shard: a tantivy index with a document for each file, and
    NUMBER/files.json   the files in order of their paths, and where their profiles end
    NUMBER/profiles

Shards never change, so a new build takes over most of those in the last one.
"""

import json
import mmap
from bisect import bisect_left
from pathlib import Path

import attrs
import numpy
import tantivy
from numpy.typing import NDArray

from openlore.search.ranked.lock import provide_lock
from openlore.search.ranked.profile import TIERS, FileTerms

CATALOGUE, FILES, PROFILES = "catalogue.json", "files.json", "profiles"
NUMBER_FIELD, LABEL_FIELD = "number", "label"
#: Each holds the terms of a file that reach that tier.
TIER_FIELDS = [f"tier{tier}" for tier in range(len(TIERS))]

Mask = NDArray[numpy.bool_]


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field(NUMBER_FIELD, indexed=True, fast=True)
    for name in (LABEL_FIELD, *TIER_FIELDS):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    return builder.build()


SCHEMA = _schema()


class Shard:
    """Files go by their number in `paths`. A binary or blank one has no profile and no document."""

    def __init__(self, directory: Path, superseded: list[int]) -> None:
        self.directory = directory
        files = json.loads((directory / FILES).read_bytes())
        self.paths: list[str] = files["paths"]
        self.stamps: list[int] = files["stamps"]
        self.label_keys = frozenset(files["labels"])
        self.offsets = numpy.array([0, *files["ends"]])
        self.has_profile: Mask = numpy.diff(self.offsets) > 0
        self.is_current: Mask = numpy.ones(len(self.paths), bool)
        self.is_current[superseded] = False
        self._profiles = memoryview(b"")
        if self.offsets[-1]:
            with (directory / PROFILES).open("rb") as file:
                self._profiles = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        provide_lock()
        self.searcher = tantivy.Index.open(str(directory)).searcher()

    def profile(self, number: int) -> FileTerms:
        return FileTerms(self._profiles[self.offsets.item(number) : self.offsets.item(number + 1)])

    def number_of(self, path: str) -> int | None:
        number = bisect_left(self.paths, path)
        return number if self.paths[number : number + 1] == [path] else None

    def below(self, directory: str) -> slice:
        if not directory:
            return slice(None)
        # `0` follows `/`.
        return slice(*(bisect_left(self.paths, directory + end) for end in "/0"))


@attrs.frozen
class Index:
    shards: list[Shard]
    #: Paths that the build was told to leave out, and those that it could not read.
    excluded: list[str]
    unread: list[str]

    @classmethod
    def open(cls, directory: Path) -> "Index | None":
        """None if it has gone or is damaged."""
        try:
            found = json.loads((directory / CATALOGUE).read_bytes())
            shards = [Shard(directory / name, gone) for name, gone in found["shards"].items()]
            return cls(shards, found["excluded"], found["unread"])
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def find(self, path: str) -> tuple[Shard, int] | None:
        for shard in self.shards:
            if (number := shard.number_of(path)) is not None and shard.is_current[number]:
                return shard, number
        return None
