"""What happens to a file's bytes before they are searched: unpacking and transcoding."""

from __future__ import annotations

import bz2
import codecs
import contextlib
import errno
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator

from openlore.commands.searching.rg.options import OptionError
from openlore.vfs.errors import failure
from openlore.vfs.streams import CHUNK, Reader

_MARKS = {codecs.BOM_UTF8: "", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Labels mean what they do on the web, where Latin-1 is Windows' superset of it.
_LABELS = {
    "utf-8": "utf-8 utf8",
    "utf-16-le": "utf-16 utf-16le",
    "utf-16-be": "utf-16be",
    "cp1252": "ascii us-ascii latin1 iso-8859-1 iso8859-1 windows-1252 cp1252",
    "cp1250": "windows-1250 cp1250",
    "cp1251": "windows-1251 cp1251",
    "iso8859-2": "iso-8859-2 latin2",
    "iso8859-15": "iso-8859-15",
    "koi8-r": "koi8-r koi8",
    "cp932": "shift_jis shift-jis sjis",
    "euc-jp": "euc-jp",
    "gb18030": "gbk gb2312 gb18030",
    "big5": "big5",
    "cp949": "euc-kr",
}
_CODECS = {label: codec for codec, labels in _LABELS.items() for label in labels.split()}
_UNPACKERS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    **dict.fromkeys(("gz", "tgz"), lambda file: gzip.GzipFile(fileobj=file)),
    **dict.fromkeys(("bz2", "tbz2"), bz2.BZ2File),
    **dict.fromkeys(("xz", "txz", "lzma"), lzma.LZMAFile),
}


def load_codecs() -> None:
    for codec in _LABELS:
        codecs.lookup(codec)


def codec_for(label: str) -> str:
    """A codec's name, or else `auto` or `none`."""
    if label in ("auto", "none"):
        return label
    if label.lower() not in _CODECS:
        raise OptionError(f"grep config error: unknown encoding: {label}")
    return _CODECS[label.lower()]


class _Converted(Reader):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        super().__init__()
        self._chunks = filter(None, chunks)

    def _fill(self) -> bytes:
        return next(self._chunks, b"")


def unpacked(reader: Reader, name: str) -> Reader:
    unpacker = _UNPACKERS.get(name.rpartition(".")[2])
    return reader if unpacker is None else _Converted(_unpack(unpacker, reader))


def _unpack(unpacker: Callable[[io.BytesIO], io.BufferedIOBase], reader: Reader) -> Iterator[bytes]:
    with contextlib.closing(unpacker(io.BytesIO(reader.read_all()))) as file:
        try:
            while chunk := file.read(CHUNK):
                yield chunk
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise failure(errno.EIO, f"cannot unpack: {error}") from None


def decoded(reader: Reader, codec: str) -> Reader:
    """A byte-order mark is dropped, and outranks `codec`."""
    if codec == "none":
        return reader
    start = reader.read()
    for mark, marked_codec in _MARKS.items():
        if start.startswith(mark):
            start, codec = start[len(mark) :], marked_codec or "auto"
            break
    reader.unread(start)
    if codec == "auto":
        return reader
    return _Converted(map(str.encode, codecs.iterdecode(reader.chunks(), codec, "replace")))
