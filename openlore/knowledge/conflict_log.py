"""Records in the history when a conflict begins or ends. Conflicts themselves are not stored."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Scope

Pair = tuple[LevelEntry, LevelEntry]


@contextmanager
def recording_conflicts(
    scopes: Sequence[Scope], actor: str, key: str | None = None
) -> Iterator[list[Pair]]:
    """Run changes in a transaction, and record the conflicts that they begin or end.

    With `key`, only that key is looked at. When the block ends, the yielded list is filled with
    the winner and the loser of each new conflict.
    """
    store = scopes[0].store
    begun: list[Pair] = []
    with store.transaction():
        before = _pairs(scopes, key)
        yield begun
        after = _pairs(scopes, key)
        begun += [pair for ids, pair in after.items() if ids not in before]
        ended = [pair for ids, pair in before.items() if ids not in after]
        for action, pairs in (("conflict_resolved", ended), ("conflict_detected", begun)):
            for pair in pairs:
                for one, other in (pair, pair[::-1]):
                    store.record(one.entry, action, actor, f"with {other.level.name}")


def _pairs(scopes: Iterable[Scope], key: str | None) -> dict[frozenset[int], Pair]:
    return {
        frozenset((resolution.entries[0].entry.id, loser.entry.id)): (resolution.entries[0], loser)
        for scope in scopes
        for resolution in (scope.conflicts(dismissed=True) if key is None else [scope.resolve(key)])
        for loser in resolution.overridden
    }
