"""What a setting's value must satisfy beyond its type."""

import ipaddress
import posixpath
import re
from typing import Any

from openlore.base.config.patterns import checked_pattern

_RESERVED_MOUNTS = ("tmp", "dev")
_MAY_BE_EMPTY = ("motd", "oidc.client_secret")
_POSITIVE = ("max_jobs", "tokens.access_ttl", "tokens.refresh_ttl", "inbox.max_upload_size")
_ZERO_TURNS_OFF = ("limits.output_budget",)


def checked(key: str, value: Any) -> Any:
    """`value` in its normal form. `key` is dotted. Raises `ValueError` with what was expected."""
    if key.startswith("files."):
        return checked_pattern(key.removeprefix("files."), value)
    if isinstance(value, str):
        return _checked_text(key, value)
    if key == "port" or key.endswith("_port"):
        _expect(value <= 65535, "a port from 0 to 65535")
    elif key == "limits.packet_size":
        # RFC 4253 sets the least. A channel's window must hold a whole SFTP packet.
        _expect(35_000 <= value <= 256 * 1024, "a size from 35000 to 256KiB")
    elif key in _POSITIVE or (key.startswith("limits.") and key not in _ZERO_TURNS_OFF):
        _expect(value > 0, "more than zero")
    return value


def _checked_text(key: str, value: str) -> str:
    if key in ("mount", "default_cwd"):
        _expect(value.startswith("/"), "an absolute path such as /docs")
        value = "/" + posixpath.normpath(value).lstrip("/")
        reserved = key == "mount" and value.split("/")[1] in _RESERVED_MOUNTS
        _expect(not reserved, "a path outside /tmp and /dev")
    elif key in ("mcp.path", "api.path"):
        _expect(re.fullmatch(r"(/[\w.~-]+)+/?", value), "a URL path such as /mcp")
        value = value.rstrip("/")
    elif key == "folders.name":
        value = value.strip("/")
        plain = all(part not in ("", ".", "..") for part in value.split("/"))
        _expect(plain and value.isprintable(), "a name such as wiki")
        _expect(value.split("/")[0] not in _RESERVED_MOUNTS, "a name other than tmp and dev")
    elif key == "proxy.trusted":
        try:
            value = str(ipaddress.ip_network(value))
        except ValueError:
            _expect(False, "an address or a network such as 10.0.0.5 or 10.0.0.0/8")
    elif key == "proxy.header":
        _expect(re.fullmatch(r"[A-Za-z0-9-]+", value), "a header name such as X-Forwarded-For")
    elif key == "tokens.issuer":
        _expect(re.fullmatch(r"https?://[^/\s]+/?", value), "a URL with no path")
        value = value.rstrip("/")
    elif key == "inbox.allowed_types.extensions":
        value = "." + checked_pattern("also", value)
    elif key in ("public_url", "oidc_issuers.issuer_url"):
        _expect(re.match(r"https?://[^/\s]+\S*\Z", value), "a URL such as https://docs.example.com")
    elif key in ("host", "metrics_host"):
        # An empty host would quietly mean every interface.
        _expect(re.fullmatch(r"[\w.:%\[\]-]+", value), "an address such as 127.0.0.1 or 0.0.0.0")
        value = value.strip("[]")
    elif key == "search.model" and value.lower() in ("off", "false", "no"):
        value = "off"
    elif key not in _MAY_BE_EMPTY:
        _expect(value.strip(), "a value")
    return value


def _expect(condition: object, expected: str) -> None:
    if not condition:
        raise ValueError(f"expected {expected}")
