"""The daemon's end of a background process, whose own end is `openlore.indexing.child`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.error import ProcessDone, ProcessExitedAlready
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from openlore.base.children import child_command, scrubbed_environment
from openlore.base.text import printable

Message = dict[str, Any]


class ProcessFailed(Exception):
    """The text is for the log. `problem` names no host path, so any caller may see it."""

    def __init__(self, problem: str | None, details: str = "") -> None:
        super().__init__(problem or details)
        self.problem = problem or "a background process failed; the server's log says why"


class BackgroundProcess(ProcessProtocol):
    """Runs `module` with an order, and tells `on_message` each line that it answers.

    `finished` fires with its last message or with `ProcessFailed`. Cancelling it ends the process.
    """

    def __init__(
        self,
        reactor: Any,
        module: str,
        order: Message,
        on_message: Callable[[Message], None] = lambda message: None,
        environment: Mapping[str, str] = {},
        niceness: int = 0,
    ) -> None:
        self._on_message = on_message
        self._last: Message = {}
        self._output = self._errors = b""
        self.finished: Deferred[Message] = Deferred(self._cancel)
        command = child_command(module)
        # numpy would start a thread for each core, and needs none of them here.
        variables = {**scrubbed_environment(), **environment, "OPENBLAS_NUM_THREADS": "1"}
        process = reactor.spawnProcess(self, command[0], command, env=variables, path="/")
        # Lowered from here, so that not even the process's imports delay a command.
        with suppress(OSError):
            own = os.getpriority(os.PRIO_PROCESS, 0)
            os.setpriority(os.PRIO_PROCESS, process.pid, own + niceness)
        self.send(order)

    def send(self, value: object) -> None:
        assert self.transport is not None
        self.transport.write(json.dumps(value).encode() + b"\n")

    def outReceived(self, data: bytes) -> None:
        *lines, self._output = (self._output + data).split(b"\n")
        # A library may print something of its own.
        for line in (line for line in lines if line.startswith(b'{"')):
            self._last = json.loads(line)
            if "problem" not in self._last and not self.finished.called:
                self._on_message(self._last)

    def errReceived(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-4000:]

    def processEnded(self, reason: Failure) -> None:
        if self.finished.called:
            return
        if reason.check(ProcessDone):
            self.finished.callback(self._last)
        else:
            details = self._errors.decode(errors="replace").strip() or reason.getErrorMessage()
            problem = self._last.get("problem")
            self.finished.errback(
                ProcessFailed(problem and printable(problem), printable(details, "\n"))
            )

    def _cancel(self, finished: Deferred[Message]) -> None:
        assert self.transport is not None
        self.transport.closeStdin()
        with suppress(ProcessExitedAlready):
            self.transport.signalProcess("TERM")
