"""What commands ask the daemon about history, held changes and jobs."""

from attrs import frozen

from openlore.base.messages import Request, WriteRequest


@frozen
class HistoryEntry:
    """One change to one path, as a caller may see it."""

    path: str
    version: int
    time: str
    action: str
    identity: str | None
    agent: str | None
    size: int
    #: None for a removal or a folder, and if the caller may not write the file.
    hash: str | None
    note: str | None
    #: The id that `lore undo` takes.
    change: str | None
    #: The other end of a move, if the caller can see it.
    moved_from: str | None
    moved_to: str | None


@frozen
class Reverted:
    """What an undo or a restore did: `restore`, `remove` or `mkdir`, with each path."""

    paths: list[tuple[str, str]]
    #: Set if it is held for approval.
    notice: str | None


@frozen
class ListHistory(Request[list[HistoryEntry]]):
    """The newest `most` changes at or below a path."""

    path: str
    most: int


@frozen
class ReadVersion(Request[tuple[int, bytes]]):
    """The number and content of a version, by number or hash; for None, the previous one."""

    path: str
    version: str | None


@frozen
class RestoreFolder(WriteRequest[Reverted]):
    """Bring a folder or a file back to its state at a time, in seconds since the epoch."""

    path: str
    at: float
    dry_run: bool


@frozen
class Undo(WriteRequest[Reverted]):
    """Reverse the changes of one command."""

    change: str
    dry_run: bool


@frozen
class Approve(WriteRequest[str]):
    """Carry out a held change. The reply is the path of its target."""

    request_id: str


@frozen
class Reject(WriteRequest[None]):
    """Turn a held change down."""

    request_id: str


@frozen
class Spawn(WriteRequest[tuple[str, str]]):
    """Start a job whose output goes to `path`. The reply is its id and its target."""

    path: str
    script: str
    append: bool
