"""`lore add`, `get`, `list`, `edit`, `delete`, `negate`, `promote` and `history`."""

import sys
import textwrap
import time

import click

from openlore.base.text import to_text
from openlore.cli.knowledge.common import (
    complain,
    current_config,
    ensure_model,
    json_option,
    say,
    say_json,
)
from openlore.knowledge.entries import MAX_VALUE, iso_time, one_line, shortened
from openlore.knowledge.entry_files import negation_body, read_entry, write_entry
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import make_parent, replace_file, user_path
from openlore.knowledge.levels import INDIVIDUAL, Level, find_level
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Project, open_project
from openlore.knowledge.writing import Writer, WriteResult

_ACTOR = "cli"

_write_level = click.option(
    "--level", metavar="LEVEL", help="Default: individual. At a shared level this is a proposal."
)
_all_projects = click.option(
    "--all-projects", is_flag=True, help="For all of your projects, not only this one."
)
_tags = click.option(
    "-t", "--tag", "--tags", "tags", multiple=True, metavar="TAG", help="Repeat it, or use commas."
)


@click.command("add")
@click.argument("key")
@click.argument("words", nargs=-1, metavar="[VALUE]")
@_tags
@_write_level
@_all_projects
@json_option
def add_command(
    key: str,
    words: tuple[str, ...],
    tags: tuple[str, ...],
    level: str | None,
    all_projects: bool,
    as_json: bool,
) -> None:
    """Store an entry, or replace its value.

    KEY is like bug:auth:jwt-expiry. With no VALUE, or `-`, it is read from standard input.
    """
    value = " ".join(words)
    if value == "-" or not words:
        if sys.stdin.isatty():
            complain("type the value, and end it with Ctrl-D")
        # Enough for the longest value in any encoding, and then some, so that more is refused.
        value = to_text(sys.stdin.buffer.read(4 * MAX_VALUE + 8))
    config = current_config()
    ensure_model(config)
    with open_project(config) as project:
        target = _level(project, level) or INDIVIDUAL
        old = project.scope.resolve(key).at(target)
        written = Writer(project, _ACTOR).store(
            target, key, value, tags or None, all_projects=all_projects
        )
        is_replaced = (
            old
            and written.entry
            and old.entry.id == written.entry.id
            and old.entry.value != written.entry.value
        )
        note = " `lore history` has the value that it replaced." if is_replaced else ""
        _report(project, target, key, written, f"Stored {{}}.{note}", as_json)


@click.command("get")
@click.argument("key")
@click.option("--level", metavar="LEVEL", help="Default: the level whose entry counts.")
@json_option
def get_command(key: str, level: str | None, as_json: bool) -> None:
    """Print the value of an entry."""
    with open_project(current_config()) as project:
        found = project.scope.get(key, _level(project, level))
    entry = found.entry
    if as_json:
        say_json(found.describe())
        return
    say(negation_body(entry.negated, entry.value) if entry.negated else entry.value)
    if found.objection:
        complain(f"note: {found.objection}")
    if found.conflict_status:
        complain(
            f"note: levels disagree, and this one, {found.level.name}, is {found.conflict_status}"
        )


@click.command("list")
@click.argument("prefix", default="")
@click.option("--level", metavar="LEVEL", help="Only entries of this level.")
@click.option("-t", "--tag", help="Only entries with this tag.")
@click.option("--negated", is_flag=True, help="Negated entries too.")
@json_option
def list_command(
    prefix: str, level: str | None, tag: str | None, negated: bool, as_json: bool
) -> None:
    """List this project's entries, or those whose key starts with PREFIX."""
    from openlore.base.text import table
    from openlore.knowledge.entries import fold

    with open_project(current_config()) as project:
        found = project.scope.entries(level=_level(project, level), tag=tag, negated=negated)
    found = [each for each in found if fold(each.entry.key).startswith(fold(prefix))]
    if as_json:
        say_json({"entries": [each.describe() for each in found], "total": len(found)})
    elif found:
        say(table([(x.level.name, x.entry.key, _summary(x)) for x in found]).rstrip("\n"))
    else:
        complain("no entries")


@click.command("edit")
@click.argument("key")
@click.option("--value", help="The new value. With this or --tag, no editor is opened.")
@_tags
@_write_level
@json_option
def edit_command(
    key: str, value: str | None, tags: tuple[str, ...], level: str | None, as_json: bool
) -> None:
    """Change an entry in $VISUAL or $EDITOR."""
    with open_project(current_config()) as project:
        target = _level(project, level) or INDIVIDUAL
        old = project.scope.get(key, target).entry

        def store(value: str, tags: str | None) -> None:
            writer = Writer(project, _ACTOR)
            written = writer.store(target, key, value, tags, all_projects=old.is_for_all_projects)
            _report(project, target, key, written, "Stored {}.", as_json)

        if value is not None or tags:
            if old.negated and value is None:
                raise KnowledgeError(f"{old.key} is negated; give a --value to store it again")
            store(old.value if value is None else value, ",".join(tags) if tags else None)
            return
        text = (
            click.edit(
                write_entry({"tags": old.tag_list}, old.value).decode(),
                extension=".md",
                require_save=False,
            )
            or ""
        )
        new = read_entry(key, text.encode())
        if (new.value, new.tags, new.problem) == (old.value, old.tags, None):
            complain("nothing was changed")
            if as_json:
                say_json(project.scope.get(key, target).describe())
            return
        try:
            if new.problem:
                raise KnowledgeError(new.problem)
            if project.scope.get(key, target).entry != old:
                raise KnowledgeError(f"{old.key} was changed while you were editing it")
            store(new.value, new.tags)
        except KnowledgeError as error:
            draft = make_parent(user_path("STATE", "drafts", f"{time.time_ns()}.md"))
            replace_file(draft, text.encode())
            raise KnowledgeError(f"{error}. Your text is in {draft}") from None


@click.command("delete")
@click.argument("key")
@json_option
def delete_command(key: str, as_json: bool) -> None:
    """Delete an individual entry. Its history keeps the value."""
    with open_project(current_config()) as project:
        remarks = Writer(project, _ACTOR).delete(INDIVIDUAL, key).remarks
    if as_json:
        say_json({"key": key, "deleted": True, "notes": remarks})
    else:
        say(" ".join([f"Deleted {key}.", *remarks]))


@click.command("negate")
@click.argument("key")
@click.argument("reason", nargs=-1, required=True)
@_write_level
@_all_projects
@json_option
def negate_command(
    key: str, reason: tuple[str, ...], level: str | None, all_projects: bool, as_json: bool
) -> None:
    """Mark an entry as wrong, for a REASON. It is kept, and no longer found."""
    with open_project(current_config()) as project:
        target = _level(project, level) or INDIVIDUAL
        written = Writer(project, _ACTOR).negate(
            target, key, " ".join(reason), all_projects=all_projects
        )
        _report(project, target, key, written, "Negated {}.", as_json)


@click.command("promote")
@click.argument("key")
@click.option("--level", "--to", metavar="LEVEL", help="Default: the closest that takes proposals.")
@json_option
def promote_command(key: str, level: str | None, as_json: bool) -> None:
    """Propose an individual entry at a shared level."""
    with open_project(current_config()) as project:
        writable = (each for each in project.config.shared_levels if each.writable)
        if (target := _level(project, level) or next(writable, None)) is None:
            raise KnowledgeError("no shared level takes proposals; see `lore config add-level`")
        _report(project, target, key, Writer(project, _ACTOR).promote(key, target), "", as_json)


@click.command("history")
@click.argument("key")
@click.option("--level", metavar="LEVEL", help="Default: all levels.")
@json_option
def history_command(key: str, level: str | None, as_json: bool) -> None:
    """Show what happened to an entry, oldest first, with its earlier values."""
    with open_project(current_config()) as project:
        only = _level(project, level)
        levels = [only] if only else project.config.levels
        events = [(event, each) for each in levels for event in project.scope.history(key, each)]
    if not events:
        raise KnowledgeError(f"there never was an entry {key} here")
    events.sort(key=lambda pair: pair[0].timestamp)
    if as_json:
        history = [x.describe() | {"level": at.number, "level_name": at.name} for x, at in events]
        say_json({"key": key, "history": history})
        return
    for event, at in events:
        reason = f": {one_line(event.reason)}" if event.reason else ""
        action = event.action.replace("_", " ")
        say(f"{iso_time(event.timestamp)} [{at.name}] {action} by {event.actor}{reason}")
        if event.previous_value:
            say(textwrap.indent(f"Before: {event.previous_value}", "  "))


def _level(project: Project, name: str | None) -> Level | None:
    return find_level(project.config.levels, name) if name else None


def _summary(found: LevelEntry) -> str:
    entry = found.entry
    marks = {
        "locked": entry.locked,
        "negated": entry.negated,
        "overridden": found.conflict_status == "overridden",
        "all projects": entry.is_for_all_projects,
    }
    label = ", ".join(name for name, is_set in marks.items() if is_set)
    return (f"({label}) " if label else "") + shortened(one_line(entry.value[:400]), 70)


def _report(
    project: Project, level: Level, key: str, written: WriteResult, done: str, as_json: bool
) -> None:
    """Tell what a write did. `done` is the sentence for a stored entry, with `{}` for its name."""
    entry, proposal = written.entry, written.proposal
    if as_json:
        described = (
            LevelEntry(entry, level).describe()
            if entry
            else {"key": key, "level": level.number, "level_name": level.name}
        )
        say_json(
            described | {"proposal": proposal and proposal.describe(), "notes": written.remarks}
        )
    elif entry:
        place = "all your projects" if entry.is_for_all_projects else project.config.name
        say(" ".join([done.format(f"{entry.key} for {place}"), *written.remarks]))
    else:
        say(" ".join(written.remarks))
