"""The audit log: one JSON line for each login, command, denial and change."""

import json
import os
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from twisted.logger import Logger
from twisted.python.logfile import LogFile

from openlore.access.principal import Caller
from openlore.base.errors import ConfigError

log = Logger()

_NAME = "audit.jsonl"
_LONGEST_TEXT = 2000
_MOST_PATHS = 50
_BLOCK = 256 * 1024
_SEARCHES = frozenset({"find", "grep", "egrep", "fgrep", "rg", "search"})
_SECRET = re.compile(
    r"\b(?:dssh_|gh[pousr]_|github_pat_|sk-|xox[abp]-)[\w-]{8,}"
    r"|(?<=bearer )[^\s'\"]+"
    r"|(?:(?<=password=)|(?<=secret=)|(?<=token=)|(?<=_key=))\S+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY.*",
    re.IGNORECASE | re.DOTALL,
)


def audit_folder(data_dir: Path) -> Path:
    return data_dir / "audit"


class Audit:
    """With no folder, nothing is recorded."""

    def __init__(self, folder: Path | None = None, file_size: int = 0, files: int = 0) -> None:
        self._file = None
        if folder is None:
            return
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            self._file = LogFile(_NAME, str(folder), file_size, 0o600, files)
        except OSError as error:
            raise ConfigError(f"cannot write the audit log in {folder}: {error.strerror}") from None

    def record(self, event: str, caller: Caller, **details: Any) -> None:
        """`event` is `login`, `command`, `denial`, `change` or `account`."""
        if self._file is None:
            return
        entry = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "event": event,
            "identity": caller.name,
            "agent": caller.agent_name,
            "door": caller.door,
            "address": caller.address,
            "principal": caller.principal and caller.principal.id,
            "credential": caller.principal and caller.principal.credential,
            **details,
        }
        line = json.dumps({key: _discreet(value) for key, value in entry.items()})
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


def audit_fields(report: Mapping[str, Any]) -> dict[str, Any]:
    """What a worker's report on a command adds to its entry."""
    trail: dict[str, Any] = {}
    if any(kind == "ran" and name in _SEARCHES for kind, name, *_ in report.get("tally", ())):
        trail["searched"] = True
    paths = dict.fromkeys(report.get("read", ()))
    if read := [path for path in paths if not path.startswith(("/tmp/", "/dev/"))]:
        trail["read"] = read[:_MOST_PATHS]
    return trail


def _files(folder: Path) -> list[Path]:
    """Oldest first."""
    rotated = [path for path in folder.glob(f"{_NAME}.*") if path.suffix[1:].isdigit()]
    rotated.sort(key=lambda path: -int(path.suffix[1:]))
    return [*rotated, *folder.glob(_NAME)]


def _discreet(value: Any) -> Any:
    return _SECRET.sub("[secret]", value[:_LONGEST_TEXT]) if isinstance(value, str) else value
