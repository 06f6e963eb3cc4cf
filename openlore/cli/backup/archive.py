"""The archive's format: a ZIP file.

manifest.json       a `Manifest`
tables/NAME.jsonl   one row a line, with bytes in Base64
contents/SHA256     each version of each file
flags.json          the settings that came from flags or variables, by dotted key
files/NAME          the host key, lore.json, openlore.yml, and folders of `data_dir`
"""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen
from sqlalchemy import Connection, LargeBinary, MetaData, Table

from openlore.base.config.discovery import CONFIG_NAMES
from openlore.base.config.settings import Settings

FORMAT = 1
MANIFEST, TABLES, CONTENTS, FILES = "manifest.json", "tables/", "contents/", "files/"
FLAGS = "flags.json"
HOST_KEY_FILE = "host_key"
#: The folders of `data_dir` that cannot be made again, unlike indexes and a node's copies.
STATE_FOLDERS = ("audit", "sources")


@frozen
class Manifest:
    format: int
    #: The database's format, which the rows have.
    revision: str
    version: str
    time: float
    #: The stores whose whole tree the journal describes.
    stores: list[str]
    #: By table, so that a missing one is noticed.
    rows: dict[str, int]


def tables_of(connection: Connection) -> list[Table]:
    """The database's tables, whatever its format, each after those that it refers to."""
    found = MetaData()
    found.reflect(connection)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def config_files(settings: Settings) -> dict[str, Path]:
    """The host's path for each file that the archive holds under a fixed name."""
    return {
        HOST_KEY_FILE: settings.host_key_path,
        "lore.json": settings.auth_file or Path("lore.json"),
        "openlore.yml": settings.config_file or Path(CONFIG_NAMES[0]),
    }


def encode_row(row: Mapping[Any, Any]) -> bytes:
    line = json.dumps(dict(row), default=lambda data: base64.b64encode(data).decode())
    return line.encode() + b"\n"


def decode_row(table: Table, line: bytes) -> dict[str, Any]:
    row: dict[str, Any] = json.loads(line)
    for column in table.columns:
        if isinstance(column.type, LargeBinary) and row[column.name] is not None:
            row[column.name] = base64.b64decode(row[column.name])
    return row
