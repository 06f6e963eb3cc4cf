"""What a bundled executable carries, and the settings that follow from it.

openlore.yml     the settings
contents.json    times, empty folders and links, which PyInstaller does not keep
trees/N/         each served folder
indexes/N/KIND/  its indexes
"""

import sys
from pathlib import Path
from typing import Any

from attrs import evolve

from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError

FOLDER_NAME = "payload"
CONFIG, CONTENTS, TREES, INDEXES = "openlore.yml", "contents.json", "trees", "indexes"
#: The keys whose file or folder travels in the payload, under the name of the key.
CARRIED = ("auth_file", "skills_dir", "motd_file", "ca_keys_file")


def payload_folder() -> Path | None:
    """The folder of what this executable carries, or None if it carries no documents."""
    unpacked = getattr(sys, "_MEIPASS", None)
    if unpacked and (folder := Path(unpacked, FOLDER_NAME)).is_dir():
        return folder.resolve()
    return None


def anchored(settings: Settings, payload: Path) -> Settings:
    """`settings` with the paths of carried files and folders pointing into `payload`."""
    paths: dict[str, Any] = {key: payload / key for key in CARRIED if (payload / key).exists()}
    folders = tuple(
        evolve(folder, path=payload / TREES / str(number))
        for number, folder in enumerate(settings.folders, 1)
    )
    return evolve(settings, docs=payload / TREES / "0", folders=folders, **paths)


def refuse_writing(settings: Settings) -> None:
    """Raise `ConfigError` for any setting that would let the bundled documents change."""
    asked = {
        "readonly: false": not settings.readonly,
        "workspaces": settings.workspaces.enabled,
        "database": settings.database,
        "writable_dir": settings.writable_dir,
    }
    for setting, is_set in asked.items():
        if is_set:
            raise ConfigError(
                f"{setting} is refused: an executable with bundled documents can never be "
                "made writable. `export -o DIR` gives a folder for `openlore` to serve"
            )
