"""Remembers in `data_dir` that a PostgreSQL database holds the served folders.

Without that database, a server would show the folders as they were when they were imported.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically

_MARKER = "database.json"


def copies_dir(settings: Settings) -> Path:
    """Where a node keeps its copies of the folders that the database holds."""
    return Path(os.path.realpath(settings.data_dir)) / "copies"


def mark_as_node(settings: Settings, database: str, roots: Iterable[str]) -> None:
    """Record the database's name, which must hold no password, and the folders that it holds."""
    copies_dir(settings).mkdir(exist_ok=True)
    marker = {"database": database, "folders": sorted(roots)}
    write_atomically(copies_dir(settings) / _MARKER, json.dumps(marker).encode())


def refuse_start_without_database(settings: Settings) -> None:
    """Raise `ConfigError` if `database` is unset although one holds what would be served."""
    copies = copies_dir(settings)
    if settings.database or not copies.is_dir():
        return
    paths = (settings.docs, *(folder.path for folder in settings.folders))
    held = [os.path.realpath(path) for path in paths if path]
    database = "a PostgreSQL database"
    if (copies / _MARKER).exists():
        marker = json.loads((copies / _MARKER).read_bytes())
        database = f"the database {marker['database']}"
        held = [root for root in marker["folders"] if any(_overlap(root, each) for each in held)]
    if held or settings.takes_writes:
        raise ConfigError(
            f"{database} holds the current files of {next(iter(held), settings.data_dir)}; "
            f"set `database` or --database, or delete {copies} to serve what is on disk"
        )


def _overlap(one: str, other: str) -> bool:
    return os.path.commonpath([one, other]) in (one, other)
