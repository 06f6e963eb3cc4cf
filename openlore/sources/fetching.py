"""Making or renewing the copy of a source of any kind, and recording the outcome. It blocks."""

import json
import os
import time
from pathlib import Path

from attrs import evolve

from openlore.base.errors import Refusal
from openlore.base.files import locked, write_atomically
from openlore.sources.catalogue import Catalogue
from openlore.sources.git import Remote
from openlore.sources.job import Feedback, Fetched, FetchJob
from openlore.sources.model import GIT, WEB, IngestedSource


def fetch(
    catalogue: Catalogue,
    source: IngestedSource,
    feedback: Feedback = Feedback(),  # noqa: B008
    *,
    may_shrink: bool = False,
    as_revision: str | None = None,
) -> IngestedSource:
    """Make sure of a copy of what `source` names now, and return the record that would serve it.

    Unless `may_shrink`, a copy with under half the files of the present one is refused. With
    `as_revision`, the copy gets that name, as another node of a cluster has given it.
    Raises `Refusal`, and then the present copy is as it was.
    """

    def root(revision: str) -> Path:
        return catalogue.root(evolve(source, revision=revision))

    try:
        with catalogue.scratch_folder() as scratch:
            job = FetchJob(scratch, catalogue.limits, feedback, lambda each: root(each).is_dir())
            fetched = _run(source, job, catalogue)
            new = evolve(source, revision=as_revision or fetched.revision)
            if not root(new.revision).is_dir():
                if source.revision and not may_shrink:
                    _refuse_loss(root(source.revision), job.files)
                root(new.revision).parent.mkdir(exist_ok=True)
                write_atomically(catalogue.urls_file(new), json.dumps(fetched.urls).encode())
                job.files.rename(root(new.revision))
    except OSError as error:
        raise Refusal(f"{error.filename or catalogue.folder}: {error.strerror}") from None
    now, ref = time.time(), fetched.version or source.ref
    return evolve(new, ref=ref, is_pinned=fetched.is_pinned, updated=now, attempted=now, error="")


def refresh(
    catalogue: Catalogue,
    source: IngestedSource,
    feedback: Feedback = Feedback(),  # noqa: B008
    *,
    ref: str | None = None,
    may_shrink: bool = False,
) -> IngestedSource:
    """Fetch a listed source again, at `ref` if that is given, and serve the new copy.

    A failure is raised, and without `ref` it is also recorded in the catalogue.
    """
    wanted = source if ref is None else evolve(source, ref=ref)
    try:
        new = fetch(catalogue, wanted, feedback, may_shrink=may_shrink or ref is not None)
    except Refusal as refusal:
        if ref is None:
            catalogue.update(source, attempted=time.time(), error=str(refusal))
        raise
    names = ("ref", "revision", "is_pinned", "updated", "attempted", "error")
    return catalogue.update(source, **{name: getattr(new, name) for name in names})


def _run(source: IngestedSource, job: FetchJob, catalogue: Catalogue) -> Fetched:
    # The fetchers are imported late, since each loads libraries that the others do not need.
    if source.type == GIT:
        return Remote(source.location, job).copy_out(source.ref, source.subdir, source.include)
    if source.type == WEB:
        from openlore.sources.web.crawl import fetch_site

        cache = catalogue.crawl_cache(source)
        cache.mkdir(parents=True, exist_ok=True)
        with locked(cache / "lock"):
            return fetch_site(source, job, cache / "pages.db")
    from openlore.sources.packages.fetching import fetch_package
    from openlore.sources.packages.spec import parse_package

    return fetch_package(evolve(parse_package(source.location), version=source.ref), job)


def _refuse_loss(old: Path, new: Path) -> None:
    before, after = (sum(len(names) for _, _, names in os.walk(each)) for each in (old, new))
    if after < before / 2:
        raise Refusal(
            f"the update has only {after} files, of {before} before; "
            "if that is right, take it with `openlore sources update --force`"
        )
