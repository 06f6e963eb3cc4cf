"""Finds the mkdocs.yml beside a served folder, which no view holds and no worker can read."""

from contextlib import suppress
from pathlib import Path

from twisted.internet.threads import deferToThread

from openlore.base.text import to_text
from openlore.web.context import Web

#: By where a served folder is mounted: that folder's name on the host, and the file's text.
MkdocsFiles = dict[str, tuple[str, str]]

_MAX_SIZE = 256 * 1024


async def mkdocs_files(web: Web) -> MkdocsFiles:
    """For the tree's order. Workers use only what these say of pages in the caller's view."""
    served = {place.at: Path(place.store.root) for place in web.sessions.access.layout.served}
    found: MkdocsFiles = await deferToThread(_read, served)
    return found


def _read(served: dict[str, Path]) -> MkdocsFiles:
    found = {}
    for at, folder in served.items():
        for file in (folder.parent / "mkdocs.yaml", folder.parent / "mkdocs.yml"):
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= _MAX_SIZE:
                    found[at] = folder.name, to_text(file.read_bytes())
    return found
