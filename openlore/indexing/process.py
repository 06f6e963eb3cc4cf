"""Runs the builder process from the daemon."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import attrs
from twisted.internet.defer import Deferred
from twisted.internet.error import ProcessDone
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from openlore.base.children import child_command, scrubbed_environment
from openlore.base.text import printable
from openlore.search.build_jobs import IndexKind
from openlore.vfs.spec import FolderMount


class BuildFailed(Exception):
    pass


def builder_command() -> list[str]:
    return child_command("openlore.indexing.builder")


def run_builder(
    reactor: Any, kind: IndexKind, folder: FolderMount, cache: Path, held: Path | None
) -> Deferred[Path]:
    """Fires with the directory of a current build. Cancelling it ends the process."""
    order = [attrs.astuple(kind), folder.to_json(), str(cache), str(held or "")]
    process, command = _BuilderProcess(json.dumps(order).encode() + b"\n"), builder_command()
    # numpy would start a thread for each core, and needs none of them here.
    environment = {**scrubbed_environment(), "OPENBLAS_NUM_THREADS": "1"}
    reactor.spawnProcess(process, command[0], command, env=environment, path="/")
    return process.finished


class _BuilderProcess(ProcessProtocol):
    def __init__(self, order: bytes) -> None:
        self._order = order
        self._output = self._errors = b""
        self.finished: Deferred[Path] = Deferred(self._cancel)

    def connectionMade(self) -> None:
        assert self.transport is not None
        self.transport.write(self._order)

    def outReceived(self, data: bytes) -> None:
        self._output += data

    def errReceived(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-4000:]

    def processEnded(self, reason: Failure) -> None:
        if self.finished.called:
            return
        if reason.check(ProcessDone):
            self.finished.callback(Path(json.loads(self._output.splitlines()[-1])))
        else:
            text = self._errors.decode(errors="replace").strip() or reason.getErrorMessage()
            self.finished.errback(BuildFailed(printable(text, "\n")))

    def _cancel(self, finished: Deferred[Path]) -> None:
        assert self.transport is not None
        self.transport.closeStdin()
