"""The export file: individual entries with their history, as JSON that `lore import` reads back."""

from datetime import UTC, datetime

from openlore.knowledge.entries import ALL_PROJECTS, Entry, fold
from openlore.knowledge.files import Json
from openlore.knowledge.scope import Project

FORMAT = "openlore-knowledge"
VERSION = 1
#: As a `project`: whichever project the file is imported into.
THIS_PROJECT = "."


def export(project: Project, *, all_projects: bool) -> Json:
    """The entries that this project sees, or those of every project, each under its folder."""
    config, store, _ = project
    entries = {(x.owner, fold(x.key)): x for x in store.select("source = '' ORDER BY key")}
    with_history = store.execute("SELECT DISTINCT owner, key FROM entry_events WHERE source = ''")
    document: Json = {"format": FORMAT, "version": VERSION, "entries": [], "deleted": []}
    for owner, key in dict.fromkeys([*entries, *with_history.fetchall()]):
        if not all_projects and owner not in (ALL_PROJECTS, config.owner):
            continue
        entry = entries.get((owner, key))
        history = [
            {name: getattr(event, name) for name in ("action", "previous_value", "actor", "reason")}
            | {"timestamp": _exact_time(event.timestamp)}
            for event in store.history(key, "", [owner])
        ]
        place = (owner if all_projects else THIS_PROJECT) if owner else None
        record = {"key": key, **(_fields(entry) if entry else {}), "project": place}
        document["entries" if entry else "deleted"].append(record | {"history": history})
    return document


def _fields(entry: Entry) -> Json:
    return {
        "key": entry.key,
        "value": entry.value,
        "tags": entry.tag_list,
        "negated": entry.negated,
        "created_by": entry.created_by,
        "times_seen": entry.times_seen,
        "created_at": _exact_time(entry.created_at),
        "updated_at": _exact_time(entry.updated_at),
    }


def _exact_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
