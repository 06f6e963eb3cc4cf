"""How to reach a target: its viewer's origin, and an ssh command that asks nothing."""

import shlex
import socket
from pathlib import Path
from typing import NamedTuple

from openlore.cli.client.hosts import destination_of, host_of
from openlore.cli.client.saved import KEY, KNOWN_HOSTS
from openlore.cli.client.target import DEFAULT_HOST, Target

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
        key = ["-i", str(folder / KEY)]
        if "%" in key[1]:
            # -i wants the file to exist as it is spelt, and then expands it all the same.
            key = ["-o", f"IdentityFile={_config_word(folder / KEY)}"]
        words = ["ssh", *key, "-p", str(self.port or server_port)]
        words += [word for option in options for word in ("-o", option)]
        return shlex.join([*words, f"{username}@{self.host}"])


def route_to(target: Target) -> Route:
    """Find the route. A bare name that the SSH config does not know means the viewer's host."""
    host, origin = target.host, target.viewer_origin
    address, port = destination_of(host)
    if address is None and origin:
        address = host_of(origin)
    elif address is None:
        address = "localhost" if host == DEFAULT_HOST and not _resolves(host) else host
    bracketed = f"[{address}]" if ":" in address else address
    return Route(host, address, port, origin or f"http://{bracketed}:{_VIEWER_PORT}")


def _resolves(host: str) -> bool:
    try:
        return bool(socket.getaddrinfo(host, None))
    except OSError:
        return False


def _config_word(path: Path) -> str:
    """Quote a path for an ssh option, whose value is split at spaces and has `%` expanded."""
    text = str(path).replace("%", "%%")
    if not set(text) & set(" \t'\"\\#"):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
