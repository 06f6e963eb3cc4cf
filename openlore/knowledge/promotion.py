"""Clearing individual entries that the team has taken over."""

from collections.abc import Sequence

from openlore.knowledge.entries import Entry
from openlore.knowledge.levels import INDIVIDUAL
from openlore.knowledge.proposals import Proposal
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Scope


def clear_promoted(scopes: Sequence[Scope], merged: Sequence[Proposal]) -> list[Entry]:
    """An entry goes if what would win without it says the same, or is its own merged proposal.

    That must hold in every project that shares the key: in another, it may be an override.
    """
    store = scopes[0].store
    shared = [Scope(store, [each for each in scope.levels if each.number]) for scope in scopes]
    accepted = {(each.source, each.key, each.value) for each in merged if each.action != "negate"}

    def replaces(winner: LevelEntry, own: Entry) -> bool:
        proposed = (winner.entry.source, own.key, own.value) in accepted
        return proposed or winner.entry.value == own.value

    cleared = []
    also_shared = "EXISTS (SELECT 1 FROM entries o WHERE o.key = entries.key AND o.source != '')"
    for own in store.select(
        f"source = ? AND negated IS NULL AND {also_shared}", [INDIVIDUAL.source]
    ):
        winners = [winner for scope in shared if (winner := scope.standing(own.key).winner)]
        if winners and all(replaces(winner, own) for winner in winners):
            store.remove(own, "sync", f"now shared at {winners[0].level.name}", "synced_out")
            cleared.append(own)
    return cleared
