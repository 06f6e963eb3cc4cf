"""Builds `Settings` from the defaults, then the config file, then variables, then flags."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import Any, get_args, get_origin

import attrs

from openlore.base.config import bundled, scalars
from openlore.base.config.checks import checked
from openlore.base.config.discovery import CONFIG_NAMES, default_file, default_policy
from openlore.base.config.environment import VARIABLES
from openlore.base.config.mount import default_mount
from openlore.base.config.settings import Override, Settings
from openlore.base.config.yaml_file import YamlFile, fields_by_key, without_none
from openlore.base.errors import ConfigError

DEFAULT_FILE = Path(CONFIG_NAMES[0])

# A flag for one of these lists adds to the file's, so that it never serves what the file hides.
_ADDED_TO = ("files.ignore", "files.include", "files.also")


def print_warning(message: str) -> None:
    """Tell the operator, on stderr."""
    print(f"openlore: warning: {message}", file=sys.stderr)


def load_settings(
    path: Path | None = None,
    overrides: Iterable[Override] = (),
    warn: Callable[[str], None] = print_warning,
) -> Settings:
    """Read `path`, or else the config file in the working directory. Raises `ConfigError`.

    A lore.json beside the server is used unless another is named. Every path in the result is
    absolute. A bundled executable starts from its own settings, and reads only named files.
    """
    if payload := bundled.payload_folder():
        own = YamlFile(payload / bundled.CONFIG, Path())
        settings = bundled.anchored(own.read(Settings()), payload)
        for name in filter(os.path.lexists, () if path else CONFIG_NAMES):
            warn(f"a bundled executable reads {name} only if --config names it")
    else:
        settings, path = Settings(mount=""), path or default_file()
    if path is not None:
        settings = attrs.evolve(YamlFile(path, path.parent).read(settings), config_file=path)
    variables = (Override(key, os.environ.get(name, ""), name) for name, key in VARIABLES.items())
    applied = (*(each for each in variables if each.text), *overrides)
    for override in applied:
        settings = _overridden(settings, override.key.split("."), override)
    if payload:
        bundled.refuse_writing(settings)
    elif settings.auth_file is None:
        settings = attrs.evolve(settings, auth_file=default_policy(path))
    settings = attrs.evolve(
        settings,
        mount=settings.mount or default_mount(settings),
        docs=settings.docs or settings.writable_dir,
        public_url=_public_url(settings),
        overrides=applied,
    )
    absolute: Settings = _with_absolute_paths(settings)
    return absolute


def as_written(settings: Settings, key: str) -> object:
    """The value of a flag's dotted `key`, as it would stand in openlore.yml."""
    value = reduce(getattr, key.split("."), settings)
    if isinstance(value, tuple):
        return list(value)
    return str(value) if isinstance(value, Path) else value


def _public_url(settings: Settings) -> str | None:
    url, issuer = settings.public_url, settings.tokens.issuer
    if url and issuer and url.rstrip("/") != issuer:
        raise ConfigError(f"tokens.issuer is {issuer} but public_url is {url}; keep one of them")
    return url or issuer


def _overridden(values: Any, names: list[str], override: Override) -> Any:
    field = fields_by_key(type(values))[names[0]]
    kind, key, text = without_none(field.type), override.key, override.text
    try:
        if names[1:]:
            value = _overridden(getattr(values, field.name), names[1:], override)
        elif get_origin(kind) is tuple:
            items = [item.strip() for item in text.split(",") if item.strip()]
            if "{" in text or (not items and key not in _ADDED_TO):
                raise ValueError("expected patterns that are separated by commas")
            value = tuple(checked(key, scalars.parse(item, get_args(kind)[0])) for item in items)
            earlier = getattr(values, field.name) if key in _ADDED_TO else ()
            value = tuple(dict.fromkeys(earlier + value))
        else:
            value = checked(key, scalars.parse(text, kind, field.metadata.get("unit")))
        return attrs.evolve(values, **{field.alias or field.name: value})
    except ValueError as error:
        raise ConfigError(f"{override.flag}: {error}, not {text!r}") from None


def _with_absolute_paths(value: Any) -> Any:
    """Paths must not depend on the working directory, which twistd may change."""
    if isinstance(value, Path):
        return Path(os.path.abspath(value))
    if isinstance(value, tuple):
        return tuple(map(_with_absolute_paths, value))
    if not attrs.has(type(value)):
        return value
    fields = (field for field in attrs.fields(type(value)) if field.init)
    return attrs.evolve(
        value, **{field.alias: _with_absolute_paths(getattr(value, field.name)) for field in fields}
    )
