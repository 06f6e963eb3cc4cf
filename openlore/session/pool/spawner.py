"""Starting workers where there is no `fork`: each is a new process, which calls us back.

Windows cannot hand a socket to a child, so the worker connects to a loopback port and proves
itself with a secret that it was given on stdin.
"""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from twisted.internet.error import CannotListenError, ProcessExitedAlready
from twisted.internet.protocol import Factory, ProcessProtocol, Protocol, connectionDone
from twisted.logger import Logger
from twisted.python.failure import Failure

from openlore.base.children import WORKER_MODULE, child_command, scrubbed_environment
from openlore.base.text import printable
from openlore.session.pool.link import WorkerLink

log = Logger()

_LOOPBACK = "127.0.0.1"
_SECRET_LENGTH = 64
_GREETING_SECONDS = 30


def log_output(data: bytes) -> None:
    log.warn("worker: {text}", text=printable(data.decode(errors="replace").rstrip(), "\n"))


class Spawner:
    def __init__(self, reactor: Any, setup: Callable[[], dict[str, Any]]) -> None:
        self._reactor = reactor
        self._setup = setup
        self._port: Any = None
        self._expected: dict[bytes, _Worker] = {}

    def launch(self, link: WorkerLink) -> None:
        """Connect `link` to a new worker. Raises `OSError`."""
        secret = secrets.token_hex(_SECRET_LENGTH // 2)
        setup = {**self._setup(), "call": [_LOOPBACK, self._listen(), secret]}
        worker = _Worker(link, setup, lambda: self._expected.pop(secret.encode(), None))
        command = child_command(WORKER_MODULE)
        self._reactor.spawnProcess(
            worker, command[0], command, env=scrubbed_environment(), path="/"
        )
        self._expected[secret.encode()] = worker

    def stop(self) -> None:
        for worker in list(self._expected.values()):
            worker.kill()
        if self._port:
            self._port.stopListening()
            self._port = None

    def _listen(self) -> int:
        if self._port is None:
            factory = Factory.forProtocol(lambda: _Call(self._reactor, self._expected))
            factory.noisy = False
            try:
                self._port = self._reactor.listenTCP(0, factory, interface=_LOOPBACK)
            except CannotListenError as error:
                raise error.socketError from None
        return int(self._port.getHost().port)


class _Worker(ProcessProtocol):
    """`withdraw` takes it off the list of those that are yet to call, and says if it was on it."""

    def __init__(
        self, link: WorkerLink, setup: dict[str, Any], withdraw: Callable[[], object]
    ) -> None:
        self.link = link
        self._setup = setup
        self._withdraw = withdraw

    def connectionMade(self) -> None:
        assert self.transport is not None
        self.transport.write(json.dumps(self._setup).encode() + b"\n")

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        log_output(data)

    def processEnded(self, reason: Failure) -> None:
        if self._withdraw():
            self.link.connectionLost(reason)

    def kill(self) -> None:
        assert self.transport is not None
        with suppress(ProcessExitedAlready, OSError):
            self.transport.signalProcess("KILL")


class _Call(Protocol):
    """Reads the secret, and from then on stands aside for the worker's link."""

    transport: Any

    def __init__(self, reactor: Any, expected: dict[bytes, _Worker]) -> None:
        self._reactor = reactor
        self._expected = expected
        self._secret = b""
        self._worker: _Worker | None = None

    def connectionMade(self) -> None:
        self._patience = self._reactor.callLater(_GREETING_SECONDS, self.transport.abortConnection)

    def dataReceived(self, data: bytes) -> None:
        if self._worker:
            self._worker.link.dataReceived(data)
            return
        self._secret += data
        if len(self._secret) < _SECRET_LENGTH:
            return
        self._worker = self._expected.pop(self._secret, None)
        if self._worker is None:
            self.transport.abortConnection()
            return
        self._patience.cancel()
        self.transport.setTcpNoDelay(True)
        self._worker.link.makeConnection(self.transport)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        if self._patience.active():
            self._patience.cancel()
        if self._worker:
            # A worker that is computing would never notice.
            self._worker.kill()
            self._worker.link.connectionLost(reason)
