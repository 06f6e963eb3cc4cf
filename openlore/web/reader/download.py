"""Sends a file's bytes, whole or in a range."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from openlore.base.text import printable
from openlore.session.session import Session
from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind
from openlore.vfs.streams import CHUNK, Reader
from openlore.vfs.tree import VirtualPath
from openlore.web.responses import HttpError, header
from openlore.web.streaming import stream

_RANGE = re.compile(r"bytes=([0-9]{0,19})-([0-9]{0,19})")


def disposition(kind: str, path: str) -> str:
    """A Content-Disposition in which any file name is only text."""
    name = printable(path.rpartition("/")[2])
    plain = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    return f"{kind}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"


async def find(session: Session, path: str) -> VirtualPath:
    """Look up a file and run the read hooks. A thread looks, since a source may be slow."""
    view = await session.view()
    node: VirtualPath = await deferToThread(view.lookup, path)
    await session.before_read("readfile", node.path)
    return node


async def send_file(request: Request, node: VirtualPath, headers: dict[str, str]) -> bytes:
    """Send a file. `headers` are set once it is open, so that they never describe an error."""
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
            await stream(request, _pieces(reader, size))
    return b""


def _wanted_range(request: Request, size: int) -> range | None:
    """The one range that the request asks for. None, for the whole file, in any other case."""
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


def _pieces(reader: Reader, size: int) -> Iterator[bytes]:
    while size:
        data = reader.read(min(size, CHUNK))
        if not data:
            raise EOFError
        size -= len(data)
        yield data
