"""Adds imported entries to the individual level, without replacing what is there unless asked."""

import time

from attrs import define, field

from openlore.knowledge.conflict_log import recording_conflicts
from openlore.knowledge.entries import ALL_PROJECTS, Entry
from openlore.knowledge.exporting import THIS_PROJECT
from openlore.knowledge.import_formats import Contents, Record
from openlore.knowledge.scope import Project

_ACTOR = "import"


@define
class ImportReport:
    """The keys by what became of them, and a line for each thing that was left out."""

    created: list[str] = field(factory=list)
    replaced: list[str] = field(factory=list)
    unchanged: list[str] = field(factory=list)
    problems: list[str] = field(factory=list)
    notes: list[str] = field(factory=list)


def import_contents(
    project: Project, contents: Contents, *, all_projects: bool, overwrite: bool, dry_run: bool
) -> ImportReport:
    """Import in one transaction. `all_projects` widens the entries that name no project."""
    config, store, scope = project
    report = ImportReport(problems=list(contents.problems), notes=list(contents.notes))
    here = ALL_PROJECTS if all_projects else config.owner
    with recording_conflicts([scope], _ACTOR):
        store.execute("SAVEPOINT import")
        for record in contents.records:
            entry = record.entry
            if not scope.includes(entry):
                report.problems.append(f"{entry.key} is for other projects: {entry.projects}")
                continue
            owner = here if entry.owner == THIS_PROJECT else entry.owner
            if entry.projects:
                owner = config.owner
            _import(
                project,
                Record(entry._replace(owner=owner, projects=""), record.history),
                overwrite,
                report,
            )
        if dry_run:
            store.execute("ROLLBACK TO import")
    return report


def _import(project: Project, record: Record, overwrite: bool, report: ImportReport) -> None:
    store, entry = project.store, record.entry
    old = store.get("", entry.key, entry.owner)
    if not entry.value:
        _add_history(project, record)
    elif old is None:
        now = time.time()
        entry = store.write(
            entry._replace(created_at=entry.created_at or now, updated_at=entry.updated_at or now)
        )
        _add_history(project, Record(entry, record.history))
        if not record.history:
            store.record(entry, "created", _ACTOR, None)
        report.created.append(entry.key)
    elif _content(old) == _content(entry):
        report.unchanged.append(entry.key)
    elif overwrite:
        _add_history(project, Record(old, record.history))
        store.put(entry._replace(updated_at=0), _ACTOR)
        report.replaced.append(entry.key)
    else:
        report.problems.append(f"{entry.key} exists with other content; --overwrite replaces it")
    if entry.value and (lock := project.scope.resolve(entry.key).lock):
        report.notes.append(f"{entry.key} is locked at {lock.level.name}, so that value counts")


def _add_history(project: Project, record: Record) -> None:
    """Add the events that the store does not have yet."""
    store, entry = project.store, record.entry
    known = {(x.action, round(x.timestamp, 3)) for x in store.history(entry.key, "", [entry.owner])}
    for event in record.history:
        if (event.action, round(event.timestamp, 3)) not in known:
            details = event.actor, event.reason, event.previous_value, event.timestamp
            store.record(entry, event.action, *details)


def _content(entry: Entry) -> object:
    return entry.value, entry.tags, entry.negated
