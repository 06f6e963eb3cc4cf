"""The store as one project sees it. Every read goes through here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from openlore.knowledge.config import Config
from openlore.knowledge.entries import Entry
from openlore.knowledge.levels import Level
from openlore.knowledge.resolution import KeyResolution, LevelEntry, resolve
from openlore.knowledge.store import Store, marks, open_store


class Scope:
    def __init__(self, store: Store, levels: Sequence[Level]) -> None:
        self.store = store
        self.levels = levels
        # A source that is listed twice counts at the lower level.
        self._level_of = {level.source: level for level in sorted(levels, reverse=True)}
        self.sources = list(self._level_of)

    def standing(self, key: str) -> KeyResolution:
        return next(iter(self._standings("key = ?", [key])), KeyResolution(key, ()))

    def standings(self) -> list[KeyResolution]:
        return self._standings("1")

    def entries(
        self, *, level: Level | None = None, tag: str | None = None, negated: bool = False
    ) -> list[LevelEntry]:
        """By level, then key. Overridden entries are listed, and marked."""
        found = (
            each
            for standing in self.standings()
            for each in standing.placed
            if (negated or not each.entry.negated)
            and (level is None or each.entry.source == level.source)
            and (not tag or tag.strip().lower() in map(str.lower, each.entry.tag_list))
        )
        return sorted(found, key=lambda each: (each.level.number, each.entry.key))

    def disputes(self) -> list[KeyResolution]:
        """The keys on which levels disagree."""
        repeated = "key IN (SELECT key FROM entries GROUP BY key HAVING count(*) > 1)"
        return [standing for standing in self._standings(repeated) if standing.overridden]

    def conflicts(self) -> list[KeyResolution]:
        """The disputes that nobody has dismissed."""
        dismissed = {row[0] for row in self.store.execute("SELECT * FROM dismissed_conflicts")}
        return [each for each in self.disputes() if each.signature not in dismissed]

    def _standings(self, condition: str, values: Sequence[str] = ()) -> list[KeyResolution]:
        found: dict[str, list[tuple[Entry, Level]]] = {}
        # The plus keeps SQLite off the index by source, which would have it scan a whole level.
        condition += f" AND +source IN ({marks(self.sources)}) ORDER BY key"
        for entry in self.store.select(condition, (*values, *self.sources)):
            found.setdefault(entry.key, []).append((entry, self._level_of[entry.source]))
        return [resolve(key, pairs) for key, pairs in found.items()]


class Project(NamedTuple):
    config: Config
    store: Store
    scope: Scope


@contextmanager
def open_project(config: Config, *, patience: float = 30) -> Iterator[Project]:
    with open_store(config.database, patience=patience) as store:
        yield Project(config, store, Scope(store, config.levels))
