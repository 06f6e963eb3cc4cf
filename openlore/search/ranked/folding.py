"""Folds the translations, versions and copies of a page into one hit, and chooses which leads."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from openlore.search.ranked.collection import Collection, Mask
from openlore.search.ranked.file_terms import SIGNATURE_SIZE
from openlore.search.ranked.variants import Variant, variant_of

#: The share of their pairs of words that two versions have in common, and two copies.
VERSIONS_SHARE, COPIES_SHARE = 0.3, 0.85
#: A translation leads only if the others hold less than this share of what it holds of the query.
#: The same goes for an older version.
OTHER_LANGUAGE, OLDER_VERSION = 0.9, 0.7
#: No more files fold into one hit.
MOST_FOLDED = 200
_NUMBER = re.compile(r"\d+(?:\.\d+)*")


class Group(NamedTuple):
    """Files of a collection that give one answer."""

    leader: int
    others: list[int]
    #: Whether all have one text, so that any can be scored, and `Folding.settled` picks the leader.
    is_provisional: bool = False


class _Member(NamedTuple):
    file: int
    path: str
    variant: Variant
    #: Whether its path names a language, and its text is not English.
    is_translation: bool


class Folding:
    """Groups the `eligible` files. `held` is the worth of the query's terms that each one holds."""

    def __init__(
        self, collection: Collection, eligible: Mask, held: NDArray[numpy.float64], query: str
    ) -> None:
        self._collection = collection
        self._eligible = eligible
        self._held = held
        self._numbers = set(_NUMBER.findall(query))
        self._groups: dict[int, Group] = {}
        self._by_digest = _Relatives(collection.digests, collection.chosen)
        self._by_family = _Relatives(collection.families, collection.chosen)

    def groups(self, files: list[int]) -> Iterator[Group]:
        """The group of each file. A file stays in the group that it is first put in."""
        copies, relatives = self._by_digest.of(files), self._by_family.of(files)
        for file, its_copies, its_relatives in zip(files, copies, relatives, strict=True):
            if file not in self._groups:
                candidates = {*its_copies, *its_relatives}.difference(self._groups, [file])
                group = self._group(file, sorted(candidates)[:MOST_FOLDED])
                self._groups.update(dict.fromkeys((group.leader, *group.others), group))
            yield self._groups[file]

    def settled(self, group: Group) -> Group:
        """The group with its final leader. Only hits need that, and it takes each member's path."""
        return self._led(group.leader, group.others) if group.is_provisional else group

    def _group(self, file: int, candidates: list[int]) -> Group:
        if not candidates:
            return Group(file, [])
        facts = {self._collection.facts(each).tobytes() for each in (file, *candidates)}
        return Group(file, candidates, True) if len(facts) == 1 else self._led(file, candidates)

    def _led(self, file: int, candidates: list[int]) -> Group:
        members = sorted(self._members(file, candidates), key=self._preference)
        leader = self._leader(members)
        return Group(leader, [member.file for member in members if member.file != leader])

    def _members(self, file: int, candidates: Iterable[int]) -> list[_Member]:
        """The file itself, and the candidates that are the same page."""
        collection, own = self._collection, self._member(file)
        signature = collection.facts(file)["signature"]
        members = [own]
        for other in map(self._member, candidates):
            agreeing = collection.facts(other.file)["signature"] == signature
            share = int(numpy.count_nonzero(agreeing)) / SIGNATURE_SIZE
            is_translated = own.is_translation or other.is_translation
            if own.variant.language != other.variant.language and is_translated:
                is_same = own.variant.page == other.variant.page
            elif share >= COPIES_SHARE:
                is_same = True
            elif own.variant[1:3] != other.variant[1:3]:
                titles = {collection.file(each).notes.title for each in (file, other.file)}
                is_same = own.variant.page == other.variant.page and (
                    share >= VERSIONS_SHARE
                    or (
                        own.variant.version != other.variant.version
                        and titles != {""}
                        and len(titles) == 1
                    )
                )
            else:
                is_same = False
            if is_same:
                members.append(other)
        return members

    def _member(self, file: int) -> _Member:
        path = self._collection.node(file).path
        variant = variant_of(path)
        is_marked = variant.language[:2] not in ("", "en")
        return _Member(
            file, path, variant, is_marked and not self._collection.facts(file)["is_english"]
        )

    def _preference(self, member: _Member) -> tuple[object, ...]:
        """Sorts a version that the query names first, then the newest, then the plainest path."""
        variant = member.variant
        return (
            variant.number not in self._numbers,
            member.is_translation,
            tuple(-part for part in (*variant.version, 0, 0, 0)[:4]),
            variant.language[:2] not in ("", "en"),
            member.path.count("/"),
            member.path,
        )

    def _leader(self, members: list[_Member]) -> int:
        """The first of those that answer the query about as well as any."""
        members = [member for member in members if self._eligible[member.file]]
        held = {member.file: self._held.item(member.file) for member in members}
        first = next(m for m in members if held[m.file] >= OTHER_LANGUAGE * max(held.values()))
        language = first.variant.language if first.is_translation else ""
        alike = [m for m in members if (m.variant.language if m.is_translation else "") == language]
        least = OLDER_VERSION * max(held[member.file] for member in alike)
        return next(
            m.file for m in alike if held[m.file] >= least or m.variant.number in self._numbers
        )


class _Relatives:
    """Finds the chosen files that share a key with some others."""

    def __init__(self, keys: NDArray[numpy.uint32], chosen: Mask) -> None:
        self._keys = keys
        self._low_bits = keys.astype(numpy.uint16)
        self._chosen = chosen

    def of(self, files: list[int]) -> list[list[int]]:
        """For each file, those with its key, itself among them."""
        is_wanted = numpy.zeros(1 << 16, bool)
        is_wanted[self._low_bits[files]] = True
        found = numpy.flatnonzero(is_wanted.take(self._low_bits) & self._chosen)
        by_key: dict[int, list[int]] = {}
        for file, key in zip(found.tolist(), self._keys[found].tolist(), strict=True):
            by_key.setdefault(key, []).append(file)
        return [by_key[key] for key in self._keys[files].tolist()]
