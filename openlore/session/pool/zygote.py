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
from openlore.session.pool.link import WorkerLink
from openlore.session.pool.spawner import Spawner, log_output

log = Logger()

_REAP_EVERY = 0.1


class Zygote:
    """Starts its process when first needed, and again if that dies."""

    def __init__(self, reactor: Any, setup: Callable[[], dict[str, Any]]) -> None:
        self._reactor = reactor
        self._setup = setup
        self._control: socket.socket | None = None
        self._spawner = None if children.CAN_FORK else Spawner(reactor, setup)

    def launch(self, link: WorkerLink) -> None:
        """Connect `link` to a new worker. Raises `OSError`."""
        if self._spawner:
            self._spawner.launch(link)
            return
        control = self._control or self._start()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(control, [b"\0"], [theirs.fileno()])
            self._adopt(ours, link)

    def stop(self) -> None:
        """Seeing the socket close, the zygote ends itself and every worker."""
        if self._spawner:
            self._spawner.stop()
        if control := self._control:
            self._control = None
            with control, suppress(OSError):
                control.shutdown(socket.SHUT_RDWR)

    def _start(self) -> socket.socket:
        zygote = children.take_zygote()
        with zygote.console:
            self._adopt(zygote.console, _Console(self._setup()))
        self._adopt(zygote.control, _Lifeline(lambda: self._ended(zygote)))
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
    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup

    def connectionMade(self) -> None:
        assert self.transport is not None
        self.transport.write(json.dumps(self._setup).encode() + b"\n")

    def dataReceived(self, data: bytes) -> None:
        log_output(data)


class _Lifeline(Protocol):
    """Workers close the control socket, so it lasts exactly as long as the zygote."""

    def __init__(self, on_lost: Callable[[], None]) -> None:
        self._on_lost = on_lost

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._on_lost()
