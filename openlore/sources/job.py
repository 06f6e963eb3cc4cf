"""What the fetchers of all kinds of source are given, and what they give back."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import define, field, frozen

from openlore.base.config.limits import Limits
from openlore.base.errors import Refusal
from openlore.base.git import Progress


@frozen
class Feedback:
    """How a fetch reaches the person who started it. By default it is silent."""

    progress: Progress = lambda stage, done, total: None
    warn: Callable[[str], None] = lambda message: None
    #: Whether git may ask for a password on the terminal.
    may_prompt: bool = False


class FetchLimitExceeded(Refusal):
    """A limit on the whole fetch was reached, so no other page or file is worth trying."""


@define
class FetchJob:
    """One fetch: where it writes, and how much time and how many bytes it has left."""

    #: An empty folder. The new copy goes in `files`, below it.
    scratch: Path
    limits: Limits
    feedback: Feedback = Feedback()
    #: Whether there is a copy of this revision already.
    has_copy: Callable[[str], bool] = lambda revision: False
    _started: float = field(factory=time.monotonic, init=False)
    _bytes: int = field(default=0, init=False)

    @property
    def files(self) -> Path:
        return self.scratch / "files"

    def seconds_left(self) -> float:
        """Raises `FetchLimitExceeded` if there are none."""
        left = self.limits.source_time - (time.monotonic() - self._started)
        if left <= 0:
            raise FetchLimitExceeded(self.limits.message("source_time"))
        return left

    def count_bytes(self, size: int) -> None:
        """Charge bytes that were downloaded or unpacked. Raises `FetchLimitExceeded`."""
        self._bytes += size
        if self._bytes > self.limits.source_size:
            raise FetchLimitExceeded(self.limits.message("source_size"))
        self.seconds_left()

    def write(self, path: str, content: bytes) -> None:
        """Add a file to the copy, at a relative path that the caller has checked."""
        (self.files / path).parent.mkdir(parents=True, exist_ok=True)
        (self.files / path).write_bytes(content)


@frozen
class Fetched:
    """The result of a fetch. The files of a new revision are in the job's folder."""

    revision: str
    is_pinned: bool = False
    #: The original's URL for each path of the copy. The key "" stands for all other paths.
    urls: Mapping[str, str] = field(factory=dict)
    #: The release of a package, which the operator may have left open.
    version: str | None = None
