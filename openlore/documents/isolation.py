"""Runs a conversion in a forked child, so that a crash or an endless loop costs only that file."""

import os
import resource
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from openlore.documents.errors import UnreadableDocument

#: Processor time, so that a busy machine gives the same result.
MAX_SECONDS = 20
#: For a process that has no limit of its own, as a worker has.
_MAX_MEMORY = 2 * 1024**3
_MAX_DESCRIPTOR = 1024
_DONE, _FAILED = b"+", b"-"


def isolated(convert: Callable[[], str]) -> str:
    """The result of `convert`, which may raise `UnreadableDocument` and nothing else."""
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe:
        try:
            with warnings.catch_warnings():
                # It warns of threads, but the child takes no lock that they hold.
                warnings.simplefilter("ignore", DeprecationWarning)
                child = os.fork()
            if not child:
                _serve(convert, writing)
        finally:
            os.close(writing)
        try:
            reply = pipe.read()
        except BaseException:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
            raise
        finally:
            with suppress(ChildProcessError):
                os.waitpid(child, 0)
    # No text has a NUL, so one at the end shows that the child finished.
    if not reply.endswith(b"\0"):
        raise UnreadableDocument(
            f"it is damaged, or takes too much memory or over {MAX_SECONDS} seconds to convert"
        )
    text = reply[1:-1].decode()
    if reply.startswith(_FAILED):
        raise UnreadableDocument(text)
    return text


def _serve(convert: Callable[[], str], pipe: int) -> NoReturn:
    try:
        # If the parent is killed, its sockets must close at once.
        os.closerange(3, pipe)
        os.closerange(pipe + 1, _MAX_DESCRIPTOR)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
                resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
        try:
            reply = _DONE + convert().encode("utf-8", "replace")
        except UnreadableDocument as error:
            reply = _FAILED + str(error).encode("utf-8", "replace")
        with open(pipe, "wb") as output:
            output.write(reply + b"\0")
    finally:
        os._exit(0)
