"""How to reach a target: its viewer's origin, and an ssh command that asks nothing."""

import shlex
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from openlore.client.saved import KEY, KNOWN_HOSTS
from openlore.client.target import DEFAULT_HOST, Target, is_host

#: The pinned key is filed under this name, so that it holds by whatever name the host is reached.
PINNED_AS = "openlore-pinned"

_VIEWER_PORT = 8080


class Route(NamedTuple):
    host: str
    address: str
    #: Set only where the user's SSH config chooses one.
    port: int | None
    viewer_origin: str

    def ssh_command(self, folder: Path, username: str, server_port: int) -> str:
        options = [
            *([f"HostName={self.address}"] if self.address != self.host else []),
            f"UserKnownHostsFile={_config_word(folder / KNOWN_HOSTS)}",
            f"HostKeyAlias={PINNED_AS}",
            "StrictHostKeyChecking=yes",
            "IdentitiesOnly=yes",
            "BatchMode=yes",
        ]
        words = ["ssh", "-i", str(folder / KEY), "-p", str(self.port or server_port)]
        words += [word for option in options for word in ("-o", option)]
        return shlex.join([*words, f"{username}@{self.host}"])


def route_to(target: Target) -> Route:
    """A bare name that the SSH config does not know stands for the viewer's own host."""
    host, origin = target.host, target.viewer_origin
    address, port = _configured(host)
    if address == host.lower() and host != "localhost" and not {".", ":"} & set(host):
        if origin:
            address = urlsplit(origin).hostname or host
        elif host == DEFAULT_HOST and not _resolves(host):
            address = "localhost"
    bracketed = f"[{address}]" if ":" in address else address
    return Route(host, address, port, origin or f"http://{bracketed}:{_VIEWER_PORT}")


def _configured(host: str) -> tuple[str, int | None]:
    """`ssh -G` only reads the config; it connects to nothing."""
    try:
        command = ["ssh", "-G", "--", host]
        shown = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return host.lower(), None
    lines = (line.partition(" ") for line in shown.stdout.decode(errors="replace").splitlines())
    values = {key: value for key, _, value in lines}
    address, port = values.get("hostname", ""), values.get("port", "")
    chosen = int(port) if port.isdecimal() and port != "22" else None
    return address if is_host(address) else host.lower(), chosen


def _resolves(host: str) -> bool:
    try:
        return bool(socket.getaddrinfo(host, None))
    except OSError:
        return False


def _config_word(path: Path) -> str:
    """ssh splits an option's value at spaces, and expands `%` in it."""
    text = str(path).replace("%", "%%")
    if not set(text) & set(" \t'\"\\#"):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
