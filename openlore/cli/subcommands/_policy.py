"""Reading lore.json when no server is being started."""

from pathlib import Path

from attrs import evolve

from openlore.access.policy.layout import Layout
from openlore.base.config.settings import Settings


def auth_path(settings: Settings) -> Path:
    return settings.auth_file or Path("lore.json")


def layout_for_checking(settings: Settings) -> Layout:
    """The served folder is often named only on the server's command line; any will do here."""
    return Layout(settings if settings.docs else evolve(settings, docs=Path.cwd()))
