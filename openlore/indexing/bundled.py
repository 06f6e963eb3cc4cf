"""The indexes that came inside an executable. Its documents never change, so nothing is watched."""

import json
from pathlib import Path

import attrs

from openlore.base.config import bundled
from openlore.indexing.folder import identity_of
from openlore.search.reports import IndexStatus, rules_as_json
from openlore.vfs.spec import FolderMount

#: Beside the indexes of a tree: the filters that they were built under.
RULES_FILE = "rules.json"


@attrs.frozen
class BundledFolder:
    """Stands in for an `IndexedFolder`."""

    mount: FolderMount
    identity: tuple[int, int] | None
    indexes: Path
    is_ready = True

    @classmethod
    def find(cls, mount: FolderMount) -> "BundledFolder | None":
        """None for any other folder, and under other filters than it was bundled with."""
        payload, root = bundled.payload_folder(), Path(mount.root)
        if payload is None or root.parent != payload / bundled.TREES or mount.excluded:
            return None
        indexes = payload / bundled.INDEXES / root.name
        if json.loads((indexes / RULES_FILE).read_bytes()) != rules_as_json(mount.rules):
            return None
        return cls(mount, identity_of(mount.root), indexes)

    def report(self, kind: str) -> IndexStatus | None:
        directory = self.indexes / kind
        return IndexStatus(str(directory), [], watched=True) if directory.is_dir() else None

    def changed(self, host_path: str) -> None:
        pass

    def stop(self) -> None:
        pass
