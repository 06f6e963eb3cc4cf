"""The source behind an alias: a further path to a docset."""

import time

from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind, Source, Stat
from openlore.vfs.streams import Reader

_STARTED = time.time()


class AliasSource(Source):
    """Nothing but a link. The tree follows it to `Mount.alias_of`."""

    def stat(self, path: str) -> Stat:
        if path:
            raise not_found()
        return Stat(Kind.LINK, mtime=_STARTED)

    def list(self, path: str) -> dict[str, Kind]:
        raise not_found()

    def open(self, path: str) -> Reader:
        raise not_found()
