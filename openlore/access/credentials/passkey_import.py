"""Reading `passkeys.passkeys_file`, whose credentials are in go-webauthn's JSON."""

import base64
import json
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from openlore.access.credentials import passkeys
from openlore.access.credentials.passkeys import Passkey
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError
from openlore.base.text import printable


def read_passkeys(path: Path) -> list[Passkey]:
    """The passkeys in the file, or none if it is missing. Raises `ConfigError`."""
    text = read_text(path, "the passkeys file").strip() if path.exists() else ""
    try:
        document = json.loads(text or '{"credentials": []}')
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not JSON: {error}") from None
    try:
        entries = _field(document, "credentials", list | None) or []
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found.append(_passkey(entry))
        except ValueError as error:
            raise ConfigError(f"{path}: credential {number}: {error}") from None
    return found


def copy_in(connection: Connection, found: list[Passkey]) -> None:
    """Store the passkeys that are not yet known. A revoked one stays revoked."""
    for passkey in found:
        if not passkeys.find(connection, passkey.id):
            passkeys.add(connection, passkey)


def _passkey(entry: Any) -> Passkey:
    name, credential = _field(entry, "identity", str), _field(entry, "credential", dict)
    if not name or not name.isprintable():
        raise ValueError("'identity' is not a name")
    authenticator = _field(credential, "authenticator", dict, {})
    sign_count = _field(authenticator, "signCount", int, 0)
    if not 0 <= sign_count < 2**32:
        raise ValueError("'signCount' is out of range")
    created = time.time()
    with suppress(ValueError):
        created = datetime.fromisoformat(_field(entry, "created_at", str)).timestamp()
    return Passkey(
        base64.urlsafe_b64encode(_bytes(credential, "id")).decode().rstrip("="),
        *(IDENTITY_PREFIX + name, name, printable(_field(entry, "name", str, "")) or "default"),
        *(_bytes(credential, "publicKey"), sign_count, created),
    )


def _field(record: Any, name: str, kind: Any, default: Any = ...) -> Any:
    """A field of a JSON object, of the given type. As in Go, the key's case is ignored."""
    if not isinstance(record, dict):
        raise ValueError(f"expected an object with {name!r}")
    value = next((record[key] for key in record if key.lower() == name.lower()), ...)
    if value in (..., None) and default is not ...:
        return default
    if not isinstance(value, kind):
        raise ValueError(f"{name!r} is missing, or has the wrong type")
    return value


def _bytes(record: Any, name: str) -> bytes:
    text = _field(record, name, str).rstrip("=")
    with suppress(ValueError):
        if data := base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True):
            return data
    raise ValueError(f"{name!r} is not base64")
