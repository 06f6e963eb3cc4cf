"""Skills collections: folders in which every SKILL.md must be a valid agent skill."""

import os
from collections.abc import Iterator

from attrs import evolve

from openlore.base.config.file_rules import FileRules
from openlore.documents.conventions.skills import SKILL_FILE
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import join

#: The hidden file that makes its folder a collection, down to any nested docset.
MARKER = ".lore/xattrs/self"
#: CBOR for {"agent-skills": true}.
MARKER_CONTENT = b"\xa1\x6cagent-skills\xf5"

_LARGEST_MARKER = 64 * 1024


def with_markers(rules: FileRules) -> FileRules:
    """`rules` that also admit the markers, for what copies a folder and does not show it."""
    return evolve(rules, include=(*rules.include, f"**/{MARKER}"))


def is_collection(source: FolderSource, folder: str) -> bool:
    """Whether `folder` itself is marked."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        with open(os.open(source.host_path(join(folder, MARKER)), flags), "rb") as file:
            # The file maps attribute names to values, and CBOR keeps a name as plain UTF-8.
            return b"skill" in (file.read(_LARGEST_MARKER) or b"")
    except OSError:
        return False


def collection_of(source: FolderSource, folder: str) -> str | None:
    """The nearest collection at or above `folder` in the same docset."""
    return next((each for each in _upward(folder) if is_collection(source, each)), None)


def skill_folders(source: FolderSource, folder: str) -> list[str]:
    """The folders with a SKILL.md at or above `folder`, if they are in a collection."""
    return [
        each
        for each in _upward(folder)
        if os.path.isfile(source.host_path(join(each, SKILL_FILE)))
        and collection_of(source, each) is not None
    ]


def is_part_of_skill(source: FolderSource, path: str) -> bool:
    """Whether the file at `path`, which need not exist, belongs to a skill in a collection."""
    folder, _, name = path.rpartition("/")
    if name == SKILL_FILE:
        return collection_of(source, folder) is not None
    return bool(skill_folders(source, folder))


def _upward(folder: str) -> Iterator[str]:
    yield folder
    while folder:
        yield (folder := folder.rpartition("/")[0])
