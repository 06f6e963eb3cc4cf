"""What a value must satisfy beyond its type, and the keys that are refused outright."""

import ipaddress
import posixpath
import re
from typing import Any

# Keys that restrict access in the systems whose files we read. Unless a field of that name
# exists, starting without them would leave the server more open than its operator believes.
SECURITY_KEYS = frozenset({"tokens", "oidc_issuers", "roles", "mcp.require_auth"})

_RESERVED_MOUNTS = ("tmp", "dev")
_ZERO_TURNS_OFF = ("limits.output_budget",)


def checked(key: str, value: Any) -> Any:
    """`value` in its normal form. `key` is dotted. Raises `ValueError` with what was expected."""
    if key == "port" or key.endswith("_port"):
        _expect(value <= 65535, "a port from 0 to 65535")
    elif key == "limits.packet_size":
        # RFC 4253 sets the least. A channel's window must hold a whole SFTP packet.
        _expect(35_000 <= value <= 256 * 1024, "a size from 35000 to 256KiB")
    elif key == "max_jobs" or (key.startswith("limits.") and key not in _ZERO_TURNS_OFF):
        _expect(value > 0, "more than zero")
    elif key in ("mount", "default_cwd"):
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
    elif key == "public_url":
        _expect(re.match(r"https?://[^/\s]+\S*\Z", value), "a URL such as https://docs.example.com")
    elif key in ("host", "metrics_host"):
        # An empty host would quietly mean every interface.
        _expect(re.fullmatch(r"[\w.:%\[\]-]+", value), "an address such as 127.0.0.1 or 0.0.0.0")
        value = value.strip("[]")
    return value


def _expect(condition: object, expected: str) -> None:
    if not condition:
        raise ValueError(f"expected {expected}")
