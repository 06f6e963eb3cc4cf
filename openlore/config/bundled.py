"""What a bundled executable carries, and the settings that follow from it.

openlore.yml     the settings, with paths relative to this folder
contents.json    times, empty folders and links, which PyInstaller does not keep
trees/N/         each served folder
indexes/N/KIND/  its indexes
"""

import sys
from pathlib import Path

from attrs import evolve

from openlore.config.errors import ConfigError
from openlore.config.settings import Settings

FOLDER_NAME = "payload"
CONFIG, CONTENTS, TREES, INDEXES = "openlore.yml", "contents.json", "trees", "indexes"
#: The keys whose file or folder travels inside the executable.
CARRIED = ("docs", "auth_file", "skills_dir", "motd_file", "ca_keys_file")


def payload_folder() -> Path | None:
    """None unless this is an executable with documents in it."""
    unpacked = getattr(sys, "_MEIPASS", None)
    if unpacked and (folder := Path(unpacked, FOLDER_NAME)).is_dir():
        return folder.resolve()
    return None


def anchored(settings: Settings, payload: Path) -> Settings:
    paths = {key: payload / path for key in CARRIED if (path := getattr(settings, key))}
    folders = tuple(evolve(each, path=payload / each.path) for each in settings.folders)
    return evolve(settings, folders=folders, **paths)


def refuse_writing(settings: Settings) -> None:
    """A shared database would bring other nodes' writes."""
    asked = {
        "readonly: false": not settings.readonly,
        "workspaces": settings.workspaces.enabled,
        "database": settings.database,
    }
    for setting, is_set in asked.items():
        if is_set:
            raise ConfigError(
                f"{setting} is refused: an executable with bundled documents can never be "
                "made writable. `export -o DIR` gives a folder for `openlore` to serve"
            )
