"""The interfaces between the interpreter, the commands and the process that hosts them.

`openlore.shell.interpret.Shell` is built and used like this:

    shell = Shell(view, commands, host, cwd="/docs", variables={"HOME": "/docs"},
                  interactive=False, state=None)
    status = shell.run(script, streams)
    status = shell.finish(streams, status)   # the EXIT trap; closes what `exec` opened

`variables` are exported. `run` prints syntax errors and returns 2, and lets `LimitExceeded`
and `Interrupted` through after aborting open writers. An interactive shell instead raises
`IncompleteInput`, having run nothing, when more lines could complete the script. `cwd` is the
current directory, and `exited` tells whether `exit` ran. `save()` gives all that the next line
needs (variables, functions, options, aliases, `$?`) as plain JSON values, to be passed as
`state`, perhaps in another process.
"""

import errno
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from attrs import field, frozen

from openlore.base.config.limits import Limits
from openlore.base.errors import Refusal
from openlore.base.messages import Reply, Request
from openlore.vfs.errors import failure
from openlore.vfs.streams import Reader, Writer
from openlore.vfs.view import View

#: Seconds in which a command may finish when its time ran out during a change.
TIME_TO_FINISH = 0.4
#: In place of 124, which tells a caller that nothing was written and a retry is safe.
STOPPED_AFTER_WRITE = 143


def writes_notice(writes: int) -> str:
    """What to tell a caller whose command was stopped after it had made changes."""
    made = "1 change, which stays" if writes == 1 else f"{writes} changes, which stay"
    return f"stopped after {made}; see `lore history` before you retry"


class Interrupted(BaseException):
    """Ctrl-C, or the client has gone. Raised from a signal handler, so at any point."""


class IncompleteInput(Exception):
    """The prompt should ask for another line."""


@frozen
class Streams:
    """The open descriptors of a command, by number."""

    descriptors: Mapping[int, Reader | Writer]

    @classmethod
    def standard(cls, stdin: Reader, stdout: Writer, stderr: Writer) -> "Streams":
        return cls({0: stdin, 1: stdout, 2: stderr})

    def reader(self, number: int) -> Reader:
        """The descriptor's stream. If it is closed or not for reading, using it raises EBADF."""
        found = self.descriptors.get(number)
        return found if isinstance(found, Reader) else _ClosedReader()

    def writer(self, number: int) -> Writer:
        found = self.descriptors.get(number)
        return found if isinstance(found, Writer) else _ClosedWriter()

    def replacing(self, changes: Mapping[int, Reader | Writer | None]) -> "Streams":
        """These streams with `changes` applied; None closes a descriptor."""
        merged = {**self.descriptors, **changes}
        return Streams({number: item for number, item in merged.items() if item is not None})


class _ClosedReader(Reader):
    def _fill(self) -> bytes:
        raise failure(errno.EBADF)


class _ClosedWriter(Writer):
    def write(self, data: bytes) -> None:
        raise failure(errno.EBADF)


@frozen
class ServerInfo:
    """What the daemon tells a worker about the caller and itself. For display only."""

    #: None for an anonymous caller.
    identity: str | None = None
    #: `ssh`, `mcp`, `api`, `web` or `library`.
    door: str = "library"
    ssh_host: str = "localhost"
    #: Zero if this server does not serve SSH.
    ssh_port: int = 0
    web_url: str | None = None
    jq_engine: str = "jq"
    #: Names that unlock commands declared with `needs`, such as `write` or `spawn`.
    enabled_commands: frozenset[str] = frozenset()
    #: JSON values that features add with `Sessions.add_context`, such as skills or indexes.
    extra: Mapping[str, Any] = field(factory=dict)


class Host:
    """What a shell needs of its process. This base class has no daemon to send requests to."""

    def __init__(self, facts: ServerInfo | None = None, limits: Limits | None = None) -> None:
        self.facts = facts or ServerInfo()
        self.limits = limits or Limits()
        #: For the metrics: (`ran`, name, status), (`unknown`, name, ""), (`option`, name, flag).
        self.tally: Counter[tuple[str, str, str]] = Counter()
        #: The bytes of output that the client is shown for one command line; 0 is all.
        self.output_budget = 0
        #: For the audit log: each ranked query, and whether it found no close match.
        self.searches: list[tuple[str, bool]] = []
        #: For the audit log: the paths that commands were given and did not find.
        self.missing: list[str] = []
        #: Surrounds each `WriteRequest`. The shell sets it, for `timeout`.
        self.writing: Callable[[], AbstractContextManager[None]] = nullcontext

    def sleep(self, seconds: float) -> None:
        """Block the whole shell, when no stage of any pipeline can go on."""
        time.sleep(seconds)

    def before_command(self, runtime: "Runtime") -> None:
        """Called as each declared command starts."""

    def request(self, request: Request[Reply]) -> Reply:
        """Ask the daemon for something privileged. Raises `Refusal` or `OSError`."""
        raise Refusal("not available without a server")


class Runtime(Protocol):
    """The running shell, as a command sees it. Builtins know the real class."""

    @property
    def view(self) -> View: ...

    @property
    def host(self) -> Host: ...

    @property
    def cwd(self) -> str: ...

    def environment(self) -> Mapping[str, str]:
        """The exported variables, with those assigned for this command alone."""

    def variable(self, name: str) -> str | None:
        """Any shell variable, exported or not."""

    def run_command(self, argv: Sequence[str], streams: Streams, cwd: str | None = None) -> int:
        """As `execvp` would: no functions or aliases, and no effect on this shell."""

    def run_script(self, script: str, streams: Streams) -> int:
        """As `sh -c` would, for awk's `system` and the like."""

    def timeout(self) -> tuple[float, int] | None:
        """When `timeout` will end this command, and with what status.

        For commands that compute outside Python, where no signal handler can reach them.
        """

    def watch_input(self) -> Callable[[], bool]:
        """A test of whether, from now on, a command that feeds this one has failed."""

    def sleep(self, seconds: float) -> None:
        """Wait, while the other stages of a pipeline go on."""


@frozen
class Call:
    """One invocation of a command."""

    argv: Sequence[str]
    streams: Streams
    runtime: Runtime


class CommandTable(Protocol):
    """The commands that a shell can run, by name."""

    def find(self, name: str) -> Callable[[Call], int] | None: ...

    def names(self) -> Iterable[str]: ...

    def is_builtin(self, name: str) -> bool: ...

    def advice(self, name: str) -> str | None:
        """The line that follows `NAME: command not found`."""
