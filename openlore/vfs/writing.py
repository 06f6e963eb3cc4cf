"""The edits that a view sends to the daemon, which alone may change a docset."""

import errno
import os
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Protocol

from attrs import frozen

from openlore.base.config.limits import Limits
from openlore.base.messages import Request, Send, WriteRequest
from openlore.vfs.errors import failure
from openlore.vfs.reads import FileRead
from openlore.vfs.streams import Writer

#: As an expected hash: the file must not exist.
ABSENT = "absent"

#: Takes what a user should read although nothing failed, such as "pending approval as …".
Notify = Callable[[str], None]


class Action(Enum):
    """What an edit does. The values are what the history shows."""

    WRITE = "write"
    APPEND = "append"
    #: A write computed from the current content (`edit`, `sed -i`), which the caller need not know.
    EDIT = "edit"
    #: A write to an inbox.
    PUBLISH = "publish"
    RESTORE = "restore"
    TOUCH = "touch"
    MKDIR = "mkdir"
    #: Of a file, a link or an empty folder.
    REMOVE = "remove"
    REMOVE_TREE = "remove_all"
    #: As rename(2), from `Edit.source`.
    MOVE = "move"

    @property
    def removes(self) -> bool:
        return self in (Action.REMOVE, Action.REMOVE_TREE)


@frozen
class Edit:
    """One step of a change. Paths are absolute, and as the caller sees them."""

    action: Action
    path: str
    content: bytes = b""
    #: The SHA-256 that the file must have, or `ABSENT`. None stands for the caller's base.
    expect: str | None = None
    #: What a move takes to `path`.
    source: str | None = None
    #: If the file has changed, merge the two changes, and refuse only where they overlap.
    merge: bool = False


class Conflict(OSError):
    """The file is not the version that an edit was based on. Lines after the first are a diff."""


@frozen
class ApplyChange(WriteRequest[str | None]):
    """Carry out or hold the edits, as one change. The reply is a notice for the user, if any."""

    edits: list[Edit]
    #: Equal for all changes of one command, which `lore undo` reverses together.
    command: str = ""
    #: Reads to record first.
    reads: Sequence[FileRead] = ()


@frozen
class CheckChange(Request[None]):
    """Raise what applying the edit would raise now, and change nothing."""

    edit: Edit


class ChangeSink(Protocol):
    """Takes the changes to a view's writable docsets."""

    def apply(self, edits: Sequence[Edit], reads: Sequence[FileRead]) -> str | None:
        """Record `reads`, then carry out or hold `edits`. Returns a notice; raises `OSError`."""


class RemoteChanges:
    """The `ChangeSink` of one command in a worker: it sends requests to the daemon."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._command = os.urandom(8).hex()

    def apply(self, edits: Sequence[Edit], reads: Sequence[FileRead]) -> str | None:
        return self._send(ApplyChange(list(edits), self._command, reads))


class PendingFile(Writer):
    """Collects a file's content, and commits all of it when it is closed."""

    def __init__(
        self, commit: Callable[[bytes], None], limits: Limits, existed: bool, notify: Notify
    ) -> None:
        self._commit = commit
        self._limits = limits
        self._existed = existed
        self._notify = notify
        self._content: bytearray | None = bytearray()
        #: As `Edit.merge`.
        self.merge = False
        #: Whether a command that fed this file failed, as an earlier stage of a pipeline.
        self.input_failed: Callable[[], bool] = lambda: False

    def write(self, data: bytes) -> None:
        if self._content is None:
            return
        if len(self._content) + len(data) > self._limits.file_size:
            self.abort()
            raise self._limits.exceeded("file_size")
        self._content += data

    def close(self, failed: bool = False) -> None:
        content, self._content = self._content, None
        if content is None:
            return
        if failed and not content and self._existed:
            self._notify("left as it was: the command failed without output")
        # `echo "$(jq bad f)" > f` gives a lone newline.
        elif self._existed and bytes(content[:2]) in (b"", b"\n") and self.input_failed():
            reason = "left as it was: an earlier command failed without output"
            raise failure(errno.ECANCELED, reason)
        else:
            self._commit(bytes(content))

    def abort(self) -> None:
        self._content = None
