"""Chooses where the served folder appears when `mount` is not set."""

import json
from pathlib import Path

from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError


def default_mount(settings: Settings) -> str:
    """/docs, or / for files written for go-openlore 0.4, which serves the folder there."""
    usual = Settings().mount
    if settings.writable_dir:
        return "/"
    if settings.docs and settings.auth_file:
        paths = [path.strip("/") for path in _paths_under_roles(settings.auth_file)]
        present = [path for path in paths if path and (settings.docs / path).exists()]
        mounted = [path for path in paths if f"/{path}/".startswith(f"{usual}/")]
        if present and set(mounted) <= set(present) and set(present) - set(mounted):
            return "/"
    return usual


def _paths_under_roles(auth_file: Path) -> list[str]:
    """The docsets' paths, if the policy has roles. A bad file is reported when it is loaded."""
    try:
        policy = json.loads(read_text(auth_file, "the auth file"))
        docsets = policy["docsets"].values()
        docsets = [each for each in docsets if isinstance(each, dict)]
        if not ("roles" in policy or any("access" in each for each in docsets)):
            return []
        return [path for each in docsets for path in each["paths"] if isinstance(path, str)]
    except (ConfigError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
