"""The `openlore` executable.

`openlore NAME` imports `subcommands/NAME.py`, which exports a click `command`, and no other
subcommand: most of them have no use for Twisted and must start at once.
"""

import importlib
import os
import sys

import click

from openlore.base.errors import ConfigError
from openlore.base.version import VERSION
from openlore.cli import subcommands


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        import pkgutil

        names = (module.name for module in pkgutil.iter_modules(subcommands.__path__))
        return sorted(name for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(
            f"{subcommands.__name__}.{cmd_name}"
        ).command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Whatever does not name a subcommand is for `serve`."""
        names = self.list_commands(ctx)
        if not args or args[0] not in (*names, "-h", "--help", "--version"):
            if args:
                _refuse_misspelling(args[0], names)
            args = ["serve", *args]
        return super().parse_args(ctx, args)


def _refuse_misspelling(word: str, names: list[str]) -> None:
    import difflib

    if word.isalpha() and not os.path.lexists(word):
        for nearest in difflib.get_close_matches(word, names, n=1, cutoff=0.75):
            raise ConfigError(f"{word} is neither a command nor a folder; did you mean {nearest}?")


@click.group(
    cls=_Subcommands,
    subcommand_metavar="DIRECTORY [FLAGS] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, message="openlore %(version)s")
def _openlore() -> None:
    """Serve documents to coding agents as a filesystem over SSH, SFTP and MCP.

    `openlore ./docs` is short for `openlore serve ./docs`; `openlore serve --help` lists its flags.
    """


def main() -> None:
    try:
        _openlore(prog_name="openlore")
    except ConfigError as error:
        sys.exit(f"openlore: {error}")
