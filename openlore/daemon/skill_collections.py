"""The daemon's side of the `skills` command: marking collections, and fetching skills."""

import os
import posixpath

from attrs import evolve
from twisted.internet.defer import DeferredSemaphore
from twisted.internet.threads import deferToThreadPool

from openlore.access.policy.docsets import AccessLevel, DocsetGrant, Rights
from openlore.base.errors import Forbidden
from openlore.changes.writer import ChangeService
from openlore.commands.lore._docsets import SKILLS_ENABLED
from openlore.commands.skills._requests import Download, FetchSkills, MarkCollection
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.sources.skills import fetch_skills
from openlore.vfs.collections import MARKER, MARKER_CONTENT, with_markers
from openlore.vfs.writing import ABSENT, Action, Edit

# Each takes a thread of the reactor's pool.
_FETCHES_AT_ONCE = 2


class SkillCollections:
    """Plugs itself into `sessions`. Without `changes`, collections can only be read."""

    def __init__(self, sessions: Sessions, changes: ChangeService | None) -> None:
        self._sessions = sessions
        self._turns = DeferredSemaphore(_FETCHES_AT_ONCE)
        #: The latest download: what was asked for, when, and the result.
        self._latest: tuple[tuple[str, str, str], float, Download] | None = None
        facts = sessions.facts
        sessions.facts = evolve(facts, extra={**facts.extra, SKILLS_ENABLED: True})
        if changes:
            self._changes = changes
            sessions.add_handler(MarkCollection, self._mark)
            sessions.add_handler(FetchSkills, self._fetch)

    async def _mark(self, session: Session, request: MarkCollection) -> str | None:
        """The marker is written like any file, so that it is journalled and reaches other nodes."""
        resolver = await self._changes.resolver(session.caller)
        target = resolver.locate(request.folder)
        _require_rw(target.holding)
        path = posixpath.join(target.path, MARKER)
        rights = _showing_markers(resolver.rights, target.holding.docset.name)
        holder = MARKER.partition("/")[0]
        if request.enabled:
            edit = Edit(Action.WRITE, path, MARKER_CONTENT, ABSENT)
        elif _holds_only_marker(posixpath.join(target.host_path, holder)):
            # A hidden folder that stayed behind would keep `rm -r` from removing this one.
            edit = Edit(Action.REMOVE_TREE, posixpath.join(target.path, holder))
        else:
            edit = Edit(Action.REMOVE, path)
        return (await self._changes.apply(session.caller, edit, rights=rights)).notice

    async def _fetch(self, session: Session, request: FetchSkills) -> Download:
        resolver = await self._changes.resolver(session.caller)
        _require_rw(resolver.locate(request.folder).holding)
        settings, reactor = self._sessions.settings, self._sessions.reactor
        wanted = request.repo, request.ref, request.path
        if request.may_reuse and self._latest:
            asked, when, download = self._latest
            age = reactor.seconds() - when
            if asked == wanted and age < settings.plugins.skills.remote_check_ttl:
                return download
        async with self._turns:
            pool = reactor.getThreadPool()
            download = await deferToThreadPool(reactor, pool, fetch_skills, settings, *wanted)
        self._latest = wanted, reactor.seconds(), download
        return download


def _require_rw(holding: DocsetGrant) -> None:
    if not (holding.writes and holding.grant is AccessLevel.WRITE):
        raise Forbidden("this needs the grant rw on a docset that can be written")


def _holds_only_marker(host_path: str) -> bool:
    return all(len(folders + files) == 1 for _, folders, files in os.walk(host_path))


def _showing_markers(rights: Rights, docset: str) -> Rights:
    """`rights`, in which the filters of `docset` admit the markers of collections."""

    def widened(holding: DocsetGrant) -> DocsetGrant:
        places = (evolve(each, rules=with_markers(each.rules)) for each in holding.docset.places)
        return evolve(holding, docset=evolve(holding.docset, places=tuple(places)))

    holdings = (widened(each) if each.docset.name == docset else each for each in rights.holdings)
    return evolve(rights, holdings=tuple(holdings))
