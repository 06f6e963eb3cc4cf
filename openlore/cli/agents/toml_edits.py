"""Edits one table of a TOML file by its lines, so that comments and layout stay.

Each result is parsed and compared with what was meant. All functions raise `ValueError`.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}") from None


def put(text: str, group: str, name: str, values: dict[str, Any]) -> str:
    """Set strings or lists of them in the table `[group.name]`. A new table is added last."""
    meant = parse(text)
    is_new = name not in meant.setdefault(group, {})
    meant[group].setdefault(name, {}).update(values)
    newline = "\r\n" if "\r\n" in text else "\n"
    added = "".join(
        f"{k} = {json.dumps(v, ensure_ascii=False)}{newline}" for k, v in values.items()
    )
    if is_new:
        edited = f"{text}{newline if text else ''}[{group}.{name}]{newline}{added}"
    else:
        edited = ""
        for table, statement, keys in _statements(text):
            if table != [group, name]:
                edited += statement
            elif statement.lstrip().startswith("["):
                edited += statement.rstrip("\r\n") + newline + added
            elif not keys or keys[0] not in values:
                edited += statement
    return _checked(edited, meant, group, name)


def remove(text: str, group: str, name: str) -> str:
    """Delete the table `[group.name]` and its subtables. Comment lines stay."""
    meant, edited = parse(text), ""
    del meant[group][name]
    for table, statement, keys in _statements(text):
        is_header = statement.lstrip().startswith("[")
        if not keys or (keys if is_header else table + keys)[:2] != [group, name]:
            edited += statement
        elif is_header:
            # The blank line that `put` adds.
            edited = re.sub(r"(?<=\n)\r?\n\Z", "", edited)
    return _checked(edited, meant, group, name)


def _statements(text: str) -> Iterator[tuple[list[str], str, list[str]]]:
    """Each header, assignment or other line, with its table's path and its own chain of keys."""
    table: list[str] = []
    statement = ""
    for line in re.findall(r".*\n|.+", text):
        statement += line
        try:
            value: Any = tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            # A list or a string that goes on in the next line.
            continue
        keys = []
        while isinstance(value, dict) and len(value) == 1:
            ((key, value),) = value.items()
            keys.append(key)
        if statement.lstrip().startswith("["):
            table = keys
        yield table, statement, keys
        statement = ""


def _checked(edited: str, meant: dict[str, Any], group: str, name: str) -> str:
    try:
        if {group: {}} | tomllib.loads(edited) == meant:
            return edited
    except tomllib.TOMLDecodeError:
        pass
    raise ValueError(f"cannot edit {group}.{name} in an inline table; use [{group}.NAME] tables")
