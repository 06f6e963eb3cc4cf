"""The indexes inside an executable. Its documents never change, so nothing is watched."""

from pathlib import Path

import attrs

from openlore.base.config import bundled
from openlore.base.config.file_rules import FileRules
from openlore.indexing.folder import identity_of
from openlore.search.kinds import KINDS, RANKED
from openlore.search.requests import IndexStatus, rules_digest
from openlore.search.updating import BuildJob, Update
from openlore.vfs.folder import FolderSource
from openlore.vfs.spec import FolderMount

#: In the payload: the folder of the embedding model, if it was bundled.
MODEL = "model"
# Beside the indexes of a tree: the digest of the filters that they were built under.
_RULES_FILE = "rules"
_VECTORS = "embeddings"


def build_bundled(root: Path, rules: FileRules, indexes: Path, model: Path | None = None) -> None:
    """Fill the new folder `indexes` for the tree `root`, with embeddings if given a model's folder.

    Raises `OSError` and `ModelUnavailable`.
    """
    for kind in KINDS:
        (indexes / kind.name).mkdir(parents=True)
        Update(BuildJob(kind, FolderSource(str(root), rules))).write(indexes / kind.name)
    (indexes / _RULES_FILE).write_text(_digest(rules))
    if model:
        from openlore.base.embedding.embedder import Embedder
        from openlore.indexing import cache
        from openlore.indexing.passage_embedder import embed_builds

        embedder = Embedder(model)
        pattern = f"*/{cache.VECTORS_PREFIX}{embedder.id}/*.segment"
        cached = list(cache.usual_folder().glob(pattern))
        target = {indexes / RANKED.name: indexes / _VECTORS}
        embed_builds(target, lambda: cached, model, embedder.size)


def _digest(rules: FileRules) -> str:
    """Which files may be written has no bearing on an index."""
    return rules_digest(attrs.evolve(rules, protected=()))


@attrs.frozen
class BundledFolder:
    """Stands in for an `IndexedFolder`."""

    mount: FolderMount
    identity: tuple[int, int] | None
    indexes: Path

    @classmethod
    def find(cls, mount: FolderMount) -> "BundledFolder | None":
        """None for any other folder, and under other filters than it was bundled with."""
        payload, root = bundled.payload_folder(), Path(mount.root)
        if payload is None or root.parent != payload / bundled.TREES or mount.excluded:
            return None
        indexes = payload / bundled.INDEXES / root.name
        if (indexes / _RULES_FILE).read_text() != _digest(mount.rules):
            return None
        return cls(mount, identity_of(mount.root), indexes)

    def status(self, kind: str, vectors_name: str | None) -> IndexStatus | None:
        vectors = str(self.indexes / _VECTORS) if vectors_name else None
        return IndexStatus(str(self.indexes / kind), [], True, vectors)

    def changed(self, host_path: str) -> None:
        pass

    def stop(self) -> None:
        pass
