"""The background process that brings one index of one folder up to date."""

from __future__ import annotations

import contextlib
import math
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from openlore.base.children import end_with_parent
from openlore.documents import cache as text_forms
from openlore.documents.formats import FORMAT_VERSION, may_have_text_form
from openlore.indexing import cache, child
from openlore.indexing.vector_files import erase_vectors
from openlore.search.kinds import IndexKind
from openlore.search.updating import BuildJob, Update
from openlore.session.worker.confine import restrict_files
from openlore.vfs.folder import FolderSource
from openlore.vfs.spec import FolderMount


def obtain(
    kind: IndexKind,
    source: FolderSource,
    cache_folder: Path,
    held: str = "",
    changed: Sequence[str] | None = None,
    seconds: float = math.inf,
) -> tuple[Path, bool]:
    """A current build, new if need be, and whether it has every file. See `BuildJob`.

    `held` is the daemon's present build, and `changed` is all that has changed since that one.
    """
    directory = cache.index_directory(cache_folder, kind.name, source.root.path)
    prefix = f"build-{kind.version}.{FORMAT_VERSION}-"
    found = [b for b in cache.open_index(directory, source.root.path) if b.name.startswith(prefix)]
    found.sort(key=lambda build: str(build) != held)
    previous = next(filter(None, (_hold_if_intact(each, held) for each in found)), None)
    forms = cache_folder / text_forms.FOLDER_NAME
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(cache.tidy, directory)
        if previous:
            cleanup.callback(previous.release)
        base = previous.directory if previous else None
        changed = changed if str(base) == held else None
        update = Update(BuildJob(kind, source, base, changed, seconds, forms))
        if base and update.is_empty:
            os.utime(base)
            return base, True
        if hidden := set(update.hidden):
            erase_vectors(directory, lambda path, stamp: path not in hidden)
        build = cache.Build(Path(tempfile.mkdtemp(prefix=prefix, dir=directory)))
        try:
            is_complete = update.write(build.directory)
            build.seal(previous)
        except BaseException:
            build.release()
            cache.discard(build.directory)
            raise
    if update.hidden:
        _forget(update.hidden, source, directory, forms)
    if changed is None:
        text_forms.TextFormCache(forms).prune()
    build.release()
    return build.directory, is_complete


def _hold_if_intact(directory: Path, held: str) -> cache.Build | None:
    """The daemon's own build was read in full when it was taken."""
    try:
        build = cache.Build(directory)
    except OSError:
        return None
    if build.is_intact(thoroughly=str(directory) != held):
        return build
    build.release()
    return None


def _forget(hidden: list[str], source: FolderSource, directory: Path, forms: Path) -> None:
    """Delete what else is kept of files that the filters now hide."""
    for build in cache.builds(directory):
        cache.discard(build)
    for path in filter(may_have_text_form, hidden):
        with contextlib.suppress(OSError), source.open(path) as reader:
            (forms / text_forms.key_of(path, reader.read_all())).unlink()


def _build(order: dict[str, Any]) -> None:
    end_with_parent()
    source, cache_folder = FolderMount.from_json(order["folder"]).open().source, order["cache"]
    assert isinstance(source, FolderSource)
    restrict_files([source.root.path], [cache_folder])
    directory, is_complete = obtain(
        IndexKind(*order["kind"]),
        source,
        Path(cache_folder),
        order["held"],
        order["changed"],
        order["seconds"] or math.inf,
    )
    child.say(directory=str(directory), is_complete=is_complete)


if __name__ == "__main__":
    child.run(_build)
