"""Where the files of a source came from."""

import json
from functools import lru_cache
from pathlib import Path

from openlore.base.provenance import Provenance, SourceStatus
from openlore.base.text import timestamp
from openlore.sources.catalogue import Catalogue
from openlore.sources.git import file_url
from openlore.sources.model import GIT, LOCAL, IngestedSource


def provenance_of(catalogue: Catalogue, source: IngestedSource, path: str) -> Provenance | None:
    """The origin of the file at `path` in the source's copy. It may block on the disk."""
    if source.type == LOCAL:
        return None
    if source.type == GIT:
        is_beside = any(path.startswith(f"{folder}/") for folder in source.include)
        inner = path if is_beside else f"{source.subdir}/{path}".strip("/")
        url = file_url(source.location, source.revision, inner)
    else:
        urls = _urls(catalogue.urls_file(source))
        # The second is for the text form of a PDF or the like.
        url = urls.get(path) or urls.get(path.removesuffix(".md")) or urls.get("")
    origin = url or _public_origin(source) or source.name
    return Provenance(source.name, origin, source.version, timestamp(source.updated))


def status_of(source: IngestedSource, path: str) -> SourceStatus:
    """What the readers of a source, which is served at `path`, may know of it."""
    has_copy = bool(source.revision)
    origin = _public_origin(source)
    # git's messages name the repository, and a local one's path is the host's.
    error = source.error if origin else source.error and "the last update failed"
    fetched = timestamp(source.updated) if has_copy else None
    return SourceStatus(
        source.name, path, source.type, origin, source.version, fetched, error or None
    )


def _public_origin(source: IngestedSource) -> str | None:
    """The source's location without credentials. None if it is a path of the host."""
    if source.location.startswith(("/", "file:")):
        return None
    return source.origin.replace("***@", "")


@lru_cache(maxsize=32)
def _urls(path: Path) -> dict[str, str]:
    try:
        urls: dict[str, str] = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    return urls
