"""The table of contents of a payload, and making the unpacked files agree with it."""

import json
import os
from contextlib import suppress
from pathlib import Path

import attrs

from openlore.base.config import bundled


@attrs.frozen
class Tree:
    """One served folder. Paths are relative to it, and times are in nanoseconds."""

    #: Where clients see it.
    at: str
    files: dict[str, int] = attrs.Factory(dict)
    directories: dict[str, int] = attrs.Factory(dict)
    #: Each leads to the number of a tree, and a path in it.
    links: dict[str, tuple[int, str]] = attrs.Factory(dict)


@attrs.frozen
class Contents:
    """What PyInstaller does not keep of the served folders, and the documents' version."""

    trees: list[Tree]
    #: What the publisher calls this edition of the documents.
    version: str | None = None

    @classmethod
    def read(cls, payload: Path) -> "Contents":
        values = json.loads((payload / bundled.CONTENTS).read_bytes())
        return cls([Tree(**tree) for tree in values["trees"]], values["version"])

    def write(self, payload: Path) -> None:
        (payload / bundled.CONTENTS).write_text(json.dumps(attrs.asdict(self)))

    def complete(self, roots: list[Path]) -> None:
        """Add the empty folders, the links and the times to the files under each tree's root."""
        for tree, root in zip(self.trees, roots, strict=True):
            for path in tree.directories:
                os.makedirs(root / path, exist_ok=True)
            for path, (number, target) in tree.links.items():
                text = os.path.relpath(roots[number] / target, (root / path).parent)
                with suppress(FileExistsError):
                    os.symlink(text, root / path)
            for path, time in (tree.files | tree.directories).items():
                os.utime(f"{root}/{path}", ns=(time, time))

    def roots_in(self, payload: Path) -> list[Path]:
        return [payload / bundled.TREES / str(number) for number in range(len(self.trees))]


def docs_version() -> str | None:
    """The version of the documents in this executable, or None if they have none."""
    payload = bundled.payload_folder()
    return Contents.read(payload).version if payload else None
