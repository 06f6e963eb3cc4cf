"""Every change that a person or an agent asks for. At a shared level, it becomes a proposal."""

from collections.abc import Iterable

from attrs import frozen

from openlore.knowledge.conflict_log import noting_conflicts
from openlore.knowledge.entries import Entry, check_key, checked_text, join_tags, printable
from openlore.knowledge.errors import KnowledgeError, ModelError
from openlore.knowledge.levels import INDIVIDUAL, Level
from openlore.knowledge.models import embedder_for
from openlore.knowledge.proposals import Proposal, propose
from openlore.knowledge.resolution import KeyResolution
from openlore.knowledge.scope import Project
from openlore.knowledge.vectors import Neighbour, Vectors, chunks_of


@frozen
class Written:
    """An individual entry or a proposal."""

    entry: Entry | None = None
    proposal: Proposal | None = None
    #: Another entry of the level that says much the same. Both are kept: the caller decides.
    duplicate: Neighbour | None = None
    notes: tuple[str, ...] = ()

    @property
    def remarks(self) -> list[str]:
        remarks = [self.proposal.advice] if self.proposal else []
        if self.duplicate:
            remarks.append(
                f"This is close to {self.duplicate.key}. Both are kept; "
                "delete or negate one if it is no longer needed."
            )
        return [*remarks, *self.notes]


@frozen
class Writer:
    project: Project
    #: Who the history says it was.
    actor: str

    def store(
        self, level: Level, key: str, value: str, tags: str | Iterable[str] | None = None
    ) -> Written:
        """With no `tags`, an entry keeps those that it has."""
        value = checked_text(value, "value")
        joined = None if tags is None else join_tags(tags)
        standing = self.standing(key)
        if not standing.placed:
            check_key(key)
        _check_unlocked(standing, level)
        entry = proposal = None
        if level.number:
            if not standing.at(level):
                check_key(key)
            proposal = propose(self.project, level, key, value, tags=joined)
        else:
            with noting_conflicts([self.project.scope], self.actor, key):
                old = self.project.store.get(level.source, key)
                new = (old or Entry(key, value, created_by=self.actor))._replace(
                    value=value, negated=None, updated_at=0
                )
                new = new if joined is None else new._replace(tags=joined)
                entry, _ = self.project.store.put(new, self.actor)
        try:
            return Written(entry, proposal, self._duplicate_of(level, entry or Entry(key, value)))
        except ModelError as error:
            return Written(entry, proposal, notes=(f"Not checked for near duplicates: {error}.",))

    def negate(self, level: Level, key: str, reason: str) -> Written:
        reason = checked_text(reason, "reason")
        if level.number:
            self._existing(level, key)
            return Written(
                proposal=propose(self.project, level, key, reason, tags=None, negate=True)
            )
        with noting_conflicts([self.project.scope], self.actor, key):
            negated = self._existing(level, key)._replace(negated=reason, updated_at=0)
            return Written(self.project.store.put(negated, self.actor)[0])

    def delete(self, level: Level, key: str, reason: str | None = None) -> None:
        with noting_conflicts([self.project.scope], self.actor, key):
            standing = self.standing(key)
            held = standing.at(level) or next(iter(standing.placed), None)
            if held and held.level.number and (level.number or not standing.at(level)):
                raise KnowledgeError(
                    f"{key} is shared at {held.level.name}, and cannot be deleted from here: open "
                    f"a pull request that removes {held.entry.path}, or negate it at that level"
                )
            self.project.store.remove(self._existing(level, key), self.actor, reason)

    def promote(self, key: str, level: Level) -> Written:
        """Propose an individual entry. It stays until the proposal is merged."""
        entry = self._existing(INDIVIDUAL, key)
        if not level.number or entry.negated:
            raise KnowledgeError("only an entry that is not negated can go to a shared level")
        return self.store(level, key, entry.value, entry.tags or None)

    def standing(self, key: str) -> KeyResolution:
        return self.project.scope.standing(printable(key))

    def _existing(self, level: Level, key: str) -> Entry:
        standing = self.standing(key)
        if placed := standing.at(level):
            return placed.entry
        others = ", ".join(each.level.name for each in standing.placed)
        advice = f"; it is at {others}" if others else ""
        raise KnowledgeError(f"there is no entry {printable(key)} at {level.name}{advice}")

    def _duplicate_of(self, level: Level, entry: Entry) -> Neighbour | None:
        config, store = self.project.config, self.project.store
        near: list[Neighbour] = []
        if embedder := embedder_for(config):
            seconds = config.search.embedding_timeout_seconds
            vectors = Vectors(store, embedder, [level.source])
            if entry.id:
                vector = vectors.add([entry], seconds)[0]
            else:
                vector = embedder.embed(chunks_of(entry.key, entry.value)[:1], seconds)[0]
            vectors.catch_up(len(vector), seconds)
            near = vectors.nearest(vector, 2)
        same = store.select(
            "source = ? AND value = ? AND negated IS NULL", (level.source, entry.value)
        )
        for other in (*(Neighbour(each.key, 0.0) for each in same), *near):
            if other.key != entry.key and other.distance <= config.search.dedup_threshold:
                return other
        return None


def _check_unlocked(standing: KeyResolution, level: Level) -> None:
    winner = standing.winner
    if winner and winner.entry.locked and level.number <= winner.level.number:
        raise KnowledgeError(
            f"{standing.key} is locked at {winner.level.name}; only its maintainers can change it"
        )
