"""Starting workers: one clean process forks them, which takes milliseconds."""

import json
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from twisted.internet.protocol import Factory, ProcessProtocol
from twisted.logger import Logger
from twisted.python.failure import Failure

from openlore.session.link import WorkerLink
from openlore.vfs.text import printable

log = Logger()

_CONTROL_DESCRIPTOR = 3


def worker_command() -> list[str]:
    return [sys.executable, "-P", "-m", "openlore.worker.main"]


def scrubbed_environment() -> dict[str, str]:
    return {
        # libjq would load ~/.jq.
        "HOME": "/nonexistent",
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
    }


class Zygote:
    """Starts its process when first needed, and again if that dies."""

    def __init__(self, reactor: Any, setup: Callable[[], dict[str, Any]]) -> None:
        self._reactor = reactor
        self._setup = setup
        self._control: socket.socket | None = None

    def launch(self, link: WorkerLink) -> None:
        """Connect `link` to a new worker. Raises `OSError`."""
        control = self._control or self._start()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(control, [b"\0"], [theirs.fileno()])
            ours.setblocking(False)
            factory = Factory.forProtocol(lambda: link)
            factory.noisy = False
            self._reactor.adoptStreamConnection(ours.fileno(), socket.AF_UNIX, factory)

    def stop(self) -> None:
        """Seeing the socket close, the zygote ends itself and every worker."""
        if self._control:
            self._control.close()
            self._control = None

    def _start(self) -> socket.socket:
        control, theirs = socket.socketpair()
        with theirs:
            command = worker_command()
            self._reactor.spawnProcess(
                _ZygoteProcess(self._setup(), lambda: self._forget(control)),
                command[0],
                command,
                env=scrubbed_environment(),
                path="/",
                childFDs={0: "w", 1: "r", 2: "r", _CONTROL_DESCRIPTOR: theirs.fileno()},
            )
        control.setblocking(False)
        self._control = control
        return control

    def _forget(self, control: socket.socket) -> None:
        if self._control is control:
            log.error("the process that forks workers has died, and will be started again")
            self.stop()


class _ZygoteProcess(ProcessProtocol):
    def __init__(self, setup: dict[str, Any], on_exit: Callable[[], None]) -> None:
        self._setup = setup
        self._on_exit = on_exit

    def connectionMade(self) -> None:
        assert self.transport is not None
        self.transport.write(json.dumps(self._setup).encode())
        self.transport.closeStdin()

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        log.warn("worker: {text}", text=printable(data.decode(errors="replace").rstrip(), "\n"))

    def processExited(self, reason: Failure) -> None:
        self._on_exit()
