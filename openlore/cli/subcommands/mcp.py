"""`openlore mcp`."""

from pathlib import Path

import click

from openlore.base.children import start_zygote_early
from openlore.base.config.flags import FLAGS, is_url
from openlore.base.config.loader import load_settings
from openlore.base.config.settings import Override
from openlore.base.errors import ConfigError

_NAMES = ("--allowed", "--ignore", "--include", "--also", "--mount", "--auth", "--data-dir")
_FLAGS = [flag for flag in FLAGS if flag.name in _NAMES]


def _serve(
    directory: str | None, config: str | None, identity: str | None, **given: tuple[str, ...]
) -> None:
    start_zygote_early()
    from openlore.daemon.preflight import has_something_to_serve
    from openlore.library.running import run_stdio
    from openlore.sources.quick_look import serving_url

    overrides = [flag.override(given[flag.parameter]) for flag in _FLAGS if given[flag.parameter]]
    if directory is not None and not is_url(directory):
        overrides.append(Override("docs", directory, "DIRECTORY"))
    settings = load_settings(None if config is None else Path(config), overrides)
    if directory is not None and is_url(directory):
        settings = serving_url(directory, settings)
    if not has_something_to_serve(settings):
        raise ConfigError("there is nothing to serve: name a folder of documents, or a URL")
    run_stdio(settings, identity)


command = click.Command(
    "mcp",
    callback=_serve,
    params=[
        click.Argument(["directory"], metavar="[DIRECTORY | URL]", required=False),
        click.Option(["-c", "--config"], metavar="FILE", help="Default ./openlore.yml."),
        click.Option(["--identity"], metavar="NAME", help="Read as this identity of lore.json."),
        *(flag.option() for flag in _FLAGS),
    ],
    help="Serve a folder, a URL or the ingested sources over MCP on stdin and stdout, read-only.",
)
