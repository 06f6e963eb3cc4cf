"""Send a file's bytes in constant memory, at the pace of the client."""

import re
from typing import Any
from urllib.parse import quote

from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from openlore.base.text import printable
from openlore.session.session import Session
from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind
from openlore.vfs.streams import CHUNK, Reader
from openlore.vfs.tree import VirtualPath
from openlore.web.responses import HttpError, header

_RANGE = re.compile(r"bytes=([0-9]{0,19})-([0-9]{0,19})")


def disposition(kind: str, path: str) -> str:
    """A Content-Disposition in which any file name is only text."""
    name = printable(path.rpartition("/")[2])
    plain = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    return f"{kind}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"


async def find(session: Session, path: str) -> VirtualPath:
    """What is about to be read. A thread looks, since a source need not be a fast disk."""
    view = await session.view()
    node: VirtualPath = await deferToThread(view.lookup, path)
    await session.before_read("readfile", node.path)
    return node


async def send_file(request: Request, node: VirtualPath, headers: dict[str, str]) -> bytes:
    """`headers` are set only once the file is open, so that they never describe an error."""
    if node.kind is not Kind.FILE:
        raise not_found()
    with await deferToThread(node.open) as reader:
        size = node.stat().size if reader.size is None else reader.size
        wanted = _wanted_range(request, size)
        if wanted is not None and reader.seek(wanted.start):
            request.setResponseCode(206)
            request.setHeader("Content-Range", f"bytes {wanted.start}-{wanted.stop - 1}/{size}")
            size = len(wanted)
        for name, value in (headers | {"Accept-Ranges": "bytes"}).items():
            request.setHeader(name, value)
        request.setHeader("Content-Length", str(size))
        if request.method != b"HEAD":
            await _pump(request, reader, size)
    return b""


def _wanted_range(request: Request, size: int) -> range | None:
    """Media players ask for one range at a time. Any other form gets the whole file."""
    match = _RANGE.fullmatch(header(request, "range") or "")
    if match is None or not any(match.groups()) or header(request, "if-range"):
        return None
    first, last = match.groups()
    if first:
        wanted = range(int(first), min(int(last) + 1, size) if last else size)
    else:
        wanted = range(max(size - int(last), 0), size)
    if not wanted:
        raise HttpError(416, "The range is outside the file.", {"Content-Range": f"bytes */{size}"})
    return wanted


async def _pump(request: Request, reader: Reader, size: int) -> None:
    channel: Any = request.channel
    pace = _Pace(channel.site.reactor, channel.site.limits.client_wait)
    request.registerProducer(pace, True)
    try:
        while size:
            await pace.ready()
            data = reader.read(min(size, CHUNK))
            if not data:
                raise EOFError
            size -= len(data)
            request.write(data)
    except (OSError, EOFError, defer.TimeoutError):
        # The length is already promised: only hanging up tells the client of the loss.
        channel.transport.abortConnection()
    finally:
        if request.channel is not None:
            request.unregisterProducer()


class _Pace:
    """A push producer that a coroutine can wait on."""

    def __init__(self, clock: Any, patience: float) -> None:
        self._clock = clock
        self._patience = patience
        self._resumed: Deferred[None] | None = None

    async def ready(self) -> None:
        # Always through the reactor, so that a fast client cannot keep it from the others.
        await deferLater(self._clock, 0)
        if self._resumed is not None:
            await self._resumed.addTimeout(self._patience, self._clock)

    def pauseProducing(self) -> None:
        self._resumed = self._resumed or Deferred()

    def resumeProducing(self) -> None:
        resumed, self._resumed = self._resumed, None
        if resumed is not None and not resumed.called:
            resumed.callback(None)

    def stopProducing(self) -> None:
        """Klein cancels the route when the connection is lost."""
