"""`lore`, or `openlore knowledge`. Commands import what they need when they run."""

import os
from importlib import import_module
from typing import Any

import click

from openlore.base.errors import ConfigError
from openlore.knowledge.errors import KnowledgeError

_MODULES = {
    **dict.fromkeys(("init", "uninstall"), "init"),
    **dict.fromkeys(("sync", "embed", "search", "conflicts", "capture"), "reports"),
    **dict.fromkeys(
        ("add", "get", "list", "edit", "delete", "negate", "promote", "history"), "entries"
    ),
    **dict.fromkeys(("export", "import"), "transfer"),
    "doctor": "doctor",
    "config": "config",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*_MODULES, *self.commands])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return self.commands.get(cmd_name)
        module = import_module(f"{__package__}.{_MODULES[cmd_name]}")
        found: click.Command = getattr(module, f"{cmd_name}_command")
        return found

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (KnowledgeError, ConfigError, OSError) as error:
            from openlore.cli.knowledge.common import complain

            complain(
                f"{error.filename}: {error.strerror}"
                if isinstance(error, OSError) and error.filename
                else str(error)
            )
            ctx.exit(1)


@click.group("knowledge", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="openlore", message="openlore %(version)s")
def command() -> None:
    """Keep what agents learn, for you and your team.

    Shared levels live in git, and your own on this machine. Start with `lore init`.
    """


# Status 2, which is click's for a wrong argument, would make Claude Code refuse the prompt.
@command.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="recall|nudge|capture [--agent NAME]"
)
def hook_command(arguments: tuple[str, ...]) -> None:
    """Run a hook for a coding agent, on the JSON at standard input."""
    from openlore.knowledge.hooks import run_hook

    run_hook(arguments)


@command.command("mcp-server")
@click.argument("folder", required=False)
def mcp_server_command(folder: str | None) -> None:
    """Serve the knowledge tools over MCP on stdin and stdout, for this project or FOLDER's."""
    from twisted.internet.task import react

    from openlore.mcp.knowledge_tools import KnowledgeServer

    react(KnowledgeServer((folder, os.environ.get("CLAUDE_PROJECT_DIR"), os.getcwd())).serve)


@command.command("dashboard")
@click.option("--host", default="127.0.0.1", show_default=True, help="A loopback address.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, help="Default 8765; 0 takes a free one."
)
def dashboard_command(host: str, port: int) -> None:
    """Browse and edit the knowledge in a browser."""
    from openlore.cli.knowledge.common import current_config
    from openlore.web.dashboard.site import run_dashboard

    current_config()
    run_dashboard(os.getcwd(), host, port, click.echo)
