"""`openlore restore`."""

from contextlib import closing
from pathlib import Path

import click

from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.subcommands._server import with_folder


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_folder
def command(settings: Settings, file: Path) -> None:
    """Fill a new database, SQLite or PostgreSQL, from a backup. Start the server afterwards."""
    from openlore.base.text import timestamp
    from openlore.cli.backup.flags import describe
    from openlore.cli.backup.loading import load, open_archive
    from openlore.db.database import Database
    from openlore.db.errors import cause_of

    try:
        with (
            open_archive(file) as (source, manifest),
            closing(Database.connect(settings)) as database,
        ):
            added = load(source, manifest, settings, database, print_warning)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise ConfigError(f"cannot restore {file}: {where}{cause_of(error)}") from None
    click.echo(f"Restored the backup of {timestamp(manifest.time)} into {database.name}")
    if added:
        click.echo(
            f"The config file now has what the old server took from flags: {describe(added)}"
        )
