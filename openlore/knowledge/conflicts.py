"""What a person can do about a conflict. Each function says what it did."""

from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.levels import INDIVIDUAL, Level
from openlore.knowledge.writing import Writer


def keep(writer: Writer, key: str, level: Level) -> list[str]:
    """Make this level's value the one that counts.

    An individual entry that says otherwise is deleted, and each shared level in the way gets a
    proposal. A level that loses anyway is left alone: other projects may rely on it.
    """
    standing = writer.standing(key)
    kept, winner = standing.at(level), standing.winner
    if kept is None or winner is None or kept.entry.negated:
        raise KnowledgeError(f"there is no entry {key} at {level.name}")
    value = kept.entry.value
    if winner.entry.locked and winner.entry.value != value:
        raise KnowledgeError(f"{key} is locked at {winner.level.name}, so that value stays")
    ahead = standing.contenders[: standing.contenders.index(kept)]
    in_the_way = [each.level for each in ahead if each.level.number and each.entry.value != value]
    done = [remark for other in in_the_way for remark in writer.store(other, key, value).remarks]
    own = standing.at(INDIVIDUAL)
    if own and not own.entry.negated and own.entry.value != value:
        writer.delete(INDIVIDUAL, key, f"kept the value of {level.name}")
        done.append("Your own entry is deleted; the history has its text.")
    if not in_the_way:
        dismiss(writer, key, f"kept the value of {level.name}")
        done.append(f"The value of {level.name} counts.")
    return done


def merge(writer: Writer, key: str, level: Level, value: str) -> list[str]:
    """Put a value written from the others at `level`."""
    written = writer.store(level, key, value)
    if written.proposal:
        return written.remarks
    dismiss(writer, key, "merged")
    return ["The merged value is now your own entry.", *written.remarks]


def dismiss(writer: Writer, key: str, reason: str = "dismissed") -> list[str]:
    """Change nothing, and stop listing the conflict until one of its values changes."""
    store = writer.project.store
    with store.transaction():
        standing = writer.standing(key)
        if standing.overridden:
            store.execute("REPLACE INTO dismissed_conflicts VALUES (?)", (standing.signature,))
            for each in standing.contenders:
                store.record(each.entry, "conflict_resolved", writer.actor, reason)
    return [f"The conflict on {key} is hidden until one of its values changes."]
