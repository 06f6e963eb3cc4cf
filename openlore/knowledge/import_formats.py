"""Reads what `lore import` takes: an export, a Markdown file or folder, or Lore's database."""

import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from attrs import define, field, frozen

from openlore.documents.formats import format_of, parse_text
from openlore.documents.front_matter import FrontMatter
from openlore.documents.text import text_of
from openlore.knowledge import exporting
from openlore.knowledge.entries import (
    ALL_PROJECTS,
    MAX_KEY,
    Entry,
    checked_tags,
    checked_text,
    fold,
    is_key_character,
    one_line,
)
from openlore.knowledge.entry_files import NO_REASON, key_of, read_entry
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import parse_json
from openlore.knowledge.store import Event

_SQLITE_HEADER = b"SQLite format 3\0"
_ENTRY_FIELDS = {"tags", "lock", "locked", "negated", "projects", "project", "created_by"}
# What `openlore connect` and `lore init` wrote is not the user's knowledge.
_GENERATED = re.compile(r"<!-- openlore ([^\n]+?): begin -->.*?<!-- openlore \1: end -->", re.S)
_IMPORT_LINE = re.compile(r"^@\S+[ \t]*$", re.M)


@frozen
class Record:
    """An entry to import. Its `owner` may be `THIS_PROJECT`. With no value it is only history."""

    entry: Entry
    history: list[Event] = field(factory=list)


@define
class Contents:
    """What a source holds. Each of the `problems` names something that was left out."""

    records: list[Record] = field(factory=list)
    problems: list[str] = field(factory=list)
    notes: list[str] = field(factory=list)
    _uses: Counter[str] = field(factory=Counter)

    def free_key(self, wanted: str) -> str:
        """`wanted`, with a number if an earlier entry of this source got that key."""
        self._uses[fold(wanted)] += 1
        count = self._uses[fold(wanted)]
        return wanted if count == 1 else self.free_key(f"{wanted}-{count}")

    def add(self, origin: str, fields: Mapping[str, Any], owner: str) -> None:
        """Check the fields of one entry, in the shape of an export, and add it or a problem."""
        try:
            self.records.append(_record(fields, owner))
        except KnowledgeError as error:
            self.problems.append(f"{origin}: {error}")
        except (TypeError, ValueError, KeyError, AttributeError, OverflowError) as error:
            self.problems.append(f"{origin}: a field is missing or has the wrong form: {error}")


def read_path(path: str) -> Contents:
    """Read a folder or a file of any format. Raises `KnowledgeError` or `OSError`."""
    if os.path.isdir(path):
        return _read_folder(Path(path))
    with open(path, "rb") as file:
        data = file.read(len(_SQLITE_HEADER))
        return (
            _read_lore_database(path)
            if data == _SQLITE_HEADER
            else read_bytes(path, data + file.read())
        )


def read_bytes(name: str, data: bytes) -> Contents:
    """Read an export or a Markdown file."""
    text = text_of(data)
    if text is not None and format_of(name) != "markdown" and text.lstrip().startswith("{"):
        return _read_export(name, text)
    if text is None or not (
        format_of(name) == "markdown" or Path(name).suffix in ("", ".txt", ".mdc")
    ):
        raise KnowledgeError(f"{name} is not an export, Markdown, or a database of Lore")
    return _read_sections(name, text)


def lore_entry_table(connection: sqlite3.Connection) -> str | None:
    """The table in which Lore keeps entries, if this database has one."""
    return _table_with(connection, {"key", "value", "level"})


def _read_export(name: str, text: str) -> Contents:
    document, contents = parse_json(text, name), Contents()
    lists = document.get("entries"), document.get("deleted", [])
    if document.get("format") != exporting.FORMAT or not all(isinstance(x, list) for x in lists):
        raise KnowledgeError(f"{name} is JSON, but not what `lore export` writes")
    if str(document.get("version")) != str(exporting.VERSION):
        raise KnowledgeError(f"{name} is from a newer OpenLore; upgrade")
    for part in ("entries", "deleted"):
        for number, fields in enumerate(document.get(part, []), 1):
            fields = fields if isinstance(fields, dict) else {}
            owner = one_line(str(fields.get("project", exporting.THIS_PROJECT) or ALL_PROJECTS))
            needed = {"value": ""} if part == "entries" else {}
            contents.add(f"{name}: item {number} of {part}", needed | fields, owner)
    return contents


def _read_folder(folder: Path) -> Contents:
    """Each Markdown file is an entry, with the key that it would have in a shared repository."""
    contents = Contents()
    for path in _markdown_files(folder):
        name = path.relative_to(folder).as_posix()
        parts = (key_of(name) or "note:readme").split(":")
        key = contents.free_key(
            ":".join(x if x and all(map(is_key_character, x)) else _slug(x) for x in parts)
        )
        try:
            data = path.read_bytes()
        except OSError as error:
            contents.problems.append(f"{name}: {error.strerror}")
            continue
        entry, text = read_entry(key, data), text_of(data)
        if entry.problem or text is None:
            contents.problems.append(f"{name}: {entry.problem or 'it is not text'}")
            continue
        if entry.locked:
            contents.notes.append(f"{name}: its lock is left out; only shared entries have locks")
        # An entry has no place for other fields, such as a title, but its value.
        has_more = {each.lower() for each in FrontMatter.of(text).fields} - _ENTRY_FIELDS
        fields = entry._asdict() | {
            "value": text if has_more and not entry.negated else entry.value
        }
        if fields["value"].strip():
            contents.add(name, fields, exporting.THIS_PROJECT)
    return contents


def _markdown_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(x for x in folders if not x.startswith(".") and x != "node_modules")
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in (".md", ".markdown") and path.is_file():
                yield path


def _read_sections(name: str, text: str) -> Contents:
    """Each heading with its own text is an entry, such as `note:claude:testing`."""
    document = parse_text("imported.md", _GENERATED.sub("", text))
    lines, stem = document.text.split("\n"), _slug(Path(name).stem)
    headings = [each for each in document.sections if not each.is_definition]
    starts = [(1, 1, "introduction"), *((x.start_line, x.body_line, x.title) for x in headings)]
    ends = [*(each.start_line for each in headings), len(lines) + 1]
    contents, carried = Contents(), ""
    for (start, body, title), end in zip(starts, ends, strict=True):
        whole = "\n".join(lines[start - 1 : end - 1])
        if not _IMPORT_LINE.sub("", "\n".join(lines[body - 1 : end - 1])).strip():
            # A heading with no text of its own introduces the next one.
            carried += _IMPORT_LINE.sub("", whole) + "\n"
            continue
        key = contents.free_key(f"note:{stem}:{_slug(title)}")
        fields = {"key": key, "value": carried + whole, "tags": [stem]}
        contents.add(f"{name}:{start}", fields, exporting.THIS_PROJECT)
        carried = ""
    return contents


def _read_lore_database(path: str) -> Contents:
    """Lore's individual entries, which it showed in every project. Its shared ones come by sync."""
    contents = Contents()
    try:
        with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro", uri=True)) as lore:
            lore.row_factory = sqlite3.Row
            if not (table := lore_entry_table(lore)):
                raise KnowledgeError(
                    f"{path} has no table of Lore's; for one of ours, use `lore export`"
                )
            history: dict[object, list[dict[str, Any]]] = {}
            if events := _table_with(lore, {"knowledge_id", "action", "timestamp"}):
                for event in lore.execute(f"SELECT * FROM {events} ORDER BY timestamp"):
                    history.setdefault(event["knowledge_id"], []).append(dict(event))
            for row in map(dict, lore.execute(f"SELECT * FROM {table} WHERE level = 0")):
                more = {
                    "history": history.get(row.get("id"), []),
                    "created_by": row.get("ingested_from"),
                }
                contents.add(f"{path}: {row['key']}", row | more | {"projects": ""}, ALL_PROJECTS)
    except sqlite3.Error as error:
        raise KnowledgeError(f"cannot read {path}: {error}") from None
    return contents


def _table_with(connection: sqlite3.Connection, columns: set[str]) -> str | None:
    """The quoted name of the first table that has these columns and is not one of ours."""
    query = """
        SELECT name FROM sqlite_master
        WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%' AND name != 'entry_events'"""
    for (name,) in connection.execute(query).fetchall():
        if columns <= {
            x[0] for x in connection.execute("SELECT name FROM pragma_table_info(?)", [name])
        }:
            return '"' + str(name).replace('"', '""') + '"'
    return None


def _record(fields: Mapping[str, Any], owner: str) -> Record:
    key, negated = fields["key"], fields.get("negated")
    # Wider than `check_key`: an override has the key of a repository's file, whatever its name.
    if not key.strip() or not key.isprintable() or len(key) > MAX_KEY:
        raise KnowledgeError(f"{key[:MAX_KEY]!r} is not a key")
    reason = negated if isinstance(negated, str) else NO_REASON
    entry = Entry(
        key,
        checked_text(fields["value"], "value") if "value" in fields else "",
        checked_tags(fields.get("tags") or ""),
        negated=checked_text(reason, "reason") if negated else None,
        projects=one_line(fields.get("projects") or ""),
        created_by=one_line(fields.get("created_by") or "import"),
        owner=owner,
        times_seen=min(max(int(fields.get("times_seen") or 1), 1), 1 << 31),
        created_at=_seconds(fields.get("created_at")),
        updated_at=_seconds(fields.get("updated_at")),
    )
    return Record(entry, [_event(each) for each in fields.get("history") or ()])


def _event(fields: Mapping[str, Any]) -> Event:
    def text(name: str) -> str | None:
        value = fields.get(name)
        return None if value is None else str(value).encode(errors="replace").decode()

    details = text("previous_value"), text("actor") or "", text("reason")
    return Event(0, 0, one_line(fields["action"]), *details, _seconds(fields.get("timestamp")))


def _seconds(moment: object) -> float:
    """A time given as a number or in ISO 8601, where no zone means UTC. 0 if there is none."""
    if not isinstance(moment, str) or not moment:
        return (
            datetime.fromtimestamp(moment, UTC).timestamp()
            if isinstance(moment, int | float)
            else 0
        )
    parsed = datetime.fromisoformat(moment)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _slug(title: str) -> str:
    words = "".join(char if is_key_character(char) else " " for char in fold(title)).split()
    return "-".join(words)[:60].strip("-") or "untitled"
