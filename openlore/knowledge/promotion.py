"""Clearing individual entries that a shared level has taken over."""

from collections.abc import Sequence

from openlore.knowledge.entries import Entry, fold
from openlore.knowledge.proposals import Proposal
from openlore.knowledge.scope import Scope


def clear_promoted(scopes: Sequence[Scope], merged: Sequence[Proposal]) -> list[Entry]:
    """Remove each project's entries that the shared winner repeats, or that were merged into it.

    Entries for all projects stay, since some folder may have none of the shared levels.
    """
    accepted = {(x.source, fold(x.key), x.value) for x in merged if x.action != "negate"}
    also_shared = (
        "SELECT 1 FROM entries o WHERE o.folded_key = entries.folded_key AND o.source != ''"
    )
    condition = f"owner = ? AND owner != '' AND negated IS NULL AND EXISTS ({also_shared})"
    cleared = []
    for scope in scopes:
        store, config = scope.store, scope.config
        shared = Scope(store, config, config.shared_levels)
        for own in store.select(condition, [config.owner]):
            winner, for_all = shared.resolve(own.key).winner, store.get("", own.key)
            # Clearing this one must not uncover an entry for all projects that says otherwise.
            if not winner or (for_all and for_all.value != winner.entry.value):
                continue
            was_proposed = (winner.entry.source, fold(own.key), own.value) in accepted
            if was_proposed or winner.entry.value == own.value:
                store.remove(own, "sync", f"now shared at {winner.level.name}", "synced_out")
                cleared.append(own)
    return cleared
