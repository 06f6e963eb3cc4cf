"""An index without a daemon: the real builder and watcher, with builds made on demand."""

import math

from twisted.internet.testing import MemoryReactor

from openlore.indexing import builder
from openlore.search.kinds import EXACT
from openlore.search.requests import EmbedQuery, GetIndexStatus, IndexStatus, QueryEmbedding
from openlore.shell.call import Host
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.watching import Watcher


class IndexedHost(Host):
    """With `model`, a model's folder, the builds are embedded too."""

    def __init__(self, folder, cache, watch=True, kind=EXACT, rules=UNFILTERED, model=None):
        super().__init__()
        self.kind = kind
        self.source = FolderSource(str(folder), rules)
        self.cache = cache
        self.directory = self.vectors = self.embedder = None
        self.model = model
        self.changes = set()
        self.watcher = Watcher(MemoryReactor(), self.source, self.changes.add) if watch else None
        self.rebuild()

    def rebuild(self, seconds=math.inf):
        changed = None
        if self.watcher:
            self.watcher.drain()
            changed = sorted(self.changes) if self.directory else None
            self.watcher.cover(changed)
        self.changes.clear()
        self.directory, _ = builder.obtain(
            self.kind, self.source, self.cache, str(self.directory), changed, seconds
        )
        if self.model:
            self.embed()

    def embed(self):
        from openlore.base.embedding.embedder import Embedder
        from openlore.indexing.passage_embedder import embed_builds

        self.embedder = self.embedder or Embedder(self.model)
        self.vectors = self.directory.with_name(f"vectors-{self.embedder.id}")
        embed_builds(
            {self.directory: self.vectors},
            lambda: list(self.cache.glob(f"*/{self.vectors.name}/*.segment")),
            self.model,
            self.embedder.size,
        )

    def request(self, request):
        if isinstance(request, EmbedQuery) and self.embedder:
            vector = self.embedder.embed(request.text, is_query=True)
            known = filter(self.embedder.knows, request.text.lower().split())
            return QueryEmbedding(vector.tobytes(), list(known))
        if not isinstance(request, GetIndexStatus) or request.kind != self.kind.name:
            return super().request(request)
        if self.watcher:
            self.watcher.drain()
        vectors = self.vectors and str(self.vectors)
        return IndexStatus(str(self.directory), list(self.changes), bool(self.watcher), vectors)

    def close(self):
        if self.watcher:
            self.watcher.close()
