"""Where the server's files were at its last start, so that a backup needs none of its flags."""

import json
from typing import get_type_hints

from attrs import evolve
from cattrs.preconf.json import make_converter

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically

_NAME = "last-start.json"
_KEYS = "docs mount folders files readonly auth_file config_file host_key_path tls_key"


def remember_start(settings: Settings) -> None:
    converter, path = make_converter(), settings.data_dir / _NAME
    kept = {key: converter.unstructure(getattr(settings, key)) for key in _KEYS.split()}
    write_atomically(path, json.dumps(kept, indent=2).encode())


def as_last_started(settings: Settings) -> Settings:
    converter, path, kinds = make_converter(), settings.data_dir / _NAME, get_type_hints(Settings)
    try:
        kept = json.loads(path.read_text())
        values = {key: converter.structure(kept[key], kinds[key]) for key in _KEYS.split()}
    except FileNotFoundError:
        return settings
    except (OSError, ValueError, KeyError, TypeError):
        raise ConfigError(f"cannot read {path}; starting the server writes it anew") from None
    return evolve(settings, **values)
