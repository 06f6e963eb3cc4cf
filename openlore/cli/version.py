import click

from openlore.bundle.contents import docs_version
from openlore.version import VERSION


@click.command("version")
def command() -> None:
    """Print the version."""
    docs = docs_version()
    click.echo(f"openlore {VERSION}" + (f" (docs {docs})" if docs else ""))
