"""Sends a file's bytes, whole or in a range."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from twisted.internet.threads import deferToThread
from twisted.web.server import Request

from openlore.base.text import printable
from openlore.session.session import Session
from openlore.vfs.errors import not_found
from openlore.vfs.path import VirtualPath
from openlore.vfs.streams import CHUNK, BytesReader, Reader
from openlore.vfs.titles import is_page
from openlore.web.context import CONTENT, Web
from openlore.web.locations import IMAGE_TYPES, suffix_of
from openlore.web.responses import HttpError, argument, header
from openlore.web.streaming import stream

_RANGE = re.compile(r"bytes=([0-9]{0,19})-([0-9]{0,19})")
_TEXT = "text/plain; charset=utf-8"
# Types that no browser runs on our origin. HTML, scripts and all the rest go as plain text.
_RAW_TYPES = IMAGE_TYPES | {"pdf": "application/pdf", "json": "application/json"}
_RAW_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"
)
# Browsers start no PDF viewer in a sandbox. A viewer gives a PDF no access to the origin.
_PDF_POLICY = "default-src 'none'; object-src 'self'; frame-src 'self'; frame-ancestors 'self'"


async def send_raw(web: Web, request: Request, path: str) -> bytes:
    """Send a file's own bytes; as an attachment if the request has `download`."""
    suffix, is_download = suffix_of(path), bool(argument(request, "download"))
    headers = {
        "Content-Type": _RAW_TYPES.get(suffix, _TEXT),
        "Content-Disposition": disposition("attachment" if is_download else "inline", path),
        "Content-Security-Policy": _PDF_POLICY if suffix == "pdf" else _RAW_POLICY,
    }
    async with web.session(request) as session:
        file = await find(session, path)
        # These are the links of /llms.txt. A PDF viewer asks for many ranges of one file.
        if file.isfile() and is_page(file.name) and not header(request, "range"):
            session.audit.record("read", session.caller, read=[(file.original or file).path])
        return await send_file(request, session, file, headers)


def disposition(kind: str, path: str) -> str:
    """A Content-Disposition in which any file name is only text."""
    name = printable(path.rpartition("/")[2])
    plain = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    return f"{kind}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"


async def find(session: Session, path: str) -> VirtualPath:
    """Look up a file and run the read hooks. A thread looks, since a source may be slow."""
    view = await session.view()
    file: VirtualPath = await deferToThread(view.lookup, path)
    if not file.original:
        await session.before_read("readfile", file.path)
    return file


async def send_file(
    request: Request, session: Session, file: VirtualPath, headers: dict[str, str]
) -> bytes:
    """Send a file. `headers` are set once it is open, so that they never describe an error."""
    if not file.isfile():
        raise not_found()
    if file.original:
        reader: Reader = BytesReader(await session.call(f"{CONTENT}:text_form", file.path))
    else:
        reader = await deferToThread(file.open)
    with reader:
        size = file.getsize() if reader.size is None else reader.size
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
