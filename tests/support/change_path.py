"""The change path over a folder, with no server around it."""

from openlore.access.control import Access
from openlore.access.principal import Caller
from openlore.base.config.settings import Settings
from openlore.changes.cluster.committer import SharedCommitter
from openlore.changes.cluster.joining import join_cluster
from openlore.changes.commit import Committer
from openlore.changes.paths import PathResolver
from openlore.db.database import Database
from openlore.vfs.writing import Edit


class Bench:
    def __init__(self, home, url=None):
        self.home = home
        self.docs = home / "docs"
        self.docs.mkdir(parents=True, exist_ok=True)
        settings = Settings(docs=self.docs, data_dir=home / "state", readonly=False, database=url)
        self.database = Database.open(settings)
        self.path = Committer(self.database, settings.limits)
        self.node = url and join_cluster(settings, self.database)
        if self.node:
            settings, self.docs = self.node.settings, self.node.settings.docs
            self.path = SharedCommitter(self.node.replica, settings.limits)
        self.access = Access(settings)

    def reach(self, agent="ada"):
        return PathResolver(self.access, Caller(user=agent), self.access.policy.rights_of(None))

    def apply(self, action, name, content=b"", agent="ada"):
        return self.path.apply(self.reach(agent), Edit(action, f"/docs/{name}", content))

    def recover(self):
        self.path.recover({"docs": str(self.docs.resolve())})

    def files(self):
        found = (path for path in self.docs.rglob("*") if path.is_file())
        return {str(path.relative_to(self.docs)): path.read_bytes() for path in found}

    def close(self):
        self.access.audit.close()
        self.database.close()
        if self.node:
            self.node.lock.close()
