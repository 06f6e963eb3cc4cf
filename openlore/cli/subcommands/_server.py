"""Options for commands that work on a server's files, from the directory where it runs."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from openlore.base.errors import ConfigError
from openlore.base.text import table

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from openlore.base.config.settings import Settings

_FLAGS = {
    "auth_file": ("--auth", "FILE", "Docsets and identities (default ./lore.json)."),
    "data_dir": ("--data-dir", "DIRECTORY", "Where state is kept (default .openlore)."),
    "database": ("--database", "URL", "postgresql://…, if the config file does not name it."),
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def with_settings(
    function: Callable[..., None], flags: Mapping[str, tuple[str, str, str]] = _FLAGS
) -> Callable[..., None]:
    """Adds `--config` and the flags that say where state is, and passes the `Settings` first."""

    @wraps(function)
    def run(config: str | None, **given: Any) -> None:
        # Imported late, for the client's `token login` shares a module with users of this.
        from openlore.base.config.loader import load_settings
        from openlore.base.config.settings import Override

        values = {key: given.pop(key) for key in flags}
        overrides = [
            Override(key, text, flags[key][0]) for key, text in values.items() if text is not None
        ]
        function(load_settings(Path(config) if config else None, overrides), **given)

    for key, (flag, metavar, text) in flags.items():
        click.option(flag, key, metavar=metavar, help=text)(run)
    click.option("-c", "--config", metavar="FILE", help="Default ./openlore.yml.")(run)
    return run


def with_folder(function: Callable[..., None]) -> Callable[..., None]:
    """As `with_settings`, with `--docs` and `--host-key` too."""
    more = {
        "docs": ("--docs", "DIRECTORY", "The served folder, if the config file does not name it."),
        "host_key_path": ("--host-key", "FILE", "Host key (default .ssh/openlore_ed25519)."),
    }
    return with_settings(function, {**_FLAGS, **more})


@contextmanager
def transaction(settings: Settings, write: bool = False) -> Iterator[Connection]:
    """A transaction on the server's database. Raises `ConfigError` if that is unavailable."""
    from openlore.db.database import Database
    from openlore.db.errors import Unavailable, cause_of

    database = Database.open(settings)
    try:
        with database.transaction(write) as connection:
            yield connection
    except Unavailable as error:
        raise ConfigError(f"{error.strerror} ({cause_of(error)})") from None
    finally:
        database.close()


def print_records(records: Sequence[dict[str, Any]], as_json: bool, none: str) -> None:
    """Print a JSON list, or a table headed by the keys. `none` stands for an empty table."""
    if as_json:
        click.echo(json.dumps(records, indent=2))
    elif not records:
        click.echo(none)
    else:
        rows = [[_cell(value) for value in record.values()] for record in records]
        click.echo(table([[key.upper() for key in records[0]], *rows]), nl=False)


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key}:{each}" for key, each in value.items()]
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return "-" if value in (None, "") else str(value)
