"""How a view asks for a change to a docset. The daemon decides, and does it."""

from collections.abc import Callable
from enum import Enum
from typing import Protocol

from attrs import frozen

from openlore.base.config.limits import Limits
from openlore.vfs.streams import Writer

#: As an expected hash: the file must not exist.
ABSENT = "absent"

#: Takes what a user should read although nothing failed, such as "pending approval as …".
Notify = Callable[[str], None]


class Action(Enum):
    WRITE = "write"
    APPEND = "append"
    #: A write computed from the bytes on disk (`sed -i`, patch), which the caller never saw.
    EDIT = "edit"
    #: A write to an inbox.
    PUBLISH = "publish"
    RESTORE = "restore"
    TOUCH = "touch"
    MKDIR = "mkdir"
    REMOVE = "remove"
    REMOVE_TREE = "remove_all"

    @property
    def removes(self) -> bool:
        return self in (Action.REMOVE, Action.REMOVE_TREE)


@frozen
class Edit:
    action: Action
    path: str
    content: bytes = b""
    #: The SHA-256 that the file must have, or `ABSENT`. None: whatever this agent last saw.
    expect: str | None = None


class Conflict(OSError):
    """The file is not the version that the edit expects."""


class ChangeSink(Protocol):
    """Whoever keeps the writable docsets of a view."""

    def apply(self, edit: Edit) -> str | None:
        """Carry out or hold `edit`. Returns a notice for the user; raises `OSError`."""

    def saw(self, path: str, digest: str) -> None:
        """The caller was shown this version of `path`."""


class PendingFile(Writer):
    """Collects a whole file, which appears at once when the writer is closed."""

    def __init__(
        self, commit: Callable[[bytes], None], limits: Limits, existed: bool, notify: Notify
    ) -> None:
        self._commit = commit
        self._limits = limits
        self._existed = existed
        self._notify = notify
        self._content: bytearray | None = bytearray()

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
        else:
            self._commit(bytes(content))

    def abort(self) -> None:
        self._content = None
