"""Carrying the settings that a server took from flags into the restored openlore.yml."""

import io
import json
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

from openlore.base.text import to_text

#: Where the server kept what the archive holds. `restore` is told the new places.
_PLACES = ("docs", "data_dir", "database", "auth_file", "host_key_path")
#: Files of the old machine, which the archive does not hold.
_OTHER_FILES = ("host_cert_file", "ca_keys_file", "motd_file", "tls_cert", "tls_key", "skills_dir")


def split_flags(flags: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that hold on any machine, and those that the operator must give again."""
    portable, others = {}, {}
    for key, value in flags.items():
        if value is None or key in _OTHER_FILES:
            others[key] = value
        else:
            portable[key] = value
    for key in _PLACES:
        portable.pop(key, None)
        others.pop(key, None)
    return portable, others


def describe(settings: Mapping[str, Any]) -> str:
    """Settings on one line. The value of a secret, which is None, is left out."""
    pairs = settings.items()
    return ", ".join(
        key if value is None else f"{key}: {json.dumps(value)}" for key, value in pairs
    )


def with_settings(config: bytes, settings: Mapping[str, Any]) -> bytes:
    """The text of an openlore.yml with these dotted keys set. Its comments stay."""
    if not settings:
        return config
    yaml = YAML()
    yaml.preserve_quotes = True
    document = yaml.load(to_text(config)) or {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        section = document
        for each in sections:
            section[each] = section = section.get(each) or {}
        section[name] = value
    output = io.BytesIO()
    yaml.dump(document, output)
    return output.getvalue()
