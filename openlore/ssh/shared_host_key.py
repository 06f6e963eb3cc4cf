"""Nodes behind one address must show one host key, so the database keeps it."""

from pathlib import Path

from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.db import values
from openlore.db.database import Database
from openlore.db.errors import cause_of
from openlore.ssh.hostkey import HostKey, load_host_key, parse_host_key

HOST_KEY = "host_key"


def shared_host_key(settings: Settings, database: Database) -> tuple[HostKey, list[str]]:
    """The key of the first node ever to start, and any warnings. Raises `ConfigError`."""
    path = settings.host_key_path
    try:
        with database.transaction(write=True) as connection:
            text = values.get(connection, HOST_KEY) or values.get_or_set(
                connection, HOST_KEY, _own(path)
            )
    except OSError as error:
        raise ConfigError(f"cannot read the shared host key: {cause_of(error)}") from None
    finally:
        database.close()
    key = parse_host_key(text, f"in {database.name}", settings.host_cert_file)
    if path.exists() and load_host_key(path).fingerprint != key.fingerprint:
        return key, [f"the host key {path} is not used: the nodes share the one in the database"]
    return key, []


def _own(path: Path) -> str:
    load_host_key(path)
    return read_text(path, "host key")
