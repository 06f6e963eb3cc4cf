"""`openlore bundle`. The GitHub Action passes every input, so an empty value means none."""

from pathlib import Path

import click

from openlore.base.config.files import read_text
from openlore.base.config.loader import load_settings, print_warning
from openlore.base.config.settings import Override
from openlore.base.errors import ConfigError
from openlore.cli.bundle import platforms as names


@click.command("bundle")
@click.argument("directory")
@click.option("-o", "--output", metavar="FILE", help="The executable to write.")
@click.option("-c", "--config", metavar="FILE", help="Config file (default ./openlore.yml).")
@click.option("--auth", metavar="FILE", help="lore.json, with docsets and identities.")
@click.option("--skills-dir", metavar="DIRECTORY", help="A folder with skills.json.")
@click.option("--docs-version", metavar="TEXT", help="What `FILE version` calls the documents.")
@click.option("--version-file", metavar="FILE", help="Holds that text; wins over --docs-version.")
@click.option("--output-dir", metavar="DIRECTORY", help="In place of -o: write NAME-OS-ARCH here.")
@click.option("--name", metavar="NAME", help="With --output-dir (default openlore).")
@click.option("--platforms", metavar="LIST", help="Fail unless these are this machine's OS/ARCH.")
@click.option("--meaning", is_flag=True, help="Add the model and vectors for search by meaning.")
def command(
    directory: str,
    output: str | None,
    config: str | None,
    auth: str | None,
    skills_dir: str | None,
    docs_version: str | None,
    version_file: str | None,
    output_dir: str | None,
    name: str | None,
    platforms: str | None,
    meaning: bool,
) -> None:
    """Build one executable that serves a folder, and print its path."""
    from openlore.base.config.bundled import FOLDER_NAME
    from openlore.cli.bundle.freezing import freeze, require_pyinstaller
    from openlore.cli.bundle.output import build_folder, check_writable, describe, install
    from openlore.cli.bundle.staging import stage

    names.check_platforms(platforms or "")
    target = _target(output, output_dir, name)
    if not directory:
        raise ConfigError("name the folder of documents to bundle")
    version = _read_version(Path(version_file)) if version_file else docs_version or None
    require_pyinstaller()
    overrides = [
        Override("docs", directory, "DIRECTORY"),
        Override("auth_file", auth or "", "--auth"),
        Override("skills_dir", skills_dir or "", "--skills-dir"),
    ]
    settings = load_settings(Path(config) if config else None, (o for o in overrides if o.text))
    with build_folder() as (work, say):
        if settings.config_file:
            say(f"Taking settings from {settings.config_file}")
        stage(settings, work / FOLDER_NAME, target.resolve(), version, say, print_warning, meaning)
        check_writable(target)
        install(freeze(work, say), target)
    click.echo(f"Built {describe(target)} for {names.own_platform()}", err=True)
    click.echo(target.as_posix())


def _target(output: str | None, output_dir: str | None, name: str | None) -> Path:
    if output and not (output_dir or name):
        return Path(output)
    if output_dir and not output:
        return Path(output_dir, names.release_name(name or "openlore"))
    raise ConfigError("give either -o FILE, or --output-dir with an optional --name")


def _read_version(path: Path) -> str:
    lines = read_text(path, "version file").strip().splitlines()
    if not lines:
        raise ConfigError(f"version file {path} is empty")
    return lines[0].strip()
