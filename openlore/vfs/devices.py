"""The virtual /dev. Its descriptors belong to a command, so `Streams` opens those."""

import errno
import re

from openlore.vfs.errors import failure, not_found
from openlore.vfs.source import Kind, Source, Stat
from openlore.vfs.streams import EmptyReader, Reader

_STANDARD = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_NUMBERED = re.compile(r"/dev/fd/([0-9]{1,4})")


def descriptor_named(path: str) -> int | None:
    """The descriptor that `/dev/stdin`, `/dev/fd/63` and the like stand for."""
    if not path.startswith("/dev/"):
        return None
    numbered = _NUMBERED.fullmatch(path)
    return int(numbered[1]) if numbered else _STANDARD.get(path)


class DeviceSource(Source):
    def stat(self, path: str) -> Stat:
        if path in ("", "fd"):
            return Stat(Kind.DIRECTORY)
        if path == "null":
            return Stat(Kind.DEVICE)
        if descriptor_named(f"/dev/{path}") is None:
            raise not_found()
        return Stat(Kind.PIPE)

    def list(self, path: str) -> dict[str, Kind]:
        names = () if path else ("fd", "null", "stderr", "stdin", "stdout")
        return {name: self.stat(name).kind for name in names}

    def open(self, path: str) -> Reader:
        if path != "null":
            raise failure(errno.ENXIO)
        return EmptyReader()
