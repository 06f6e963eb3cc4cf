"""Runs a shell command on the host, for the operator's hooks and for `spawn`."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from attrs import frozen
from twisted.internet.defer import Deferred

from openlore.base.text import printable

_LONGEST_STDERR = 500


@frozen
class ProcessResult:
    """How a command ended."""

    stdout: bytes
    #: Why it failed, or None.
    fault: str | None = None
    #: The end of its stderr.
    stderr: str = ""


class Programs:
    """Runs commands, each in a thread and a process group of its own.

    Twisted's `spawnProcess` makes no group, so a time limit would leave children running.
    """

    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor
        self._running: dict[subprocess.Popen[bytes], str | None] = {}

    def run(
        self, script: str, environment: Mapping[str, str], timeout: float, largest: int = 0
    ) -> Deferred[ProcessResult]:
        """Run a script with `sh`. Output past `largest` bytes fails it; with 0 it is dropped."""
        result: Deferred[ProcessResult] = Deferred()

        def work() -> None:
            try:
                ran = self._run(script, environment, timeout, largest)
            except (OSError, ValueError) as error:
                ran = ProcessResult(b"", f"could not start: {getattr(error, 'strerror', error)}")
            self._reactor.callFromThread(result.callback, ran)

        threading.Thread(target=work, daemon=True).start()
        return result

    def stop_all(self) -> None:
        """Kill every running command."""
        for process in list(self._running):
            self._kill(process, "stopped: the server shut down")

    def _run(
        self, script: str, environment: Mapping[str, str], timeout: float, largest: int
    ) -> ProcessResult:
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                script,
                shell=True,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if largest else subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            ) as process,
        ):
            self._running[process] = None
            timer = threading.Timer(
                timeout, self._kill, (process, f"timed out after {timeout:g} s")
            )
            timer.daemon = True
            timer.start()
            stdout = process.stdout.read(largest + 1) if process.stdout else b""
            if len(stdout) > largest:
                self._kill(process, f"wrote more than limits.file_size ({largest} bytes)")
            status = process.wait()
            timer.cancel()
            fault = self._running.pop(process) or (f"exit status {status}" if status else None)
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LONGEST_STDERR))
            return ProcessResult(
                stdout, fault, printable(errors.read().decode(errors="replace").strip())
            )

    def _kill(self, process: subprocess.Popen[bytes], reason: str) -> None:
        if process.returncode is None and process in self._running:
            self._running[process] = reason
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
