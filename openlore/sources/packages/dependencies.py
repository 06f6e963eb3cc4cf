"""Ingesting all the direct dependencies of a project."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import Factory, define, evolve

from openlore.base.config.settings import Settings
from openlore.base.config.sources import DeclaredSource
from openlore.base.errors import Refusal
from openlore.sources.catalogue import open_catalogue
from openlore.sources.declared import new_source
from openlore.sources.fetching import fetch
from openlore.sources.job import Feedback
from openlore.sources.model import IngestedSource
from openlore.sources.packages.fetching import NoDocumentation
from openlore.sources.packages.locks import Unpinned, direct_dependencies, lock_files

_AT_ONCE = 4


@define
class Outcome:
    sources: list[IngestedSource] = Factory(list)
    no_docs: list[str] = Factory(list)
    #: By name, with the reason: those whose release cannot be told, and those that failed.
    skipped: dict[str, str] = Factory(dict)
    failed: dict[str, str] = Factory(dict)


def ingest_dependencies(
    settings: Settings, project: Path, tenant: str, public: bool, feedback: Feedback
) -> Outcome:
    """Make a source of each. One that is there at its version is kept, and one at another moves."""
    outcome, catalogue = Outcome(), open_catalogue(settings)
    listed, wanted = catalogue.of_tenant(tenant), dict[str, IngestedSource]()
    for dependency in (each for file in lock_files(project) for each in direct_dependencies(file)):
        if isinstance(dependency, Unpinned):
            outcome.skipped[dependency.name] = dependency.reason
        else:
            given = DeclaredSource(package=str(dependency), public=public)
            wanted[str(dependency)] = _named(new_source(settings, given, tenant), listed, wanted)

    def fetched(source: IngestedSource) -> IngestedSource:
        if source.revision:
            return source
        return fetch(catalogue, source, Feedback(warn=feedback.warn))

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        futures = {name: threads.submit(fetched, source) for name, source in wanted.items()}
        for done, (name, future) in enumerate(futures.items(), 1):
            try:
                source = future.result()
            except NoDocumentation:
                outcome.no_docs.append(name)
            except Refusal as refusal:
                outcome.failed[name] = str(refusal)
            else:
                with catalogue.editing(tenant) as sources:
                    sources[source.name] = source
                outcome.sources.append(sources[source.name])
            feedback.progress("Packages", done, len(futures))
    return outcome


def _named(
    new: IngestedSource, listed: dict[str, IngestedSource], wanted: dict[str, IngestedSource]
) -> IngestedSource:
    """`new` under a name that is free or is that of its package, with any copy that it has."""
    registry = new.location.partition(":")[0]
    taken = {source.name for source in wanted.values()}
    stem = new.name[:40]
    versioned = re.sub("[^a-z0-9.]+", "-", f"{stem}-{new.ref.lower()}")[:63]
    for name in (new.name, f"{stem}-{registry}", versioned):
        old = listed.get(name)
        if name in taken or (old and (old.location != new.location or old.is_declared)):
            continue
        if old is None:
            return evolve(new, name=name)
        revision = old.revision if old.ref == new.ref else ""
        return evolve(old, ref=new.ref, revision=revision, is_public=old.is_public or new.is_public)
    raise Refusal(f"no free name for {new.location}")
