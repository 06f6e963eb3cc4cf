"""The sources' place in a running server."""

import os
from collections.abc import Callable

from attrs import evolve
from twisted.application.service import Service
from twisted.internet.task import LoopingCall
from twisted.logger import Logger

from openlore.access.accounts.readmes import DEFAULT_SOURCE
from openlore.access.control import Directory
from openlore.access.policy.docsets import (
    AccessLevel,
    Docset,
    DocsetGrant,
    DocsetPath,
    Rights,
    StorageRoot,
)
from openlore.access.principal import Caller
from openlore.base.config.settings import FileRules
from openlore.base.errors import ConfigError
from openlore.session.sessions import Sessions
from openlore.sources.catalogue import Catalogue
from openlore.sources.model import DEFAULT_TENANT, GIT, IngestedSource
from openlore.vfs.source import below

log = Logger()

_LOOK_EVERY = 2


class Sources(Service, Directory):
    """Looks at the list at each use, and between uses so that indexing starts early."""

    def __init__(self, sessions: Sessions, follow: Callable[[dict[str, FileRules]], None]) -> None:
        self._sessions = sessions
        self._settings = sessions.settings
        self._follow_folders = follow
        self._catalogue = Catalogue(self._settings)
        self._stamp = self._catalogue.stamp()
        #: The folder of each.
        self.served: dict[IngestedSource, str] = {}
        self._serve(self._catalogue.read())
        self._looking = LoopingCall(self._follow)
        self._looking.clock = sessions.reactor
        sessions.access.directories.append(self)

    def startService(self) -> None:
        super().startService()
        self._looking.start(_LOOK_EVERY, now=False)

    def stopService(self) -> None:
        super().stopService()
        if self._looking.running:
            self._looking.stop()

    async def amend(self, caller: Caller, rights: Rights) -> Rights:
        self._follow()
        if not self.served:
            return rights
        tenant = self._tenant_of(rights)
        present = [source for source, root in self.served.items() if os.path.isdir(root)]
        own = [source for source in present if source.tenant == tenant]
        # A tenant's own source hides a public one of the same name.
        seen = {each.name: each for each in (*(each for each in present if each.is_public), *own)}
        default = next((source.path for source in own if source.is_default), None)
        return evolve(
            rights,
            holdings=(*rights.holdings, *map(self._holding, seen.values())),
            details={**rights.details, DEFAULT_SOURCE: default},
        )

    def _tenant_of(self, rights: Rights) -> str | None:
        """Whose private sources the holder of `rights` reads."""
        if not self._settings.workspaces.enabled:
            return DEFAULT_TENANT if rights.recognised or not self._settings.auth_file else None
        from openlore.access.accounts.grants import standing_in

        standing = standing_in(rights)
        if standing is None or not rights.recognised:
            return None
        if standing.delegated and not standing.allows("sources:read"):
            return None
        return standing.tenant.slug if standing.tenant else DEFAULT_TENANT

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
        self.served = {}
        for source in sources:
            root = os.path.realpath(self._catalogue.root(source))
            if source.type == GIT:
                # All copies at once, so that an update needs no new workers.
                self._sessions.allow_reading(self._catalogue.folder)
            elif top := self._overlapped(root):
                text = "the source {name} is not served, since it overlaps {top}"
                log.warn(text, name=source.name, top=top)
                continue
            else:
                self._sessions.allow_reading(root)
            self.served[source] = root
        self._follow_folders(dict.fromkeys(self.served.values(), self._settings.files))

    def _overlapped(self, root: str) -> str | None:
        """Rules bind the real file, so a source must be no second way to files that have some."""
        places = self._sessions.access.layout.served if self._settings.auth_file else ()
        ruled = [place.real().host_path for place in places]
        around = (
            top
            for top in (str(self._catalogue.folder.parent), *ruled)
            if below(root, top) is not None
        )
        return next(around, None) or next((top for top in ruled if below(top, root)), None)

    def _holding(self, source: IngestedSource) -> DocsetGrant:
        store = StorageRoot(f"source:{source.id}", self.served[source])
        place = DocsetPath(source.path, store, "", self._settings.files)
        return DocsetGrant(Docset(source.path[1:], (place,), is_boundary=False), AccessLevel.READ)
