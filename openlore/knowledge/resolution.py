"""Which of a key's entries counts. Nothing of this is stored: it differs between projects."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from openlore.knowledge.entries import Entry, iso_time
from openlore.knowledge.files import Json
from openlore.knowledge.levels import Level


class LevelEntry(NamedTuple):
    """An entry as one project sees it."""

    entry: Entry
    level: Level
    wins: bool = False
    #: `active` or `overridden`, when levels disagree.
    conflict_status: str | None = None
    conflict_with: int | None = None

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
            "created_at": iso_time(entry.created_at),
            "updated_at": iso_time(entry.updated_at),
        }


class KeyResolution(NamedTuple):
    """All of one key's entries in a project, the strongest first."""

    key: str
    placed: tuple[LevelEntry, ...]

    @property
    def winner(self) -> LevelEntry | None:
        return next((each for each in self.placed if each.wins), None)

    @property
    def overridden(self) -> list[LevelEntry]:
        return [each for each in self.placed if each.conflict_status == "overridden"]

    @property
    def contenders(self) -> list[LevelEntry]:
        return [each for each in self.placed if not each.entry.negated]

    def at(self, level: Level) -> LevelEntry | None:
        return next((each for each in self.placed if each.entry.source == level.source), None)

    @property
    def signature(self) -> str:
        """Names the dispute, and changes when any side of it does."""
        from hashlib import sha256

        sides = [(each.entry.source, each.entry.value) for each in self.contenders]
        return sha256(json.dumps([self.key, sides]).encode()).hexdigest()


def resolve(key: str, found: Iterable[tuple[Entry, Level]]) -> KeyResolution:
    """A lock beats no lock; of locks the highest level wins, and otherwise the lowest.

    A negated entry takes no part, and an entry that agrees with the winner is no conflict.
    """

    def weakness(each: LevelEntry) -> tuple[bool, bool, int]:
        locked, number = each.entry.locked, each.level.number
        return bool(each.entry.negated), not locked, -number if locked else number

    placed = sorted((LevelEntry(*pair) for pair in found), key=weakness)
    if not placed or placed[0].entry.negated:
        return KeyResolution(key, tuple(placed))
    best, *others = placed
    losers = [
        each.entry.id
        for each in others
        if not each.entry.negated and each.entry.value != best.entry.value
    ]
    winner = best._replace(wins=True)
    if losers:
        winner = winner._replace(conflict_status="active", conflict_with=losers[0])
    others = [
        each._replace(conflict_status="overridden", conflict_with=best.entry.id)
        if each.entry.id in losers
        else each
        for each in others
    ]
    return KeyResolution(key, (winner, *others))
