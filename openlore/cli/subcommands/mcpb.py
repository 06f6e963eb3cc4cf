import sys
from pathlib import Path

import click
from attrs import evolve

from openlore.base.children import is_frozen
from openlore.base.config.bundled import payload_folder
from openlore.base.config.loader import load_settings, print_warning
from openlore.base.config.settings import Override
from openlore.base.errors import ConfigError


@click.command("mcpb")
@click.option("-o", "--output", metavar="FILE", default="openlore.mcpb", show_default=True)
@click.option("--docs-dir", metavar="DIRECTORY", help="Put these documents into the extension.")
@click.option("--name", default="openlore", show_default=True, help="The extension's name.")
@click.option("--description", default="Search and read documents through a shell.")
@click.option("--author", default="The OpenLore authors", help="Who publishes it.")
@click.option("--author-url", metavar="URL", help="The publisher's page.")
def command(
    output: str,
    docs_dir: str | None,
    name: str,
    description: str,
    author: str,
    author_url: str | None,
) -> None:
    """Package a desktop extension, for Claude Desktop and other MCP clients.

    It serves --docs-dir, or else the documents in this executable, or else asks for a folder.
    """
    from openlore.access.policy.layout import Layout
    from openlore.cli.bundle import extension
    from openlore.cli.bundle.contents import docs_version
    from openlore.cli.bundle.freezing import freeze
    from openlore.cli.bundle.output import build_folder, check_writable, describe, install
    from openlore.cli.bundle.selection import select

    for flag, text in {"--name": name, "--description": description, "--author": author}.items():
        if not text.strip():
            raise ConfigError(f"{flag} cannot be empty")
    if author_url and not author_url.startswith(("https://", "http://")):
        raise ConfigError(f"--author-url: expected an http(s) URL, not {author_url!r}")
    target, files = Path(output), {}
    docs = [] if payload_folder() else [extension.ASKED_DOCS]
    if docs_dir is not None:
        settings = load_settings(None, [Override("docs", docs_dir, "--docs-dir")])
        layout = Layout(evolve(settings, folders=()))
        selection = select(layout, (), target.resolve(), print_warning)
        docs = extension.zipped_docs(settings.files)
        files = extension.files_of(selection, print_warning)
    publisher = {"name": author, **({"url": author_url} if author_url else {})}
    manifest = extension.manifest(name, description, publisher, docs_version(), docs)
    check_writable(target)
    with build_folder() as (work, say):
        executable = Path(sys.executable) if is_frozen() else freeze(work, say)
        say("Packing the extension")
        extension.write_zip(work / "extension", manifest, executable, files)
        install(work / "extension", target)
    click.echo(f"Built {describe(target)}")
