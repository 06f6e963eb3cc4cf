"""Where sources lie on the host, as the places that docsets and grants are made of."""

import os
from collections.abc import Iterable

from attrs import evolve

from openlore.access.policy.docsets import DocsetPath, StorageRoot
from openlore.access.policy.layout import Layout
from openlore.sources.catalogue import Catalogue
from openlore.sources.model import DEFAULT_TENANT, LOCAL, IngestedSource
from openlore.vfs.source import below


def place_of(source: IngestedSource, catalogue: Catalogue, layout: Layout) -> DocsetPath:
    """The read-only place of a source, under the server's file rules."""
    root = os.path.realpath(catalogue.root(source))
    rules = layout.rules_for(source.path, root)
    if source.type != LOCAL:
        # All the files of a copy were published, whatever a .gitignore among or above them says.
        rules = evolve(rules, git=None)
    return DocsetPath(
        source.path, StorageRoot(f"source:{source.id}", root, readonly=True), "", rules
    )


def places_to_serve(
    sources: Iterable[IngestedSource], catalogue: Catalogue, layout: Layout
) -> tuple[dict[IngestedSource, DocsetPath], list[str]]:
    """The place of each source that may be served, and a warning for each that may not.

    It also tells `layout` of the default tenant's, so that docsets can name them.
    """
    places, warnings = {}, []
    for source in sources:
        place = place_of(source, catalogue, layout)
        if source.type == LOCAL and (top := _overlapped(place.store.root, catalogue, layout)):
            warnings.append(f"the source {source.name} is not served, since it overlaps {top}")
        elif not source.is_pending:
            places[source] = place
    layout.set_sources(place for each, place in places.items() if each.tenant == DEFAULT_TENANT)
    return places, warnings


def _overlapped(root: str, catalogue: Catalogue, layout: Layout) -> str | None:
    """A folder whose rules a source at `root` would be a way around, if there is one."""
    ruled = [place.real().host_path for place in layout.served if layout.settings.auth_file]
    around = (top for top in (str(catalogue.folder.parent), *ruled) if below(root, top) is not None)
    return next(around, None) or next((top for top in ruled if below(top, root)), None)
