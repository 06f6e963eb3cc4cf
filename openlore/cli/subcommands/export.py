from pathlib import Path

import click

from openlore.base.config.bundled import payload_folder
from openlore.base.errors import ConfigError
from openlore.base.text import printable
from openlore.cli.bundle.exporting import export


@click.command("export")
@click.option("-o", "--output", required=True, metavar="DIRECTORY", help="Where to put them.")
@click.option("--force", is_flag=True, help="Replace files that exist and differ.")
def command(output: str, force: bool) -> None:
    """Copy the documents out of a bundled executable."""
    payload = payload_folder()
    if payload is None:
        raise ConfigError("no documents are embedded here; `openlore bundle` makes such a file")
    files = export(payload, Path(output), force)
    for path in files:
        click.echo(printable(str(path)))
    click.echo(f"Exported {len(files)} {'file' if len(files) == 1 else 'files'} to {output}")
