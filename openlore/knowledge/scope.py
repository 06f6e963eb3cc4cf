"""The store as one project sees it. Every read of entries goes through here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from openlore.knowledge.config import Config
from openlore.knowledge.entries import (
    ALL_PROJECTS,
    MAX_KEY,
    Entry,
    fold,
    shortened,
    without_controls,
)
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.levels import Level
from openlore.knowledge.owners import follow_move
from openlore.knowledge.resolution import KeyResolution, LevelEntry, resolve
from openlore.knowledge.store import Condition, Event, Store, open_store, placeholders


class Scope:
    """The entries of a project's levels, or of the given `levels`, less those of other projects.

    The project's own individual entry takes the place of one with its key for all projects.
    """

    def __init__(self, store: Store, config: Config, levels: Sequence[Level] | None = None) -> None:
        self.store = store
        self.config = config
        levels = config.levels if levels is None else levels
        # A source that is listed twice counts at the lower level.
        self._level_of = {level.source: level for level in sorted(levels, reverse=True)}
        self.sources = list(self._level_of)

    def visible(self, sources: Sequence[str] | None = None) -> Condition:
        """The condition that selects this project's entries, from all sources or the given ones."""
        sources = self.sources if sources is None else sources
        # The plus keeps SQLite off the index by source, which would have it scan a whole level.
        sql = f"""
            +source IN ({placeholders(sources)}) AND owner IN ('', ?)
            AND (projects = '' OR instr(',' || fold(projects) || ',', ?))"""
        return Condition(sql, (*sources, self.config.owner, f",{fold(self.config.name)},"))

    def includes(self, entry: Entry) -> bool:
        """Whether a shared entry names this project, or names none."""
        return not entry.projects or fold(self.config.name) in fold(entry.projects).split(",")

    def resolve(self, key: str) -> KeyResolution:
        """The entries under `key`, in any letter case."""
        key = without_controls(key)
        return next(iter(self._resolve("folded_key = ?", [fold(key)])), KeyResolution(key, ()))

    def get(self, key: str, level: Level | None = None) -> LevelEntry:
        """The entry at `level`, or else the strongest. Raises an error that says where it is."""
        resolution = self.resolve(key)
        if found := resolution.at(level) if level else next(iter(resolution.entries), None):
            return found
        others = ", ".join(each.level.name for each in resolution.entries)
        where = (f" at {level.name}" if level else "") + (f"; it is at {others}" if others else "")
        raise KnowledgeError(f"there is no entry {shortened(resolution.key, MAX_KEY)}{where}")

    def resolve_all(self) -> list[KeyResolution]:
        return self._resolve("1")

    def entries(
        self, *, level: Level | None = None, tag: str | None = None, negated: bool = False
    ) -> list[LevelEntry]:
        """List entries by level, then key. Overridden ones are included, and marked."""
        found = (
            each
            for resolution in self.resolve_all()
            for each in resolution.entries
            if (negated or not each.entry.negated)
            and (level is None or each.entry.source == level.source)
            and (not tag or fold(tag.strip()) in map(fold, each.entry.tag_list))
        )
        return sorted(found, key=lambda each: (each.level.number, each.entry.key))

    def history(self, key: str, level: Level) -> list[Event]:
        """The events of a key at a level, oldest first, also after the entry was deleted."""
        key = without_controls(key)
        if (entry := self.store.get(level.source, key)) and not self.includes(entry):
            return []
        return self.store.history(key, level.source, [ALL_PROJECTS, self.config.owner])

    def conflicts(self, *, dismissed: bool = False) -> list[KeyResolution]:
        """The keys on which levels disagree. With `dismissed`, also those that were dismissed."""
        repeated = "SELECT folded_key FROM entries GROUP BY folded_key HAVING count(*) > 1"
        found = [each for each in self._resolve(f"folded_key IN ({repeated})") if each.overridden]
        if dismissed:
            return found
        hidden = {row[0] for row in self.store.execute("SELECT * FROM dismissed_conflicts")}
        return [each for each in found if each.signature not in hidden]

    def _resolve(self, condition: str, values: Sequence[str] = ()) -> list[KeyResolution]:
        visible = self.visible()
        # An entry for all projects sorts first, so the project's own replaces it below.
        query = f"{condition} AND {visible.sql} ORDER BY folded_key, source, owner"
        found: dict[str, dict[str, LevelEntry]] = {}
        for entry in self.store.select(query, (*values, *visible.values)):
            at_level = LevelEntry(entry, self._level_of[entry.source])
            found.setdefault(fold(entry.key), {})[entry.source] = at_level
        return [resolve(by_source.values()) for by_source in found.values()]


class Project(NamedTuple):
    """A project's settings with its open database."""

    config: Config
    store: Store
    scope: Scope


@contextmanager
def open_project(config: Config, *, timeout: float = 30) -> Iterator[Project]:
    with open_store(config.database, timeout=timeout) as store:
        follow_move(store, config.owner)
        yield Project(config, store, Scope(store, config))
