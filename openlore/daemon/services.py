"""The services behind the protocols. The server and `openlore mcp` both start them."""

from typing import TYPE_CHECKING, Any

from attrs import evolve
from twisted.application.service import MultiService, Service
from twisted.internet.defer import Deferred, maybeDeferred

from openlore.base.config.settings import Settings
from openlore.changes.hooks import Hooks
from openlore.changes.programs import Programs
from openlore.commands.skills.custom import load_skills
from openlore.indexing.service import Indexes
from openlore.session.sessions import Sessions
from openlore.sources.catalogue import Catalogue
from openlore.sources.service import Sources

if TYPE_CHECKING:
    from openlore.changes.cluster.follower import Follower
    from openlore.changes.cluster.joining import ClusterNode
    from openlore.changes.commit import Committer
    from openlore.changes.service import Changes
    from openlore.db.threads import ThreadedDatabase


_READINESS_SECONDS = 1.5


class Services(MultiService):
    """The sessions, with the indexes, database, changes and sources that the settings ask for.

    Without `with_database` none is opened, so there are no tokens, accounts, writes or history.
    """

    def __init__(self, settings: Settings, reactor: Any, with_database: bool = True) -> None:
        super().__init__()
        self._node = _join(settings) if settings.database else None
        #: What the operator should hear at start-up.
        self.warnings = self._node.warnings if self._node else []
        #: None unless the database is PostgreSQL.
        self.follower: Follower | None = None
        settings = self._node.settings if self._node else settings
        knowledge = None
        if settings.knowledge.project:
            from openlore.knowledge.docset import KnowledgeDocset

            knowledge = KnowledgeDocset(settings.knowledge.project, reactor)
            settings = knowledge.added_to(settings)
        self.sessions = Sessions(settings, reactor)
        self._add_skills(settings)
        self.indexes = Indexes(self.sessions)
        self.indexes.setServiceParent(self)
        programs = Programs(reactor)
        self.hooks = Hooks(settings, reactor, programs)
        #: Both are None on a read-only server with no accounts.
        self.database: ThreadedDatabase | None = None
        self.changes: Changes | None = None
        if settings.keeps_state and with_database:
            self._add_state(settings, reactor, programs)
        if settings.plugins.skills.enabled:
            from openlore.daemon.skill_collections import SkillCollections

            SkillCollections(self.sessions, self.changes.writer if self.changes else None)
        # After the accounts, since a caller's tenant decides which sources it reads.
        self.sources = Sources(self.sessions, self._catalogue(settings), self.indexes.follow)
        self.sources.setServiceParent(self)
        if knowledge:
            self.sessions.access.restrictions.append(knowledge.restrict)
            knowledge.observers.append(self.indexes.changed)
            knowledge.setServiceParent(self)
        if self.hooks.has("pre_read"):
            self.sessions.read_guard = self.hooks.before_read
        self.sessions.setServiceParent(self)

    def startService(self) -> None:
        super().startService()
        self.sessions.reactor.callWhenRunning(
            lambda: Deferred.fromCoroutine(self.hooks.fire("on_startup"))
        )

    def stopService(self) -> Deferred[None]:
        Service.stopService(self)
        return Deferred.fromCoroutine(self._stop_in_turn())

    async def why_not_ready(self) -> str | None:
        """Why a load balancer should send no clients here, or None if it may."""
        if not self.running:
            return "the server is shutting down"
        if self.changes and (fault := self.changes.disk_fault()):
            return fault
        return await self.follower.fault(_READINESS_SECONDS) if self.follower else None

    def shared_value(self, name: str, proposed: str) -> str:
        """The value that the database has under `name`, which becomes `proposed` if it has none.

        So a signing key holds on every node and after a restart. It blocks: call it at start-up.
        """
        if self.database is None:
            return proposed
        from openlore.db import values

        database = self.database.database
        with database.transaction(write=True) as connection:
            value = values.get_or_set(connection, name, proposed)
        # No connection may cross the fork that twistd makes.
        database.close()
        return value

    async def _stop_in_turn(self) -> None:
        """Stop the services one by one: draining commands need changes, which need the database."""
        for service in reversed(list(self)):
            await maybeDeferred(service.stopService)
        self.sessions.access.audit.close()

    def _add_state(self, settings: Settings, reactor: Any, programs: Programs) -> None:
        # Imported here: SQLAlchemy alone would add a third to a plain server's start-up.
        from openlore.access.credentials.stored import StoredCredentials
        from openlore.changes.commit import Committer
        from openlore.changes.service import Changes
        from openlore.daemon.workspaces import Workspaces
        from openlore.db.database import Database
        from openlore.db.threads import ThreadedDatabase

        database = self._node.replica.database if self._node else Database.open(settings)
        self.database = ThreadedDatabase(database, reactor)
        self.database.setServiceParent(self)
        if database.is_shared:
            from openlore.access.shared_audit import AuditCopier

            audit = self.sessions.access.audit
            AuditCopier(settings, audit, database, reactor).setServiceParent(self)
        StoredCredentials(self.sessions.access, self.database, reactor).setServiceParent(self)
        if settings.workspaces.enabled:
            Workspaces(self.sessions, self.database).setServiceParent(self)
        path = self._follow(self._node) if self._node else Committer(database, settings.limits)
        self.changes = Changes(self.sessions, self.database, path, self.hooks, programs)
        self.changes.on_purge = self.indexes.discard
        self.changes.setServiceParent(self)
        self.changes.writer.observers.append(self.indexes.changed)

    def _follow(self, node: "ClusterNode") -> "Committer":
        from openlore.changes.cluster.committer import SharedCommitter
        from openlore.changes.cluster.follower import Follower

        self.follower = Follower(node, self.sessions.reactor)
        self.follower.observers.append(self.indexes.changed)
        self.follower.setServiceParent(self)
        self.sessions.access.waits.append(self.follower.wait)
        return SharedCommitter(node.replica, node.settings.limits)

    def _catalogue(self, settings: Settings) -> Catalogue:
        if not (self.database and self.database.database.is_shared):
            return Catalogue(settings)
        from openlore.sources.shared import SharedCatalogue

        return SharedCatalogue(settings, self.database.database)

    def _add_skills(self, settings: Settings) -> None:
        skills = load_skills(settings.skills_dir)
        facts = self.sessions.facts
        self.sessions.facts = evolve(facts, extra={**facts.extra, "skills": skills})
        self.sessions.add_commands("openlore.commands.skills.custom:skill_commands", skills)


def _join(settings: Settings) -> "ClusterNode":
    from openlore.changes.cluster.joining import join_cluster
    from openlore.db.database import Database

    return join_cluster(settings, Database.open(settings))
