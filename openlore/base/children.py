"""Starting Python processes of our own, from an installed package or from a bundled executable.

This module imports nothing heavy: the zygote is started from here before anything else is loaded.
"""

import os
import socket
import subprocess
import sys
import threading
from typing import NamedTuple

#: A bundled executable has no `-m`; this first argument stands for it.
RUN_MODULE = "--run-module"
WORKER_MODULE = "openlore.session.worker"
#: Without these, glibc hands each large buffer back to the kernel, and faults the next in anew.
MMAP_THRESHOLD, TRIM_THRESHOLD = 4 << 20, 8 << 20

# Needed by PyInstaller's loader and by a shared libpython.
_LOADER_VARIABLES = ("_PYI_", "LD_LIBRARY_PATH")


def is_frozen() -> bool:
    return getattr(sys, "frozen", False)


def child_command(module: str) -> list[str]:
    """The command that runs `module` as a program."""
    if is_frozen():
        return [sys.executable, RUN_MODULE, module]
    return [sys.executable, "-P", "-m", module]


def scrubbed_environment() -> dict[str, str]:
    environment = {
        # libjq would load ~/.jq.
        "HOME": "/nonexistent",
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "MALLOC_MMAP_THRESHOLD_": str(MMAP_THRESHOLD),
        "MALLOC_TRIM_THRESHOLD_": str(TRIM_THRESHOLD),
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        **{name: value for name, value in os.environ.items() if name.startswith(_LOADER_VARIABLES)},
    }
    if is_frozen() and sys.platform == "linux":
        environment["LD_LIBRARY_PATH"] = sys.prefix
    return environment


def end_with_parent() -> None:
    """Exit when stdin ends, which the parent keeps open for as long as it lives."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


class ZygoteProcess(NamedTuple):
    """The process that forks workers, and our ends of its sockets."""

    process: subprocess.Popen[bytes]
    #: Takes the socket of each new worker. The zygote ends when it closes.
    control: socket.socket
    #: Its stdin, stdout and stderr.
    console: socket.socket


_waiting: list[ZygoteProcess] = []


def start_zygote_early() -> None:
    """Let the zygote do its imports on another core while this process does its own."""
    if not _waiting:
        _waiting.append(take_zygote())


def take_zygote() -> ZygoteProcess:
    """The one that was started early, or else a new one. Raises `OSError`."""
    if _waiting:
        return _waiting.pop()
    control, its_control = socket.socketpair()
    console, its_console = socket.socketpair()
    with its_control, its_console:
        process = subprocess.Popen(
            [*child_command(WORKER_MODULE), str(its_control.fileno())],
            stdin=its_console.fileno(),
            stdout=its_console.fileno(),
            stderr=its_console.fileno(),
            pass_fds=[its_control.fileno()],
            env=scrubbed_environment(),
            cwd="/",
            # Out of the terminal's group: on Ctrl-C the daemon drains the workers first.
            process_group=0,
        )
    return ZygoteProcess(process, control, console)
