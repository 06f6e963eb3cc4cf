"""Which server and project a client command means: flags, then .docs-ssh.toml, then defaults."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError
from openlore.cli.client.hosts import is_host, leads_elsewhere

FILE_NAME = ".docs-ssh.toml"
DEFAULT_HOST = "docs-ssh"

# These come from a file in somebody's repository, and end up in paths and in a command line.
_PROJECT = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")
_AGENT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}")
_ORIGIN = re.compile(r"https?://(\w[\w.-]*|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", re.A | re.I)


class Target(NamedTuple):
    """A server and a project. A named tuple, since importing attrs would slow `status`."""

    host: str = DEFAULT_HOST
    viewer_origin: str | None = None
    project: str | None = None
    agent: str | None = None

    def as_toml(self) -> str:
        values = {"host": self.host, "viewer_origin": self.viewer_origin, "project": self.project}
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items() if value)


def find_target(
    host: str | None = None,
    viewer_origin: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    use_file: bool = True,
) -> Target:
    path = _nearest_file() if use_file else None
    file = _read(path) if path else {}
    host = _checked("host", host, "--host")
    in_file = file.get("viewer_origin")
    if host and in_file and host != file.get("host", host) and leads_elsewhere(host, in_file):
        # The file speaks of another server, which must not be sent this one's token.
        del file["viewer_origin"]
    variable = os.environ.get("DOCS_SSH_VIEWER_ORIGIN") or None
    return Target(
        host or file.get("host", DEFAULT_HOST),
        _checked("viewer_origin", viewer_origin, "--viewer-origin")
        or file.get("viewer_origin")
        or _checked("viewer_origin", variable, "DOCS_SSH_VIEWER_ORIGIN"),
        _checked("project", project, "--project") or file.get("project"),
        _checked("agent", agent, "--agent"),
    )


def is_project(text: str) -> bool:
    return bool(_PROJECT.fullmatch(text))


_CHECKS: dict[str, tuple[Callable[[str], object], str]] = {
    "host": (is_host, "a host name or an SSH alias, with no user, port or scheme"),
    "viewer_origin": (_ORIGIN.fullmatch, "an origin such as http://localhost:8080"),
    "project": (is_project, "a slug of a-z, 0-9 and hyphens"),
    "agent": (_AGENT.fullmatch, "up to 64 letters, digits and . _ @ + -"),
}


def _checked(key: str, value: object, where: str) -> str | None:
    if value is None:
        return None
    holds, expected = _CHECKS[key]
    text = value.strip().rstrip("/") if isinstance(value, str) else ""
    if not holds(text):
        raise ConfigError(f"{where}: expected {expected}, not {value!r}")
    return text


def _nearest_file() -> Path | None:
    here = Path.cwd()
    paths = (folder / FILE_NAME for folder in (here, *here.parents))
    return next(filter(os.path.isfile, paths), None)


def _read(path: Path) -> dict[str, str]:
    try:
        values = tomllib.loads(read_text(path, "the client's config"))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: {error}") from None
    keys = ("host", "viewer_origin", "project")
    for unknown in sorted(values.keys() - {*keys, "server"}):
        raise ConfigError(f"{path}: {unknown!r} is not one of {', '.join(keys)}")
    values.setdefault("host", values.get("server"))
    found = {key: _checked(key, values.get(key), f"{path}: {key}") for key in keys}
    return {key: value for key, value in found.items() if value}
