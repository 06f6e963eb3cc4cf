"""The keyword arguments that all of the library's classes share, as `Settings`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from attrs import evolve

from openlore.base.config.bundled import payload_folder
from openlore.base.config.checks import checked
from openlore.base.config.loader import load_settings
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.commands.declare import Command
from openlore.daemon.preflight import has_something_to_serve
from openlore.vfs.source import Source

PathLike = str | os.PathLike[str]


class Options(TypedDict, total=False):
    #: An openlore.yml, which the other arguments override. None is read unless it is named.
    config: PathLike
    #: Where the folder appears.
    mount: str
    allowed: Sequence[str]
    ignore: Sequence[str]
    include: Sequence[str]
    also: Sequence[str]
    commands: Iterable[Command]
    #: Further read-only trees, by the absolute path at which callers see them.
    sources: Mapping[str, Source]


def settings_from(folder: PathLike | None, options: Options, **values: Any) -> Settings:
    """Build the settings. `values` are further fields, unless None. Raises `ConfigError`."""
    if unknown := set(options) - set(Options.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if "config" in options:
        settings = load_settings(Path(options["config"]))
    elif payload_folder():
        settings = load_settings()
    else:
        plain = Settings(metrics_port=0)
        key, data = plain.host_key_path.absolute(), plain.data_dir.absolute()
        settings = evolve(plain, host_key_path=key, data_dir=data)
    values |= {"docs": absolute(folder), "mount": options.get("mount")}
    given = {key: _checked(key, key, value) for key, value in values.items() if value is not None}
    lists = {
        key: _patterns(options.get(key, getattr(settings.files, key)))  # type: ignore[arg-type]
        for key in ("allowed", "ignore", "include", "also")
    }
    rules = evolve(settings.files, **lists)  # type: ignore[arg-type]
    settings = evolve(settings, files=rules, library_mounts=tuple(sources_from(options)), **given)
    if not (has_something_to_serve(settings) or settings.auth_file or settings.workspaces.enabled):
        raise ConfigError("there is nothing to serve: name a folder of documents")
    return settings


def with_policy_beside(settings: Settings) -> Settings:
    """`settings`, with any lore.json of the working directory, which a server never passes over."""
    beside = Path("lore.json").absolute()
    if settings.auth_file or settings.config_file or payload_folder() or not beside.is_file():
        return settings
    return evolve(settings, auth_file=beside)


def sources_from(options: Options) -> dict[str, Source]:
    sources = options.get("sources", {})
    return {_checked("sources", "mount", at): source for at, source in sources.items()}


def absolute(path: PathLike | None) -> Path | None:
    return None if path is None else Path(os.path.abspath(path))


def _patterns(patterns: Sequence[str]) -> tuple[str, ...]:
    # Read letter by letter, "*.md" would hold "*" and so match everything.
    return (patterns,) if isinstance(patterns, str) else tuple(patterns)


def _checked(argument: str, key: str, value: Any) -> Any:
    try:
        return checked(key, value)
    except ValueError as error:
        raise ConfigError(f"{argument}: {error}, not {value!r}") from None
