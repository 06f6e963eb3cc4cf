"""Resolves a host name or an SSH alias through the user's SSH config."""

import ipaddress
import re
from typing import NamedTuple

from openlore.base.config.hosts import is_loopback

_NAME = re.compile(r"\w[\w.-]{0,252}", re.A)


class Destination(NamedTuple):
    #: None for a bare name that the SSH config does not know: it is only a label.
    address: str | None
    #: Set only where the SSH config chooses one.
    port: int | None = None


def is_host(text: str) -> bool:
    try:
        return "%" not in text and bool(ipaddress.ip_address(text))
    except ValueError:
        return bool(_NAME.fullmatch(text))


def host_of(origin: str) -> str:
    from urllib.parse import urlsplit

    return urlsplit(origin).hostname or ""


def destination_of(host: str) -> Destination:
    values, name = _ssh_settings(host), host.lower()
    address, port = values.get("hostname", ""), values.get("port", "")
    address = address if is_host(address) else name
    is_label = address == name and name != "localhost" and not {".", ":"} & set(name)
    chosen = int(port) if port.isdecimal() and port != "22" else None
    return Destination(None if is_label else address, chosen)


def leads_elsewhere(host: str, origin: str) -> bool:
    """Whether `host` is known to be another machine than that of `origin`."""
    address, other = destination_of(host).address, host_of(origin)
    return address not in (None, other) and not (is_loopback(address or "") and is_loopback(other))


def _ssh_settings(host: str) -> dict[str, str]:
    """The SSH config's settings for `host`, from `ssh -G`, which connects to nothing."""
    import subprocess

    try:
        command = ["ssh", "-G", "--", host]
        shown = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return {}
    lines = (line.partition(" ") for line in shown.stdout.decode(errors="replace").splitlines())
    return {key: value for key, _, value in lines}
