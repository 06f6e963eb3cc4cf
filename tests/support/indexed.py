"""An index without a daemon: the real builder and watcher, with builds made on demand."""

from twisted.internet.testing import MemoryReactor

from openlore.indexing import builder
from openlore.indexing.service import KINDS
from openlore.search.reports import REPORT_VERB
from openlore.shell.call import Host
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.watching import Watcher


class IndexedHost(Host):
    def __init__(self, folder, cache, watch=True, kind=KINDS[0]):
        super().__init__()
        self.kind = kind
        self.source = FolderSource(str(folder), UNFILTERED)
        self.cache = cache
        self.changes = set()
        self.watcher = Watcher(MemoryReactor(), self.source, self.changes.add) if watch else None
        self.rebuild()

    def rebuild(self):
        if self.watcher:
            self.watcher.drain()
            self.watcher.cover()
        self.changes.clear()
        self.directory = builder.obtain(self.kind, self.source, self.cache)

    def ask(self, verb, payload=None, body=b""):
        assert verb == REPORT_VERB
        if self.watcher:
            self.watcher.drain()
        return [str(self.directory), list(self.changes), self.watcher is not None], b""

    def close(self):
        if self.watcher:
            self.watcher.close()
