"""Ways to settle a conflict. Each returns sentences that say what was done, and what is left."""

from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.levels import INDIVIDUAL, Level
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.writing import Writer


def keep(writer: Writer, key: str, level: Level) -> list[str]:
    """Make this level's side the one that counts.

    An individual entry that says otherwise is removed, and each shared level that overrides it
    gets a proposal. A level that loses anyway is left alone: other projects may rely on it.
    """
    resolution = writer.project.scope.resolve(key)
    kept, lock = resolution.at(level), resolution.lock
    if kept not in resolution.sides or kept is None:
        raise KnowledgeError(f"there is no entry {key} at {level.name}")
    if lock and _differ(lock, kept):
        raise KnowledgeError(f"{key} is locked at {lock.level.name}, so that value stays")
    ahead = resolution.sides[: resolution.sides.index(kept)]
    in_the_way = [each.level for each in ahead if each.level.number and _differ(each, kept)]
    done = []
    for other in in_the_way:
        if kept.entry.negated:
            done += writer.negate(other, key, kept.entry.negated).remarks
        else:
            done += writer.store(other, key, kept.entry.value).remarks
    reason = f"kept the value of {level.name}"
    while (own := _own_side(writer, key)) and _differ(own, kept):
        if own.entry.owner == writer.project.config.owner:
            writer.delete(INDIVIDUAL, key, reason)
            done.append("Your own entry is deleted; the history has its text.")
        elif own.entry.negated:
            writer.store(INDIVIDUAL, key, kept.entry.value)
        else:
            done += writer.negate(INDIVIDUAL, key, reason).remarks
            break
    if not in_the_way:
        dismiss(writer, key, reason)
        done.append(f"The {'negation' if kept.entry.negated else 'value'} of {level.name} counts.")
    return done


def merge(writer: Writer, key: str, level: Level, value: str) -> list[str]:
    """Store a value that was written from the others, or propose it at a shared `level`."""
    written = writer.store(level, key, value)
    resolution = writer.project.scope.resolve(key)
    others = ", ".join(each.level.name for each in resolution.sides if each.level != level)
    if not written.proposal:
        dismiss(writer, key, "merged")
        return [
            "The merged value is stored as your own entry, and counts for you alone.",
            f"Nothing changed at {others}; promote your entry to propose it there.",
            *written.remarks,
        ]
    said = [f"Nothing is stored yet: the merged value is only a proposal to {level.name}."]
    said += written.remarks
    if resolution.entries:
        said.append(
            f"Until then the conflict stays, and {resolution.entries[0].level.name} counts."
        )
    if closer := [x.level.name for x in resolution.sides if x.level.number < level.number]:
        said.append(
            f"Afterwards {', '.join(closer)} will still override it, until you settle that."
        )
    return said


def dismiss(writer: Writer, key: str, reason: str = "dismissed") -> list[str]:
    """Change no entry, and stop listing the conflict until one of its sides changes."""
    _, store, scope = writer.project
    with store.transaction():
        resolution = scope.resolve(key)
        if resolution.overridden:
            store.execute("REPLACE INTO dismissed_conflicts VALUES (?)", (resolution.signature,))
            for each in resolution.sides:
                store.record(each.entry, "conflict_resolved", writer.actor, reason)
    return [f"The conflict on {key} is hidden until one of its values changes."]


def _own_side(writer: Writer, key: str) -> LevelEntry | None:
    sides = writer.project.scope.resolve(key).sides
    return next((each for each in sides if not each.level.number), None)


def _differ(one: LevelEntry, other: LevelEntry) -> bool:
    if one.entry.negated or other.entry.negated:
        return not (one.entry.negated and other.entry.negated)
    return one.entry.value != other.entry.value
