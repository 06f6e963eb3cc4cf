"""`sources/` under `data_dir`: the list of sources, and their copies.

catalogue.json       the list
ID/REVISION/         a copy, which appears whole and never changes
ID/REVISION.json     the original URLs of its files
.crawls/HASH/        what was fetched of a site, for resuming and for conditional requests
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from attrs import asdict, evolve

from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError, Refusal
from openlore.base.files import locked, write_atomically
from openlore.sources.model import LOCAL, WEB, IngestedSource

_SCRATCH_PREFIX = ".fetching-"
_ABANDONED_AFTER = 24 * 3600


class Catalogue:
    """The sources of one server. Its methods block."""

    def __init__(self, settings: Settings) -> None:
        self.limits = settings.limits
        self.folder = Path(os.path.realpath(settings.data_dir), "sources")
        self._file = self.folder / "catalogue.json"

    def stamp(self) -> tuple[int, ...]:
        """A value that differs after each change of the list. Empty if there is no list."""
        try:
            found = os.stat(self._file)
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns

    def read(self) -> list[IngestedSource]:
        """What this node serves, oldest first."""
        if not self.stamp():
            return []
        return from_json(read_text(self._file, "the list of sources"), str(self._file))

    def wanted(self) -> list[IngestedSource]:
        """What the operator has asked for. It differs from `read` only in a cluster."""
        return self.read()

    def catch_up(self) -> list[IngestedSource]:
        """Serve what is wanted, as far as this node has the copies, and return what is wanted."""
        return self.read()

    def of_tenant(self, tenant: str) -> dict[str, IngestedSource]:
        return {source.name: source for source in self.wanted() if source.tenant == tenant}

    @contextmanager
    def editing(self, tenant: str) -> Iterator[dict[str, IngestedSource]]:
        """Give a tenant's sources by name, to change under a lock. Unused copies are deleted."""
        with self._locked():
            with self._changing() as sources:
                before = {source.name: source for source in sources if source.tenant == tenant}
                yield (after := dict(before))
                _settle_default(before, after)
                others = [source for source in sources if source.tenant != tenant]
                sources[:] = sorted([*others, *after.values()], key=lambda each: each.created)
            self._serve(sources)

    def update(self, source: IngestedSource, **changes: Any) -> IngestedSource:
        """Change fields of a listed source. Raises `Refusal` if it has gone meanwhile."""
        with self.editing(source.tenant) as sources:
            if source.name not in sources or sources[source.name].id != source.id:
                raise Refusal("it was removed or replaced meanwhile")
            sources[source.name] = evolve(sources[source.name], **changes)
        return sources[source.name]

    def root(self, source: IngestedSource) -> Path:
        """The folder that is served for a source. It does not exist before the first fetch."""
        if source.type == LOCAL:
            return Path(source.location)
        return self.folder / source.id / (source.revision or "pending")

    def urls_file(self, source: IngestedSource) -> Path:
        return self.root(source).with_suffix(".json")

    def crawl_cache(self, source: IngestedSource) -> Path:
        """A folder named after the site, so that a first fetch resumes before it is listed."""
        key = json.dumps([source.tenant, source.name, source.location])
        return self.folder / ".crawls" / sha256(key.encode()).hexdigest()[:16]

    def lacks_copy(self, source: IngestedSource) -> bool:
        """Whether the source has been fetched, but this node does not have that copy."""
        return bool(source.revision) and not self.root(source).is_dir()

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """A temporary folder from which a copy can be renamed into place."""
        self.make_folder()
        for abandoned in self.folder.glob(f"{_SCRATCH_PREFIX}*"):
            with suppress(OSError):
                if time.time() - abandoned.stat().st_mtime > _ABANDONED_AFTER:
                    shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=self.folder) as scratch:
            yield Path(scratch)

    @contextmanager
    def _changing(self) -> Iterator[list[IngestedSource]]:
        yield self.read()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.make_folder()
        with locked(self.folder / "lock"):
            yield

    def make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A URL in the list may hold a token.
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def _serve(self, wanted: list[IngestedSource]) -> None:
        """Write this node's list. A source whose new copy is not here yet keeps its old one."""
        before, after = {source.id: source for source in self.read()}, {}
        for source in wanted:
            behind = source.id in before and self.lacks_copy(source)
            after[source.id] = (
                evolve(source, revision=before[source.id].revision) if behind else source
            )
        if after == before:
            return
        write_atomically(self._file, as_json(after.values()).encode())
        for old in before.values():
            self._tidy(old, after.get(old.id))

    def _tidy(self, old: IngestedSource, new: IngestedSource | None) -> None:
        """Delete the copies that a changed or removed source no longer needs."""
        if old.type == LOCAL:
            return
        if new is None:
            if old.type == WEB:
                shutil.rmtree(self.crawl_cache(old), ignore_errors=True)
            shutil.rmtree(self.folder / old.id, ignore_errors=True)
        elif new.revision != old.revision:
            # The copy that was just replaced stays, for the commands that are still reading it.
            for path in (self.folder / old.id).iterdir():
                if path.stem not in (new.revision, old.revision):
                    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()


def open_catalogue(settings: Settings) -> Catalogue:
    """The catalogue for a program other than the server, in the database if nodes share one."""
    if not settings.database:
        return Catalogue(settings)
    from openlore.db.database import Database
    from openlore.sources.shared import SharedCatalogue

    return SharedCatalogue(settings, Database.open(settings))


def as_json(sources: Iterable[IngestedSource]) -> str:
    return json.dumps([asdict(source) for source in sources], indent=2) + "\n"


def from_json(text: str, where: str) -> list[IngestedSource]:
    try:
        return msgspec.json.decode(text, type=list[IngestedSource])
    except (msgspec.DecodeError, Refusal) as error:
        raise ConfigError(f"the list of sources {where} is damaged: {error}") from None


def _settle_default(before: dict[str, IngestedSource], after: dict[str, IngestedSource]) -> None:
    """Leave one default: the source just chosen, else the one that was, else the oldest."""
    was = next((name for name, source in before.items() if source.is_default), None)
    chosen = [name for name, source in after.items() if source.is_default and name != was]
    default = next((name for name in (*chosen, was, *after) if name in after), None)
    for name, source in after.items():
        after[name] = evolve(source, is_default=name == default)
