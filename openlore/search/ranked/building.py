"""Builds the ranked index of a folder, taking over what it can from the last build."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy
import tantivy

from openlore.search.build_jobs import Entry, Job, read_file
from openlore.search.ranked import index as layout
from openlore.search.ranked.index import Index, Shard
from openlore.search.ranked.lock import redirect_locks
from openlore.search.ranked.profile import LARGEST_FILE, FileTerms, is_ranked, profile_of
from openlore.vfs.source import Kind

#: In bytes of profiles. A shard must fit the writer's heap: as one segment, it breaks ties by path.
SHARD_SIZE = 32 * 1024 * 1024
_HEAP_SIZE = 160_000_000
#: A shard is written anew if it is smaller than this, or if too little of it is current.
SMALL_SHARD = 2 * 1024 * 1024
_LEAST_CURRENT = 0.75

_File = tuple[Entry, FileTerms | None]


def build(job: Job) -> None:
    wanted = {
        entry.path: entry
        for entry in job.entries
        if entry.kind is Kind.FILE and entry.size <= LARGEST_FILE and is_ranked(entry.path)
    }
    previous = Index.open(job.previous) if job.previous else None
    shards: dict[str, list[int]] = {}
    for shard in previous.shards if previous else ():
        current = [n for n in range(len(shard.paths)) if _is_same(shard, n, wanted)]
        size = numpy.diff(shard.offsets)[current].sum()
        if size >= max(SMALL_SHARD, _LEAST_CURRENT * shard.offsets[-1]):
            _take_over(shard.directory, job.target / str(len(shards)))
            shards[str(len(shards))] = sorted(set(range(len(shard.paths))).difference(current))
            for number in current:
                del wanted[shard.paths[number]]
    unread = [entry.path for entry in job.entries if not entry.readable]
    files = _profiled(job, wanted, previous, unread)
    for first in files:
        _write_shard(job.target / str(len(shards)), chain([first], files))
        shards[str(len(shards))] = []
    catalogue = {"shards": shards, "excluded": job.source.excluded, "unread": unread}
    (job.target / layout.CATALOGUE).write_text(json.dumps(catalogue))
    redirect_locks(job.target)


def _is_same(shard: Shard, number: int, wanted: dict[str, Entry]) -> bool:
    entry = wanted.get(shard.paths[number])
    return bool(entry and shard.is_current[number] and 0 != entry.stamp == shard.stamps[number])


def _take_over(shard: Path, target: Path) -> None:
    target.mkdir()
    for file in shard.iterdir():
        if file.suffix != ".lock":
            try:
                os.link(file, target / file.name)
            except OSError:
                shutil.copy(file, target)


def _profiled(
    job: Job, wanted: dict[str, Entry], previous: Index | None, unread: list[str]
) -> Iterator[_File]:
    for path, entry in sorted(wanted.items()):
        if previous and (found := previous.find(path)) and _is_same(*found, wanted):
            shard, number = found
            yield entry, shard.profile(number) if shard.has_profile[number] else None
        elif (content := read_file(job.source, entry, LARGEST_FILE)) is None:
            unread.append(path)
        else:
            yield entry, profile_of(path.rpartition("/")[2], content)


def _write_shard(directory: Path, files: Iterable[_File]) -> None:
    """Takes from `files` until the shard is full."""
    directory.mkdir()
    writer = tantivy.Index(layout.SCHEMA, str(directory)).writer(_HEAP_SIZE, num_threads=1)
    paths, stamps, ends, labels = [], [], [], set()
    with (directory / layout.PROFILES).open("wb") as profiles:
        for number, (entry, profile) in enumerate(files):
            if profile:
                writer.add_document(_document(number, profile))
                profiles.write(profile.data)
                labels.update(profile.label_keys)
            paths.append(entry.path)
            stamps.append(entry.stamp)
            ends.append(profiles.tell())
            if ends[-1] >= SHARD_SIZE:
                break
    writer.commit()
    writer.wait_merging_threads()
    listing = {"paths": paths, "stamps": stamps, "ends": ends, "labels": sorted(labels)}
    (directory / layout.FILES).write_text(json.dumps(listing))


def _document(number: int, profile: FileTerms) -> tantivy.Document:
    document = tantivy.Document()
    document.add_unsigned(layout.NUMBER_FIELD, number)
    document.add_text(layout.LABEL_FIELD, _spelled(profile.label_keys))
    terms, tiers = profile.vocabulary
    for tier, field in enumerate(layout.TIER_FIELDS):
        document.add_text(field, _spelled(terms[tiers > tier].tolist()))
    return document


def _spelled(numbers: list[int]) -> str:
    return ("%d " * len(numbers)) % tuple(numbers)
