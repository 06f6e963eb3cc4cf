"""Storing, negating, deleting and promoting entries. At a shared level these make proposals."""

from collections.abc import Iterable

from attrs import frozen

from openlore.knowledge.conflict_log import recording_conflicts
from openlore.knowledge.entries import (
    ALL_PROJECTS,
    Entry,
    check_key,
    checked_tags,
    checked_text,
    fold,
)
from openlore.knowledge.errors import KnowledgeError, ModelError
from openlore.knowledge.levels import INDIVIDUAL, Level
from openlore.knowledge.models import embedder_for
from openlore.knowledge.proposals import Proposal, propose
from openlore.knowledge.resolution import KeyResolution
from openlore.knowledge.scope import Project
from openlore.knowledge.vectors import CATCH_UP_SECONDS, Neighbour, Vectors, chunks_of


@frozen
class WriteResult:
    """What a write made: an individual entry, or a proposal."""

    entry: Entry | None = None
    proposal: Proposal | None = None
    #: Another entry of the level that says much the same. Both are kept: the caller decides.
    duplicate: Neighbour | None = None
    notes: tuple[str, ...] = ()

    @property
    def remarks(self) -> list[str]:
        """Sentences for the user."""
        remarks = [self.proposal.advice] if self.proposal else []
        if self.duplicate:
            remarks.append(
                f"This is close to {self.duplicate.key}. Both are kept; "
                "delete or negate one if it is no longer needed."
            )
        return [*remarks, *self.notes]


@frozen
class Writer:
    """Changes a project's knowledge. `actor` is the name that the history records.

    An individual change stays in the project unless `all_projects` is given. An entry for all
    projects is then left as it is for the others.
    """

    project: Project
    actor: str

    def store(
        self,
        level: Level,
        key: str,
        value: str,
        tags: str | Iterable[str] | None = None,
        *,
        all_projects: bool = False,
    ) -> WriteResult:
        """Add or replace a value. Without `tags`, the entry keeps those that it has."""
        value = checked_text(value, "value")
        joined = None if tags is None else checked_tags(tags)
        resolution = self.project.scope.resolve(key)
        if not resolution.entries or (level.number and not resolution.at(level)):
            check_key(key)
        _check_unlocked(resolution, level)
        entry = proposal = None
        if level.number:
            proposal = propose(self.project, level, key, value, tags=joined)
        else:
            with recording_conflicts([self.project.scope], self.actor, key):
                old = self.project.scope.resolve(key).at(level)
                new = old.entry if old else Entry(key, value, created_by=self.actor)
                new = new._replace(value=value, negated=None)
                new = new if joined is None else new._replace(tags=joined)
                entry = self._put(new, all_projects)
        try:
            duplicate = self._duplicate_of(level, entry or Entry(key, value))
        except ModelError as error:
            return WriteResult(
                entry, proposal, notes=(f"Not checked for near duplicates: {error}.",)
            )
        return WriteResult(entry, proposal, duplicate)

    def negate(
        self, level: Level, key: str, reason: str, *, all_projects: bool = False
    ) -> WriteResult:
        """Mark an entry as wrong, keeping its value."""
        reason = checked_text(reason, "reason")
        if level.number:
            self.project.scope.get(key, level)
            proposal = propose(self.project, level, key, reason, tags=None, negate=True)
            return WriteResult(proposal=proposal)
        with recording_conflicts([self.project.scope], self.actor, key):
            old = self.project.scope.get(key, level).entry
            if all_projects:
                old = self.project.store.get(level.source, key) or old
            entry = self._put(old._replace(negated=reason), all_projects)
        if old.owner == entry.owner or all_projects:
            return WriteResult(entry)
        return WriteResult(entry, notes=("It is negated here; your other projects still have it.",))

    def delete(self, level: Level, key: str, reason: str | None = None) -> WriteResult:
        """Delete the individual entry that this project sees. Its history keeps the value."""
        scope = self.project.scope
        with recording_conflicts([scope], self.actor, key):
            resolution = scope.resolve(key)
            held = resolution.at(level) or next(iter(resolution.entries), None)
            if held and held.level.number:
                raise KnowledgeError(
                    f"{key} is shared at {held.level.name}, and cannot be deleted from here: open "
                    f"a pull request that removes {held.entry.path}, or negate it at that level"
                )
            entry = self.project.scope.get(key, level).entry
            self.project.store.remove(entry, self.actor, reason)
        if scope.resolve(key).at(level):
            return WriteResult(entry, notes=("Your entry for all projects counts here again.",))
        is_wider = entry.owner != self.project.config.owner
        return WriteResult(entry, notes=("It is gone from all projects.",) if is_wider else ())

    def promote(self, key: str, level: Level) -> WriteResult:
        """Propose an individual entry at a shared level. It stays until the proposal is merged."""
        entry = self.project.scope.get(key, INDIVIDUAL).entry
        if not level.number:
            raise KnowledgeError("name a shared level to promote the entry to")
        if entry.negated:
            raise KnowledgeError(f"{entry.key} is negated; store it again before you promote it")
        return self.store(level, entry.key, entry.value, entry.tag_list or None)

    def _put(self, entry: Entry, all_projects: bool) -> Entry:
        config, store, _ = self.project
        if all_projects and config.owner and (own := store.get("", entry.key, config.owner)):
            # It would hide the new value in the very project that stored it.
            store.remove(own, self.actor, "replaced by an entry for all projects")
        owner = ALL_PROJECTS if all_projects else config.owner
        return store.put(entry._replace(owner=owner, updated_at=0), self.actor)[0]

    def _duplicate_of(self, level: Level, entry: Entry) -> Neighbour | None:
        config, store, scope = self.project
        visible = scope.visible([level.source])
        near: list[Neighbour] = []
        if embedder := embedder_for(config):
            seconds = config.search.embedding_timeout_seconds
            vectors = Vectors(store, embedder, visible)
            if entry.id:
                vector = vectors.add([entry], seconds)[0]
            else:
                vector = embedder.embed(
                    chunks_of(entry.key, entry.value, embedder.chunk_size)[:1], seconds
                )[0]
            vectors.catch_up(len(vector), min(seconds, CATCH_UP_SECONDS))
            near = vectors.nearest(vector, 2) if embedder.understands(entry.value) else []
        same = store.select(
            f"value = ? AND negated IS NULL AND {visible.sql}", (entry.value, *visible.values)
        )
        for other in (*(Neighbour(each.key, 0.0) for each in same), *near):
            if (
                fold(other.key) != fold(entry.key)
                and other.distance <= config.search.dedup_threshold
            ):
                return other
        return None


def _check_unlocked(resolution: KeyResolution, level: Level) -> None:
    lock = resolution.lock
    if lock and level.number <= lock.level.number:
        raise KnowledgeError(
            f"{lock.entry.key} is locked at {lock.level.name}; only its maintainers can change it"
        )
