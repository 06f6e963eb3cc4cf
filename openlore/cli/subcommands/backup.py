"""`openlore backup`."""

import time
from contextlib import closing
from pathlib import Path

import click

from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.subcommands._server import with_settings


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="As FILE.")
@with_settings
def command(settings: Settings, file: Path | None, output: Path | None) -> None:
    """Write all that the server has stored to one archive, also while it runs.

    The archive holds the host key and other secrets: keep it private.
    """
    from openlore.base.config.last_start import as_last_started
    from openlore.base.text import timestamp
    from openlore.changes.cluster.marker import refuse_start_without_database
    from openlore.cli.backup.saving import save
    from openlore.db.database import FILE_NAME, Database
    from openlore.db.errors import cause_of

    refuse_start_without_database(as_last_started(settings)[0])
    if not settings.database and not (settings.data_dir / FILE_NAME).exists():
        raise ConfigError(f"nothing is stored in {settings.data_dir}; see --data-dir")
    path = file or output or Path(f"openlore-{timestamp(time.time()).replace(':', '')}.zip")
    try:
        with closing(Database.open(settings)) as database:
            manifest = save(settings, database, path, print_warning)
    except OSError as error:
        raise ConfigError(f"cannot back up to {path}: {cause_of(error)}") from None
    click.echo(f"Wrote {path}: {manifest.rows['journal']} versions, {path.stat().st_size} bytes")
