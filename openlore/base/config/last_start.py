"""A record of the server's last start, so that a backup needs none of its flags."""

import json
from pathlib import Path
from typing import Any, get_type_hints

from attrs import evolve
from cattrs.preconf.json import make_converter

from openlore.base.config.loader import as_written
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically

_NAME = "last-start.json"
_KEYS = "docs mount folders files readonly auth_file config_file host_key_path tls_key"
_SECRET_KEYS = ("database", "oidc.client_secret")


def remember_start(settings: Settings) -> None:
    """Record where the server's files are, and which settings came from flags or variables."""
    converter = make_converter()
    record = {key: converter.unstructure(getattr(settings, key)) for key in _KEYS.split()}
    record["flags"] = {
        each.key: None if each.key in _SECRET_KEYS else as_written(settings, each.key)
        for each in settings.overrides
    }
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(settings.data_dir / _NAME, json.dumps(record, indent=2).encode())


def as_last_started(settings: Settings) -> tuple[Settings, dict[str, Any] | None]:
    """`settings` with the paths and filters of the last start, and what its flags set.

    The second is by dotted key, with None for a secret. It is None if that was not recorded.
    """
    converter, kinds = make_converter(), get_type_hints(Settings)
    path: Path = settings.data_dir / _NAME
    try:
        record = json.loads(path.read_text())
        values = {key: converter.structure(record[key], kinds[key]) for key in _KEYS.split()}
    except FileNotFoundError:
        return settings, {}
    except (OSError, ValueError, KeyError, TypeError, ExceptionGroup):
        raise ConfigError(f"cannot read {path}; starting the server writes it anew") from None
    return evolve(settings, **values), record.get("flags")
