"""An index without a daemon: the real builder and watcher, with builds made on demand."""

import json
import math

from twisted.internet.testing import MemoryReactor

from openlore.commands.reading.search import search
from openlore.indexing import builder
from openlore.search.kinds import EXACT
from openlore.search.requests import EmbedQuery, GetIndexStatus, IndexStatus, QueryEmbedding
from openlore.shell.call import Host
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.watching import Watcher
from support.commands import run_command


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
            if not self.embedder.understands(request.text):
                return None
            vector = self.embedder.embed(request.text, is_query=True)
            return QueryEmbedding(vector.tobytes(), self.embedder.known_words(request.text))
        if not isinstance(request, GetIndexStatus) or request.kind != self.kind.name:
            return super().request(request)
        if self.watcher:
            self.watcher.drain()
        vectors = self.vectors and str(self.vectors)
        return IndexStatus(str(self.directory), list(self.changes), bool(self.watcher), vectors)

    def close(self):
        if self.watcher:
            self.watcher.close()


def search_hits(view, *arguments, host=None):
    """The objects that `search --json` prints."""
    outcome = run_command(search, "--json", *arguments, view=view, host=host)
    assert outcome.stderr == b"" or b"was searched for" in outcome.stderr
    assert outcome.status == (0 if outcome.stdout else 1)
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def search_paths(view, *arguments, host=None):
    hits = search_hits(view, *arguments, host=host)
    return [hit["path"].removeprefix("/docs/") for hit in hits]


def stored_bytes(folder):
    """The content of all files below `folder`."""
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
