"""`sources/` under `data_dir`: the list of sources, and a folder `ID/COMMIT/` for each copy.

A copy appears whole and never changes, so no reader sees half of an update.
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import asdict, evolve

from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.sources.model import GIT, LOCAL, IngestedSource

if TYPE_CHECKING:
    from openlore.sources.git import Git

_DRAFT = ".fetching-"
_ABANDONED_AFTER = 24 * 3600


class Catalogue:
    def __init__(self, settings: Settings) -> None:
        self.folder = Path(os.path.realpath(settings.data_dir), "sources")
        self._file = self.folder / "catalogue.json"

    def stamp(self) -> tuple[int, ...]:
        """Differs after each change. Empty if nothing was ever ingested."""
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
        """What the operator has asked for. Only where nodes share it can it differ."""
        return self.read()

    def of_tenant(self, tenant: str) -> dict[str, IngestedSource]:
        return {source.name: source for source in self.wanted() if source.tenant == tenant}

    @contextmanager
    def editing(self, tenant: str) -> Iterator[dict[str, IngestedSource]]:
        """Change the mapping, by name. Editors take turns; copies left unused are deleted."""
        with self._locked():
            with self._changing() as sources:
                before = {source.name: source for source in sources if source.tenant == tenant}
                yield (after := dict(before))
                _settle_default(before, after)
                others = [source for source in sources if source.tenant != tenant]
                sources[:] = sorted([*others, *after.values()], key=lambda each: each.created)
            self._serve(sources)

    def root(self, source: IngestedSource) -> Path:
        if source.type == LOCAL:
            return Path(source.location)
        return self.folder / source.id / source.revision

    def fetch(self, source: IngestedSource, git: "Git") -> str:
        """Make sure of a copy of the commit that `source.ref` names, and return the commit."""
        own = self.folder / source.id
        self._make_folder()
        for draft in self.folder.glob(f"{_DRAFT}*"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                    shutil.rmtree(draft)
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=self.folder) as scratch:
            revision = git.copy_out(source, Path(scratch), lambda tip: (own / tip).is_dir())
            if not (own / revision).is_dir():
                own.mkdir(exist_ok=True)
                Path(scratch, "files").rename(own / revision)
        return revision

    @contextmanager
    def _changing(self) -> Iterator[list[IngestedSource]]:
        yield self.read()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        import fcntl

        self._make_folder()
        with (self.folder / "lock").open("wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A URL in the list may hold a token.
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def _serve(self, wanted: list[IngestedSource]) -> None:
        """A source whose new commit is not here yet keeps the one that it has."""
        before, after = {source.id: source for source in self.read()}, {}
        for source in wanted:
            behind = source.id in before and not self.root(source).is_dir()
            after[source.id] = (
                evolve(source, revision=before[source.id].revision) if behind else source
            )
        if after == before:
            return
        draft = self._file.with_suffix(".draft")
        with draft.open("w", encoding="utf-8") as file:
            file.write(as_json(after.values()))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._file)
        for old in before.values():
            self._tidy(old, after.get(old.id))

    def _tidy(self, old: IngestedSource, new: IngestedSource | None) -> None:
        if old.type != GIT:
            return
        if new is None:
            shutil.rmtree(self.folder / old.id, ignore_errors=True)
        elif new.revision != old.revision:
            # The copy that was just replaced stays, for the commands that are still reading it.
            for copy in (self.folder / old.id).iterdir():
                if copy.name not in (new.revision, old.revision):
                    shutil.rmtree(copy, ignore_errors=True)


def as_json(sources: Iterable[IngestedSource]) -> str:
    return json.dumps([asdict(source) for source in sources], indent=2) + "\n"


def from_json(text: str, where: str) -> list[IngestedSource]:
    # Imported here, since most servers have no list and should start without it.
    import cattrs

    try:
        return cattrs.structure(json.loads(text), list[IngestedSource])
    except (ValueError, TypeError, cattrs.BaseValidationError) as error:
        raise ConfigError(f"the list of sources {where} is damaged: {error}") from None


def _settle_default(before: dict[str, IngestedSource], after: dict[str, IngestedSource]) -> None:
    """Exactly one: that just chosen, else that which was, else the oldest."""
    was = next((name for name, source in before.items() if source.is_default), None)
    chosen = [name for name, source in after.items() if source.is_default and name != was]
    default = next((name for name in (*chosen, was, *after) if name in after), None)
    for name, source in after.items():
        after[name] = evolve(source, is_default=name == default)
