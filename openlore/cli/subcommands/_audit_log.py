"""What `audit` and `insights` share: opening the log, and `--since`."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import click

from openlore.access.audit import audit_folder, newest_lines
from openlore.base.config.scalars import duration
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.subcommands._server import transaction

since_option = click.option(
    "--since", metavar="DURATION", help="Only the last 30m, 24h, 7d and so on."
)


def start_of(since: str | None) -> float:
    """The time at which the period of `--since` starts; 0 without one."""
    try:
        return max(0, time.time() - duration(since)) if since else 0
    except ValueError as error:
        raise ConfigError(f"--since: {error}, not {since!r}") from None


@contextmanager
def open_log(settings: Settings) -> Iterator[Iterator[bytes]]:
    """The log's lines, newest first. With a shared database they are those of every node."""
    folder = audit_folder(settings.data_dir)
    if settings.database:
        from openlore.access import shared_audit

        with transaction(settings) as connection:
            yield shared_audit.newest_lines(connection, folder)
    elif folder.is_dir():
        with closing(newest_lines(folder)) as lines:
            yield lines
    else:
        raise ConfigError(
            f"there is no audit log in {settings.data_dir}: only a server with writes or "
            "identities keeps one; see --data-dir"
        )
