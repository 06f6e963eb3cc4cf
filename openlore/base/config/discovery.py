"""Finds the openlore.yml and the lore.json that lie beside the server."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from openlore.base.errors import ConfigError

CONFIG_NAMES = ("openlore.yml", "openlore.yaml")
POLICY_NAME = "lore.json"

# Names that somebody meant as one of those, or that an editor made of one.
_LIKE_CONFIG = re.compile(r"\.?open[-_]?lore\.(ya?ml|json|toml)(\.txt)?", re.IGNORECASE)
_LIKE_POLICY = re.compile(r"lore\.(jsonc?|json5)(\.txt)?", re.IGNORECASE)


def default_file() -> Path | None:
    """The config file in the working directory, if there is one. Raises `ConfigError`."""
    return _only([Path()], CONFIG_NAMES, _LIKE_CONFIG, "--config")


def default_policy(config_file: Path | None) -> Path | None:
    """The lore.json in the working directory or beside `config_file`. Raises `ConfigError`."""
    folders = [Path(), *([config_file.parent] if config_file else [])]
    return _only(folders, (POLICY_NAME,), _LIKE_POLICY, "--auth", besides=config_file)


def looks_like_config(name: str) -> bool:
    """Whether a server that started beside a file of this name would read it, or stop."""
    return bool(_LIKE_CONFIG.fullmatch(name) or _LIKE_POLICY.fullmatch(name))


def _only(
    folders: Iterable[Path],
    names: tuple[str, ...],
    similar: re.Pattern[str],
    flag: str,
    besides: Path | None = None,
) -> Path | None:
    """A file is never passed over: two candidates, or one that is misnamed, are an error."""
    candidates = (folder / name for folder in folders for name in _names_in(folder, names))
    found = {os.path.realpath(path): path for path in candidates if similar.fullmatch(path.name)}
    found.pop(os.path.realpath(besides or ""), None)
    exact = [path for path in found.values() if path.name in names]
    if len(exact) > 1:
        raise ConfigError(f"both {exact[0]} and {exact[1]} exist; choose one with {flag}")
    if found and not exact:
        path = next(iter(found.values()))
        raise ConfigError(f"{path} would not be read; rename it to {names[0]}, or give {flag}")
    return exact[0] if exact else None


def _names_in(folder: Path, expected: tuple[str, ...]) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return [name for name in expected if os.path.lexists(folder / name)]
