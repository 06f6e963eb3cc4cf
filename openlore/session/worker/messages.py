"""The headers of the frames that begin and end a job, and of those that carry requests.

Those of every job are structs, which are made and converted faster than attrs classes.
"""

from typing import Any

from attrs import frozen
from msgspec import Struct

#: A key of `Host.tally`, and its count.
UsageCount = tuple[str, str, str, int]


class Script(Struct, frozen=True, array_like=True):
    """How to run a command line. The frame's body is its text and the saved shell."""

    stdin: bool
    terminal: bool
    variables: dict[str, str]
    #: The output budget in bytes; 0 is none.
    budget: int
    #: Whether the shell's state and /tmp are returned for the session's next line.
    keeps_state: bool


class Environment(Struct, frozen=True, array_like=True):
    """What a job may see. Large values are named by the digests of `WorkerJob.cached`."""

    server: str
    folders: str
    sources: list[str]
    context: dict[str, str]
    identity: str | None
    protocol: str
    enabled_commands: frozenset[str]
    cwd: str
    variables: dict[str, str]
    started: float
    announces_reads: bool


class WorkerJob(Struct, frozen=True, array_like=True):
    """A script, or else a function whose packed arguments are the frame's body."""

    environment: Environment
    script: Script | None
    function: str | None
    #: The name of the limit on its output.
    output_limit: str
    #: Where the script or the arguments end in the frame's body.
    text_size: int
    #: Values for the worker to keep, by digest, and the digests that it can now drop.
    cached: dict[str, bytes]
    dropped: list[str]
    #: The name, fields and reply of each request that the job will probably make first.
    preloaded: list[tuple[str, Any, Any]]


@frozen
class Failure:
    """An exception on its way to the other process."""

    reason: str
    #: Set for an `OSError`; otherwise it is a `Refusal`.
    errno: int | None = None
    conflict: bool = False


class JobResult(Struct, frozen=True, array_like=True):
    """The frame's body is a function's packed result, or the saved shell."""

    status: int = 0
    #: The name of the limit that ended the job.
    limit: str | None = None
    #: Why a function failed.
    failure: Failure | None = None
    #: The worker is in an unknown state, and must take no further job.
    broken: bool = False
    truncated: bool = False
    incomplete: bool = False
    exited: bool = False
    #: The shell's directory, if its state was saved.
    saved_cwd: str | None = None
    usage: list[UsageCount] = []
    #: The files whose content was shown.
    read: list[str] = []
    #: See `Host.searches` and `Host.missing`.
    searches: list[tuple[str, bool]] = []
    missing: list[str] = []
    #: The worker's total so far, in seconds.
    processor_time: float = 0.0
