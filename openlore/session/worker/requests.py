"""The requests that every worker sends, whichever features are on."""

from attrs import frozen

from openlore.base.messages import Request
from openlore.vfs.source import Kind


@frozen
class ReserveScratch(Request[bool]):
    """Set the size that the session's /tmp may grow to. False if the server has no such room."""

    size: int


@frozen
class BeforeRead(Request[None]):
    """Run the operator's hooks for a read, which may refuse it with `OSError`."""

    #: `stat`, `readdir` or `readfile`.
    kind: str
    path: str


@frozen
class StatSource(Request[tuple[Kind, int, float]]):
    """The kind, size and modification time of `path` in the daemon's source mounted `at`."""

    at: str
    path: str


@frozen
class ListSource(Request[list[tuple[str, Kind]]]):
    """The entries of the directory `path` in the daemon's source mounted `at`."""

    at: str
    path: str


@frozen
class ReadSource(Request[bytes]):
    """The content of the file `path` in the daemon's source mounted `at`."""

    at: str
    path: str
