"""The service that serves the catalogue's sources, and tells where their files came from."""

import os
from collections.abc import Callable, Iterator

from attrs import evolve
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from twisted.application.service import MultiService
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.access.control import GrantProvider
from openlore.access.credentials.scopes import CredentialLimits
from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, DocsetPath, Rights
from openlore.access.principal import Caller
from openlore.base.config.file_rules import FileRules
from openlore.base.errors import ConfigError
from openlore.base.periodic import Periodic
from openlore.base.provenance import GetProvenance, ListSources, Provenance, SourceStatus
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.sources.catalogue import Catalogue
from openlore.sources.declared import apply_declared
from openlore.sources.model import DEFAULT_TENANT, LOCAL, IngestedSource
from openlore.sources.places import places_to_serve
from openlore.sources.provenance import provenance_of, status_of
from openlore.sources.quick_look import cached_source
from openlore.sources.schedule import Schedule
from openlore.vfs.source import below

log = Logger()

_LOOK_EVERY = 2

_Served = tuple[tuple[IngestedSource, DocsetPath], ...]


class Sources(MultiService, GrantProvider, Collector):
    """Reads the list at each use, and between uses so that indexing starts early.

    `index` is told the folders to keep indexed, each time that they change.
    """

    def __init__(
        self,
        sessions: Sessions,
        catalogue: Catalogue,
        index: Callable[[dict[str, FileRules]], None],
    ) -> None:
        super().__init__()
        self._sessions = sessions
        self._settings = sessions.settings
        self._catalogue = catalogue
        self._index = index
        apply_declared(self._settings, catalogue)
        self._stamp = catalogue.stamp()
        #: Also those that have no copy yet.
        self.listed: list[IngestedSource] = []
        self._served: _Served = ()
        self._serve(catalogue.read())
        self._quick_look = cached_source(self._settings)
        if self._quick_look:
            sessions.facts = evolve(sessions.facts, extra={**sessions.facts.extra, "quick_look": 1})
        Periodic(sessions.reactor, _LOOK_EVERY, self._follow).setServiceParent(self)
        Schedule(self._settings, catalogue, sessions.reactor).setServiceParent(self)
        sessions.access.providers.append(self)
        sessions.add_handler(ListSources, self._list)
        sessions.add_handler(GetProvenance, self._provenance)
        sessions.metrics.registry.register(self)

    async def look_up(self, caller: Caller, limits: CredentialLimits) -> _Served:
        self._follow()
        return tuple(each for each in self._served if os.path.isdir(each[1].store.root))

    def grant(self, rights: Rights, state: _Served) -> Rights:
        """Add the public sources and the tenant's own. lore.json grants the others by itself."""
        tenant = self._tenant_of(rights)
        public = [each for each in state if each[0].is_public]
        own = [each for each in state if each[0].tenant == tenant]
        # A tenant's own source hides any other of the same name.
        added = {place.at: place for _, place in (*public, *own)}
        kept = rights.holdings
        if tenant != DEFAULT_TENANT:
            kept = tuple(_without(holding, {place.at for _, place in own}) for holding in kept)
        grants = (
            DocsetGrant(Docset(at[1:], (place,), is_boundary=False), AccessLevel.READ)
            for at, place in added.items()
        )
        rights = evolve(rights, holdings=(*kept, *grants))
        readable = self._readable(rights)
        defaults = [source for source in readable if source.is_default]
        default = max(defaults, key=lambda source: source.tenant == tenant, default=None)
        return evolve(rights, default_source=default.path if default else None)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The metrics of the fetched sources."""
        labels = ["tenant", "source"]
        failing = GaugeMetricFamily(
            "openlore_source_failing", "Whether the last fetch of a source failed", labels=labels
        )
        fetched = GaugeMetricFamily(
            "openlore_source_fetched_timestamp_seconds",
            "When a source's copy was last found to be current",
            labels=labels,
        )
        for source in (source for source in self.listed if source.type != LOCAL):
            failing.add_metric([source.tenant, source.name], bool(source.error))
            fetched.add_metric([source.tenant, source.name], source.updated * bool(source.revision))
        yield from (failing, fetched)

    def _tenant_of(self, rights: Rights) -> str | None:
        """The tenant whose sources the holder of `rights` reads without a grant in lore.json."""
        if not self._settings.workspaces.enabled:
            return None if self._settings.auth_file else DEFAULT_TENANT
        workspace = rights.workspace
        if workspace is None or not rights.recognised or workspace.tenant is None:
            return None
        if workspace.delegated and not workspace.allows("sources:read"):
            return None
        return workspace.tenant.slug

    def _readable(self, rights: Rights) -> list[IngestedSource]:
        """The sources of which `rights` show all or a part."""
        stores = {place.store.name for each in rights.holdings for place in each.docset.places}
        return [source for source, place in self._served if place.store.name in stores]

    async def _list(self, session: Session, request: ListSources) -> list[SourceStatus]:
        rights = await session.rights()
        readable, tenant = self._readable(rights), self._tenant_of(rights)
        pending = [x for x in self.listed if x.is_pending and (x.is_public or x.tenant == tenant)]
        statuses = [status_of(source, source.path) for source in (*readable, *pending)]
        if self._quick_look and self._sees_served_folder(rights):
            statuses.insert(0, status_of(self._quick_look[1], self._settings.mount))
        return statuses

    async def _provenance(
        self, session: Session, request: GetProvenance
    ) -> list[Provenance | None]:
        rights = await session.rights()
        readable = sorted(self._readable(rights), key=lambda source: not source.is_public)
        mounted = {source.path: (self._catalogue, source) for source in readable}
        if self._quick_look and self._sees_served_folder(rights):
            mounted[self._settings.mount] = self._quick_look

        def look_up(path: str) -> Provenance | None:
            for at, (catalogue, source) in mounted.items():
                if (inner := below(path, at)) is not None:
                    return provenance_of(catalogue, source, inner)
            return None

        reactor = self._sessions.reactor
        return await deferToThreadPool(
            reactor, reactor.getThreadPool(), lambda: list(map(look_up, request.paths))
        )

    def _sees_served_folder(self, rights: Rights) -> bool:
        places = (place for each in rights.holdings for place in each.docset.places)
        return any(place.store.name == "docs" for place in places)

    def _follow(self) -> None:
        stamp = self._catalogue.stamp()
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            self._serve(self._catalogue.read())
        except ConfigError as error:
            log.error("{cause}; keeping the last good list", cause=str(error))

    def _serve(self, sources: list[IngestedSource]) -> None:
        places, warnings = places_to_serve(sources, self._catalogue, self._sessions.access.layout)
        for warning in warnings:
            log.warn("{warning}", warning=warning)
        for source, place in places.items():
            # All copies at once, so that an update needs no new workers.
            is_copy = source.type != LOCAL
            self._sessions.allow_reading(self._catalogue.folder if is_copy else place.store.root)
        self.listed = [source for source in sources if source in places or source.is_pending]
        self._served = tuple(places.items())
        self._index({place.store.root: place.rules for place in places.values()})


def _without(holding: DocsetGrant, paths: set[str]) -> DocsetGrant:
    """`holding`, less its places at or below `paths`."""
    places = holding.docset.places
    kept = tuple(x for x in places if all(below(x.at, path) is None for path in paths))
    return (
        holding if kept == places else evolve(holding, docset=evolve(holding.docset, places=kept))
    )
