"""The simplest source of files: a mapping."""

import time
from collections.abc import Mapping

from openlore.base.text import encode
from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind, Source, Stat, below
from openlore.vfs.streams import BytesReader, Reader


class Files(Source):
    """Content by relative path, such as `{"a/b.md": "text"}`. Changes to it show at once."""

    def __init__(self, contents: Mapping[str, str | bytes]) -> None:
        for path in contents:
            if {"", ".", ".."} & set(path.split("/")):
                raise ValueError(f"expected a relative path such as a/b.md, not {path!r}")
        self._contents = contents
        self._created = time.time()

    def stat(self, path: str) -> Stat:
        if path in self._contents:
            return Stat(Kind.FILE, len(self._bytes(path)), self._created)
        if path and not self.list(path):
            raise not_found()
        return Stat(Kind.DIRECTORY, 4096, self._created)

    def list(self, path: str) -> dict[str, Kind]:
        # A copy, since the owner may change the mapping from another thread.
        inside = filter(None, (below(each, path) for each in tuple(self._contents)))
        parts = (each.partition("/") for each in inside)
        return {name: Kind.DIRECTORY if slash else Kind.FILE for name, slash, _ in parts}

    def open(self, path: str) -> Reader:
        return BytesReader(self._bytes(path))

    def _bytes(self, path: str) -> bytes:
        content = self._contents.get(path)
        if content is None:
            raise not_found()
        return encode(content) if isinstance(content, str) else content
