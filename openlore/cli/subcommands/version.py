import click

from openlore.base.version import VERSION
from openlore.cli.bundle.contents import docs_version


@click.command("version")
def command() -> None:
    """Print the version."""
    docs = docs_version()
    click.echo(f"openlore {VERSION}" + (f" (docs {docs})" if docs else ""))
