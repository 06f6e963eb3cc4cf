"""Conflicts are computed on read. This notes in the history when one begins or ends."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Scope

Pair = tuple[LevelEntry, LevelEntry]


@contextmanager
def noting_conflicts(
    scopes: Sequence[Scope], actor: str, key: str | None = None
) -> Iterator[list[Pair]]:
    """A transaction around changes, to `key` alone if given.

    The list is filled at the end with the winner and the loser of each new conflict.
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
        frozenset((winner.entry.id, loser.entry.id)): (winner, loser)
        for scope in scopes
        for standing in (scope.disputes() if key is None else [scope.standing(key)])
        if (winner := standing.winner)
        for loser in standing.overridden
    }
