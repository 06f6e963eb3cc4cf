from pathlib import Path

import click

from openlore.base.children import start_zygote_early
from openlore.base.config.bundled import payload_folder
from openlore.base.config.loader import DEFAULT_FILE
from openlore.library.options import Options


@click.command("mcp")
@click.argument("directory", required=False)
@click.option("-c", "--config", metavar="FILE", help="Config file (default ./openlore.yml).")
@click.option("--allowed", metavar="PATTERNS", help="Serve only these files, as '*.md,*.txt'.")
@click.option("--ignore", metavar="PATTERNS", help="Hide these paths, as '.git,node_modules'.")
@click.option("--mount", metavar="PATH", help="Where the folder appears (default /docs).")
def command(
    directory: str | None,
    config: str | Path | None,
    allowed: str | None,
    ignore: str | None,
    mount: str | None,
) -> None:
    """Serve a folder over MCP on stdin and stdout, read-only."""
    start_zygote_early()
    from openlore.library.servers import McpServer

    options: Options = {}
    if config is not None or (DEFAULT_FILE.exists() and not payload_folder()):
        options["config"] = config or DEFAULT_FILE
    if allowed is not None:
        options["allowed"] = _split(allowed)
    if ignore is not None:
        options["ignore"] = _split(ignore)
    if mount is not None:
        options["mount"] = mount
    McpServer(directory, **options).run()


def _split(patterns: str) -> list[str]:
    return [pattern.strip() for pattern in patterns.split(",") if pattern.strip()]
