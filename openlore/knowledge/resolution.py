"""Decides which of a key's entries counts. The result differs by project, so it is not stored."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from openlore.knowledge.entries import Entry, iso_time
from openlore.knowledge.files import Json
from openlore.knowledge.levels import Level


class LevelEntry(NamedTuple):
    """An entry with its level and rank in one project."""

    entry: Entry
    level: Level
    wins: bool = False
    #: `active` or `overridden`, when levels disagree.
    conflict_status: str | None = None
    conflict_with: int | None = None
    #: On a winner: the level and reason of a closer negation that did not hide it.
    objection: str | None = None

    def describe(self) -> Json:
        entry, level = self.entry, self.level
        provenance = {
            "commit_sha": entry.commit_sha,
            "file_path": entry.path,
            "content_hash": entry.content_hash,
        }
        return {
            "id": entry.id,
            "key": entry.key,
            "value": entry.value,
            "tags": entry.tags,
            "level": level.number,
            "level_name": level.name,
            "locked": entry.locked,
            "negated": entry.negated,
            "conflict_with": self.conflict_with,
            "conflict_status": self.conflict_status,
            "repo_url": level.address or None,
            "repo_branch": level.branch or None,
            "ingested_from": "git" if entry.source else entry.created_by,
            "provenance": json.dumps(provenance) if entry.source else None,
            "times_seen": entry.times_seen,
            "projects": entry.projects,
            "all_projects": not (entry.owner or entry.projects),
            "created_at": iso_time(entry.created_at),
            "updated_at": iso_time(entry.updated_at),
            **({"objection": self.objection} if self.objection else {}),
        }


class KeyResolution(NamedTuple):
    """All of one key's entries in a project, the strongest first."""

    key: str
    entries: tuple[LevelEntry, ...]

    @property
    def winner(self) -> LevelEntry | None:
        """The entry that counts. None if the key is absent, or its strongest entry is negated."""
        return next((each for each in self.entries if each.wins), None)

    @property
    def lock(self) -> LevelEntry | None:
        """The locked entry that decides the key, negated or not."""
        return next((each for each in self.entries if each.entry.locked), None)

    @property
    def overridden(self) -> list[LevelEntry]:
        return [each for each in self.entries if each.conflict_status == "overridden"]

    @property
    def sides(self) -> list[LevelEntry]:
        """The entries to show for a conflict: all values, and the negations that are part of it."""
        return [each for each in self.entries if each.conflict_status or not each.entry.negated]

    def at(self, level: Level) -> LevelEntry | None:
        return next((each for each in self.entries if each.entry.source == level.source), None)

    @property
    def signature(self) -> str:
        """A hash that identifies the conflict, and changes when any side of it does."""
        from hashlib import sha256

        entries = (each.entry for each in self.sides)
        sides = [(x.source, x.value, *([x.negated] if x.negated else [])) for x in entries]
        return sha256(json.dumps([self.key, sides]).encode()).hexdigest()


def resolve(found: Iterable[LevelEntry]) -> KeyResolution:
    """Rank one or more entries of a key.

    A lock beats no lock; of locks the highest level wins, and otherwise the lowest. A negation
    ranks like a value, and hides what it beats. The exception is a negated individual override:
    it withdraws only its own value, so the shared one counts again.
    """

    def rank(each: LevelEntry) -> tuple[bool, int]:
        return not each.entry.locked, -each.level.number if each.entry.locked else each.level.number

    ranked = sorted(found, key=rank)
    shared = next((each.entry for each in ranked if each.level.number), None)

    def is_withdrawn(each: LevelEntry) -> bool:
        is_override = not each.level.number and shared and shared.value != each.entry.value
        return bool(each.entry.negated and is_override)

    best, *others = sorted(ranked, key=is_withdrawn)

    def disagrees(other: LevelEntry) -> bool:
        if best.entry.negated or is_withdrawn(other):
            return not other.entry.negated
        if other.entry.negated:
            return other.level.number < best.level.number or other.entry.value == best.entry.value
        return other.entry.value != best.entry.value

    losers = [each.entry.id for each in others if disagrees(each)]
    others = [
        each._replace(conflict_status="overridden", conflict_with=best.entry.id)
        if each.entry.id in losers
        else each
        for each in others
    ]
    if not best.entry.negated:
        closer = (x for x in others if x.entry.negated and x.level.number < best.level.number)
        objections = (f"the {x.level.name} entry was negated: {x.entry.negated}" for x in closer)
        best = best._replace(wins=True, objection=next(objections, None))
    if losers:
        best = best._replace(conflict_status="active", conflict_with=losers[0])
    return KeyResolution(best.entry.key, (best, *others))
