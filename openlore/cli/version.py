import click

from openlore.version import VERSION


@click.command("version")
def command() -> None:
    """Print the version."""
    click.echo(f"openlore {VERSION}")
