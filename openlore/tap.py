"""The `twistd openlore` plugin. `openlore serve` makes its server here too."""

import contextlib
import sys
from collections.abc import Sequence

import click
from twisted.python import usage

from openlore.base.config.flags import ServeCommand
from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.daemon.server import Server
from openlore.sources.catalogue import Catalogue


class Options(usage.Options):
    """Hands twistd's arguments to the one definition of the flags."""

    def parseOptions(self, options: Sequence[str] | None = None) -> None:
        command = ServeCommand("openlore", lambda settings: self.update(settings=settings))
        try:
            with command.make_context("twistd [options] openlore", list(options or ())) as context:
                command.invoke(context)
        except click.exceptions.Exit as leave:
            sys.exit(leave.exit_code)
        except (click.ClickException, ConfigError) as error:
            # A UsageError would bury the cause under all of twistd's own help.
            message = error.format_message() if isinstance(error, click.ClickException) else error
            sys.exit(f"openlore: {message}")


def makeService(options: Options | dict[str, Settings]) -> Server:
    """Runs before twistd forks, so errors and the banner still reach the terminal."""
    settings = options["settings"]
    try:
        _check_complete(settings)
        server = Server(settings)
    except ConfigError as error:
        sys.exit(f"openlore: {error}")
    _raise_open_file_limit()
    for warning in server.warnings:
        print_warning(warning)
    click.echo("\n".join(server.banner()))
    return server


def _check_complete(settings: Settings) -> None:
    named = settings.docs or settings.folders or settings.auth_file or settings.workspaces.enabled
    if not (named or settings.knowledge.project or Catalogue(settings).stamp()):
        raise ConfigError("nothing to serve: name a folder, as in `openlore ./docs`")
    if not settings.port and not settings.http_port:
        raise ConfigError("both the SSH port and the HTTP port are turned off")


def _raise_open_file_limit() -> None:
    """The usual 1,024 descriptors are fewer than the connections that are allowed."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
