"""The committer over a folder, with no server around it."""

from hashlib import sha256

from openlore.access.control import Access
from openlore.access.principal import Caller
from openlore.base.config.settings import Settings
from openlore.changes.bases import rows_of_reads
from openlore.changes.cluster.committer import SharedCommitter
from openlore.changes.cluster.joining import join_cluster
from openlore.changes.commit import Committer, new_change_id
from openlore.changes.paths import PathResolver
from openlore.changes.recovery import recover
from openlore.db import pruning
from openlore.db.database import Database
from openlore.vfs.reads import FileRead
from openlore.vfs.writing import Edit


class Bench:
    """An `agent` is a user name, or a `Caller`. Names are relative to /docs."""

    def __init__(self, home, url=None, **settings):
        self.home = home
        self.docs = home / "docs"
        self.docs.mkdir(parents=True, exist_ok=True)
        settings = Settings(
            docs=self.docs, data_dir=home / "state", readonly=False, database=url, **settings
        )
        self.database = Database.open(settings)
        self.committer = Committer(self.database, settings.limits)
        self.node = url and join_cluster(settings, self.database)
        if self.node:
            settings, self.docs = self.node.settings, self.node.settings.docs
            self.committer = SharedCommitter(self.node.replica, settings.limits)
        self.settings = settings
        self.access = Access(settings)

    def resolver(self, agent="ada"):
        return PathResolver(self.access, _caller(agent), self.access.policy.rights_of(None))

    def work(self, *edits, agent="ada", change=None):
        return self.committer.change(self.resolver(agent), edits, change or new_change_id(), "")

    def commit(self, *edits, **options):
        (result,) = self.committer.commit([self.work(*edits, **options)])
        if isinstance(result, Exception):
            raise result
        return result

    def apply(self, action, name, content=b"", agent="ada", **options):
        return self.commit(Edit(action, f"/docs/{name}", content, **options), agent=agent)

    def read(self, name, agent="ada", whole=True):
        path = self.docs.resolve() / name
        content = path.read_bytes()
        reads = [FileRead(str(path), sha256(content).hexdigest(), whole)]
        self.committer.commit([], rows_of_reads(self.access.layout, [(_caller(agent), reads)]))
        return content

    def prune(self, retention, now=None):
        for deletion in pruning.prune(self.database, retention, now):
            with self.database.transaction(write=True) as connection:
                deletion(connection)

    def recover(self):
        recover(self.database, {"docs": str(self.docs.resolve())})

    def files(self):
        found = (path for path in self.docs.rglob("*") if path.is_file())
        return {str(path.relative_to(self.docs)): path.read_bytes() for path in found}

    def close(self):
        self.access.audit.close()
        self.database.close()
        self.committer.folder_locks.release()
        if self.node:
            self.node.lock.close()


def _caller(agent):
    return Caller(user=agent) if isinstance(agent, str) else agent
