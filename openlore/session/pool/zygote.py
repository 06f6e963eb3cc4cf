"""Starting workers: one clean process forks them, which takes milliseconds."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from twisted.internet.protocol import Factory, Protocol, connectionDone
from twisted.logger import Logger
from twisted.python.failure import Failure

from openlore.base import children
from openlore.base.text import printable
from openlore.session.pool.link import WorkerLink

log = Logger()

_REAP_EVERY = 0.1


class Zygote:
    """The process that forks workers. It is started when first needed, and again if it dies."""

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
            self._adopt(ours, link)

    def stop(self) -> None:
        """Close the control socket.

        Seeing the socket close, the zygote ends itself and every worker.
        """
        if control := self._control:
            self._control = None
            with control, suppress(OSError):
                control.shutdown(socket.SHUT_RDWR)

    def _start(self) -> socket.socket:
        zygote = children.take_zygote()
        with zygote.console:
            self._adopt(zygote.console, _Console(self._setup()))
        self._adopt(zygote.control, _ExitWatcher(lambda: self._ended(zygote)))
        self._control = zygote.control
        return zygote.control

    def _adopt(self, connection: socket.socket, protocol: Protocol) -> None:
        connection.setblocking(False)
        factory = Factory.forProtocol(lambda: protocol)
        factory.noisy = False
        self._reactor.adoptStreamConnection(connection.fileno(), socket.AF_UNIX, factory)

    def _ended(self, zygote: children.ZygoteProcess) -> None:
        if self._control is zygote.control:
            log.error("the process that forks workers has died, and will be started again")
            self.stop()
        if zygote.process.poll() is None:
            self._reactor.callLater(_REAP_EVERY, self._ended, zygote)


class _Console(Protocol):
    """Sends the set-up to the zygote, and logs what it and the workers print."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup

    def connectionMade(self) -> None:
        assert self.transport is not None
        self.transport.write(json.dumps(self._setup).encode() + b"\n")

    def dataReceived(self, data: bytes) -> None:
        log.warn("worker: {text}", text=printable(data.decode(errors="replace").rstrip(), "\n"))


class _ExitWatcher(Protocol):
    """Notices the zygote's exit. Workers close the control socket, so only the zygote holds it."""

    def __init__(self, on_lost: Callable[[], None]) -> None:
        self._on_lost = on_lost

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._on_lost()
