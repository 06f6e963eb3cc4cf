"""Lets `timeout` stop a filter: Python handles no signal while libjq computes."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from openlore.commands.context import Context
from openlore.commands.jq.program import Program
from openlore.shell.interpret.tasks import Killed

_RETRY_SECONDS = 0.05


@contextmanager
def watched(context: Context, program: Program) -> Iterator[None]:
    """Under `timeout`, a thread halts the program at the deadline."""
    if (timeout := context.runtime.timeout()) is None:
        yield
        return
    due, status = timeout
    finished = threading.Event()

    def watch() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        delay = min(due - time.monotonic(), threading.TIMEOUT_MAX)
        while not finished.wait(max(delay, 0) + _RETRY_SECONDS):
            program.interrupt(Killed(status))
            delay = 0

    try:
        threading.Thread(target=watch, daemon=True).start()
        yield
    finally:
        finished.set()
