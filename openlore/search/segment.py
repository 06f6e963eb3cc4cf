"""A segment: one read-only file of an index, which describes some of a folder's entries.

    body | sections | header (JSON) | length of the header | MAGIC

Entries are in the order of a walk, so all that lies below a directory is one range of them. The
body and the further sections belong to the kind of index. Workers map the file and share its pages.
"""

from __future__ import annotations

import array
import json
import mmap
import os
import struct
from bisect import bisect_left
from functools import cached_property
from typing import IO, Any

from openlore.base.text import decode, encode

MAGIC = b"OpenLore segment"
_TRAILER = struct.Struct(f"<Q{len(MAGIC)}s")

#: What an entry is. `TEXT` is a file whose content is in the segment, and `UNREADABLE` is a file
#: or directory that the builder was not allowed to read.
DIRECTORY, TEXT, OTHER_FILE, LINK, UNREADABLE = b"dtflu"


def walk_key(path: str) -> bytes:
    """Sorts paths as a walk meets them: names in byte order, and a directory before its content."""
    return encode(path).replace(b"/", b"\0")


class Segment:
    """An open segment. Paths are relative to the folder, whose own path is empty.

    Raises `OSError`, or `ValueError` if the file is damaged.
    """

    def __init__(self, file_name: str) -> None:
        self.name = os.path.basename(file_name)
        with open(file_name, "rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        length, magic = _TRAILER.unpack(self.data[-_TRAILER.size :].rjust(_TRAILER.size))
        if magic != MAGIC:
            raise ValueError("not a segment")
        self.header: dict[str, Any] = json.loads(
            self.data[-_TRAILER.size - length : -_TRAILER.size]
        )
        self.kinds = bytes(self.section("kinds"))
        #: For each entry, the first one after it that is not below it.
        self.ends = self.section("ends").cast("I")
        self.sizes = self.section("sizes").cast("Q")
        self.stamps = self.section("stamps").cast("q")
        self.paths = decode(bytes(self.section("paths"))).split("\0")
        self._named: dict[str, list[int]] = {}

    def section(self, name: str) -> memoryview:
        """The bytes of a section, not copied."""
        return memoryview(self.data)[slice(*self.header["sections"][name])]

    @cached_property
    def names(self) -> list[str]:
        """The last part of each path."""
        return [path.rpartition("/")[2] for path in self.paths]

    @cached_property
    def keys(self) -> list[bytes]:
        """The `walk_key` of each path."""
        return list(map(walk_key, self.paths))

    def subtree(self, path: str) -> tuple[int, int]:
        """The range of the entries at and below `path`."""
        if not path:
            return 0, len(self.paths)
        key = walk_key(path)
        start = bisect_left(self.keys, key)
        if self.keys[start : start + 1] == [key]:
            return start, self.ends[start]
        return start, bisect_left(self.keys, key + b"\1", start)

    def entries_of_kind(self, kind: int) -> list[int]:
        found, entry = [], -1
        while (entry := self.kinds.find(kind, entry + 1)) >= 0:
            found.append(entry)
        return found

    def entries_named(self, name: str) -> list[int]:
        if name not in self._named:
            self._named[name] = [entry for entry, each in enumerate(self.names) if each == name]
        return self._named[name]


class SegmentWriter:
    """Writes a segment to `file`: first the body, then any sections, then `finish`."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.paths: list[str] = []
        self._kinds = bytearray()
        self._sizes = array.array("Q")
        self._stamps = array.array("q")
        self._sections: dict[str, tuple[int, int]] = {}

    def add_entry(self, path: str, kind: int, size: int, stamp: int) -> None:
        """Entries must be added in the order of `walk_key`."""
        self.paths.append(path)
        self._kinds.append(kind)
        self._sizes.append(size)
        self._stamps.append(stamp)

    def add_section(self, name: str, content: bytes) -> None:
        self.file.write(bytes(-self.file.tell() % 8))
        self._sections[name] = (self.file.tell(), self.file.tell() + len(content))
        self.file.write(content)

    def finish(self, **header: object) -> None:
        self.add_section("kinds", bytes(self._kinds))
        self.add_section("ends", array.array("I", _subtree_ends(self.paths)).tobytes())
        self.add_section("sizes", self._sizes.tobytes())
        self.add_section("stamps", self._stamps.tobytes())
        self.add_section("paths", encode("\0".join(self.paths)))
        text = json.dumps({**header, "sections": self._sections}).encode()
        self.file.write(text + _TRAILER.pack(len(text), MAGIC))


def _subtree_ends(paths: list[str]) -> list[int]:
    ends = [len(paths)] * len(paths)
    unfinished: list[tuple[int, str]] = []
    for entry, path in enumerate(paths):
        while unfinished and not path.startswith(unfinished[-1][1]):
            ends[unfinished.pop()[0]] = entry
        unfinished.append((entry, path and path + "/"))
    return ends
