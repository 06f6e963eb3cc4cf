"""The shell as the rest of OpenLore sees it. `openlore.shell.call` describes its use."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from openlore.base.config.limits import LimitExceeded
from openlore.shell.call import CommandTable, Host, IncompleteInput, Interrupted, Streams
from openlore.shell.errors import Exit
from openlore.shell.interpret.descriptors import Descriptors
from openlore.shell.interpret.interpreter import Interpreter, SharedState
from openlore.shell.interpret.pipes import ClientReader
from openlore.shell.interpret.startup import initial_state, restored_state, saved_state
from openlore.shell.interpret.tasks import Scheduler
from openlore.shell.interpret.timeouts import Timeouts
from openlore.shell.recursion import room_to_nest
from openlore.shell.syntax import TooDeep, is_incomplete
from openlore.vfs.view import View

_HISTORY_SIZE = 500
_INTERRUPTED = 130


class Shell:
    """Runs scripts over a view, and can save its state for a later process."""

    def __init__(
        self,
        view: View,
        commands: CommandTable,
        host: Host,
        *,
        cwd: str,
        variables: Mapping[str, str],
        interactive: bool = False,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        nesting = host.limits.nesting
        if state is None:
            start = initial_state(cwd, variables, interactive=interactive)
        else:
            with room_to_nest(nesting):
                start = restored_state(state, interactive=interactive, nesting=nesting)
        scheduler = Scheduler(host)
        shared = SharedState(view, commands, host, scheduler, Timeouts(scheduler))
        host.writing = shared.timeouts.writing
        self._interpreter = Interpreter(shared, start, Descriptors(Streams({})))
        self._attached: Streams | None = None
        self.exited = False

    @property
    def cwd(self) -> str:
        return self._interpreter.cwd

    def run(self, script: str, streams: Streams) -> int:
        shell = self._interpreter
        state = shell.state
        if state.interactive:
            with room_to_nest(shell.host.limits.nesting):
                if is_incomplete(script, shell.syntax):
                    raise IncompleteInput
            if not script.strip():
                return state.status
            state.history = (*state.history[1 - _HISTORY_SIZE :], script.rstrip("\n"))
        with self._running(streams):
            before = shell.descriptors.streams
            state.status = shell.until_exit(lambda: self._run(script.replace("\0", "")))
            if state.interactive:
                # The next line may run in another process, so nothing can stay open.
                if shell.descriptors.streams != before and not self.exited:
                    shell.descriptors.put(2, streams.writer(2))
                    shell.complain("exec: at a prompt, redirections last to the end of the line")
                state.status = self._detach(state.status)
        return state.status

    def finish(self, streams: Streams, status: int) -> int:
        with self._running(streams):
            return self._detach(self._interpreter.run_exit_trap(status))

    def save(self) -> dict[str, Any]:
        with room_to_nest(self._interpreter.host.limits.nesting):
            return saved_state(self._interpreter.state)

    def _run(self, script: str) -> int:
        try:
            return self._interpreter.run_text(script)
        except Exit:
            self.exited = True
            raise

    @contextmanager
    def _running(self, streams: Streams) -> Iterator[None]:
        shell = self._interpreter
        try:
            with room_to_nest(shell.host.limits.nesting):
                if streams != self._attached:
                    self._attach(streams)
                yield
        except BaseException as error:
            shell.scheduler.abort_all()
            shell.descriptors.abort_all()
            self._attached = None
            shell.state.status = _INTERRUPTED if isinstance(error, Interrupted) else 1
            if isinstance(error, LimitExceeded):
                shell.state.status = error.status
            if isinstance(error, TooDeep | RecursionError):
                raise shell.host.limits.exceeded("nesting") from None
            raise

    def _attach(self, streams: Streams) -> None:
        shell = self._interpreter
        self._detach(0)
        self._attached = streams
        shell.descriptors = table = Descriptors(streams)
        if streams.reader(0).outside:
            table.put(0, table.adopt(ClientReader(streams.reader(0), shell.scheduler)))

    def _detach(self, status: int) -> int:
        shell = self._interpreter
        committed = shell.descriptors.close(status)
        shell.scheduler.join_all()
        self._attached = None
        return status if committed else status or 1
