"""The audit log: one JSON line for each login, command, page read, denial and change."""

import json
import os
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from twisted.logger import Logger
from twisted.python.logfile import LogFile

from openlore.access.principal import Caller
from openlore.base.errors import ConfigError
from openlore.base.redaction import mask_secrets

log = Logger()

EVENTS = ("login", "command", "read", "denial", "change", "account")

_NAME = "audit.jsonl"
_LONGEST_TEXT = 2000
_MOST_PATHS = 50
_BLOCK = 256 * 1024
_TIME = re.compile(rb'\{"time": "([-0-9T:.Z]+)"')
# `read` holds only the names of real files, and the others only words and numbers of our own.
_NEVER_SECRET = frozenset({"read", "status", "searched", "outcome", "hash"})
_SEARCHES = frozenset({"find", "grep", "egrep", "fgrep", "rg", "search"})


def audit_folder(data_dir: Path) -> Path:
    """Where a server keeps its audit log."""
    return data_dir / "audit"


class Audit:
    """Appends entries to rotating files, with secrets masked. With no folder it records nothing."""

    def __init__(self, folder: Path | None = None, file_size: int = 0, files: int = 0) -> None:
        self._file = None
        #: How many entries this process has written.
        self.count = 0
        if folder is None:
            return
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            self._file = LogFile(_NAME, str(folder), file_size, 0o600, files)
        except OSError as error:
            raise ConfigError(f"cannot write the audit log in {folder}: {error.strerror}") from None

    def record(self, event: str, caller: Caller, **details: Any) -> None:
        """Append an entry. `event` is one of `EVENTS`."""
        if self._file is None:
            return
        entry = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "event": event,
            "identity": caller.name,
            "agent": _masked_name(caller.agent_name[: 2 * _LONGEST_TEXT]),
            "door": caller.door,
            "address": caller.address,
            "principal": caller.principal and caller.principal.id,
            "credential": caller.principal and caller.principal.credential,
        }
        if caller.principal and caller.principal.client:
            entry["client"] = _masked_name(caller.principal.client)
        for key, value in details.items():
            entry[key] = value if key in _NEVER_SECRET else _masked(value)
        line = json.dumps(entry)
        self.count += 1
        try:
            self._file.write(line + "\n")
        except OSError as error:
            log.error("cannot write the audit log: {cause}", cause=error.strerror)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


def read_audit(folder: Path) -> Iterator[dict[str, Any]]:
    """Every entry that is still kept, oldest first."""
    for path in _files(folder):
        with path.open("rb") as lines:
            for line in lines:
                try:
                    yield json.loads(line)
                except ValueError:
                    # A crash or a full disk can cut a line short.
                    continue


def newest_lines(folder: Path) -> Generator[bytes, None, None]:
    """The lines that are still kept, newest first, read only as far as they are taken."""
    for path in reversed(_files(folder)):
        # It may be rotated away at any moment.
        with suppress(FileNotFoundError), path.open("rb") as file:
            end, partial = file.seek(0, os.SEEK_END), b""
            while end:
                start = file.seek(max(0, end - _BLOCK))
                partial, *lines = (file.read(end - start) + partial).split(b"\n")
                yield from filter(None, reversed(lines))
                end = start
            yield from filter(None, [partial])


def time_of(line: bytes) -> str:
    """The time of an entry, without parsing it. Empty for a damaged line."""
    found = _TIME.match(line)
    return found[1].decode() if found else ""


def audit_fields(report: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a worker's report on a command adds to the command's entry."""
    fields: dict[str, Any] = {}
    if any(kind == "ran" and name in _SEARCHES for kind, name, *_ in report.get("tally", ())):
        fields["searched"] = True
    if searches := report.get("searches"):
        fields["searches"] = [{"query": query, "weak": bool(weak)} for query, weak in searches]
    for name in ("read", "missing"):
        paths = dict.fromkeys(report.get(name, ()))
        if kept := [path for path in paths if not path.startswith(("/tmp/", "/dev/"))]:
            fields[name] = kept[:_MOST_PATHS]
    return fields


def _files(folder: Path) -> list[Path]:
    """The files of the log, oldest first."""
    rotated = [path for path in folder.glob(f"{_NAME}.*") if path.suffix[1:].isdigit()]
    rotated.sort(key=lambda path: -int(path.suffix[1:]))
    return [*rotated, *folder.glob(_NAME)]


def _masked(value: Any) -> Any:
    """`value` with its strings masked, and then cut, so that no cut hides a secret's form."""
    if isinstance(value, str):
        return mask_secrets(value[: 2 * _LONGEST_TEXT])[:_LONGEST_TEXT]
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    return [_masked(item) for item in value] if isinstance(value, list | tuple) else value


# Clients choose the names of agents and OAuth clients, and the same few come with every entry.
_masked_name = lru_cache(1024)(_masked)
