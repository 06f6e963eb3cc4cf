"""Streams files of a view as a tar archive in GNU's format."""

import bz2
import lzma
import tarfile
import zlib
from collections.abc import Callable
from typing import Any

from openlore.base.text import encode
from openlore.commands.context import Context
from openlore.commands.options import Options
from openlore.patterns.globs import compile_glob
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import OWNER, Kind
from openlore.vfs.streams import CHUNK, BytesReader, Writer

_GZIP_FORMAT = 16 + zlib.MAX_WBITS

COMPRESSORS: dict[str, Callable[[], Any]] = {
    "gzip": lambda: zlib.compressobj(wbits=_GZIP_FORMAT),
    "bzip2": bz2.BZ2Compressor,
    "xz": lzma.LZMACompressor,
}
# A read-only view's own modes would unpack to folders that nobody can clean up.
_MEMBERS = {
    Kind.FILE: (tarfile.REGTYPE, 0o644),
    Kind.DIRECTORY: (tarfile.DIRTYPE, 0o755),
    Kind.LINK: (tarfile.SYMTYPE, 0o777),
}


class Packer:
    """Writes one archive. A file that cannot be read is reported and left out."""

    def __init__(
        self, context: Context, options: Options, output: Writer, compression: str | None
    ) -> None:
        self._context = context
        self._options = options
        self._output = output
        self._compressor = COMPRESSORS[compression]() if compression else None
        self._excluded = [compile_glob(pattern) for pattern in options.values("exclude")]
        self._listing = context.stderr if output is context.stdout else context.stdout
        self._size = 0

    def add(self, directory: str, word: str, name: str) -> None:
        """Store what `word` names in `directory`, and all below it, under `name`."""
        follows = self._options.has("dereference")
        try:
            path = word if word.startswith("/") or not word else f"{directory}/{word}"
            top = self._context.view.lookup(path, follow=follows)
        except OSError as error:
            self._context.error(f"{word}: Cannot stat", error)
            return
        pending: list[tuple[VirtualPath, str, str, tuple[str, ...]]]
        pending = [(top, name, word.rstrip("/"), ())]
        while pending:
            found, name, typed, parents = pending.pop()
            try:
                found = found.follow() if follows else found
                if found.path in parents:
                    self._context.error(f"{typed}: Cannot stat: Too many levels of symbolic links")
                elif not self._is_excluded(typed) and found.kind in _MEMBERS:
                    self._store(found, name, typed)
                    for child in reversed(self._children(found)):
                        names = f"{name}/{child.name}", f"{typed}/{child.name}"
                        pending.append((child, *names, (*parents, found.path)))
            except OSError as error:
                self._context.error(f"{typed}: Cannot open", error)

    def finish(self) -> None:
        end = 2 * tarfile.BLOCKSIZE
        self._write(bytes(end + -(self._size + end) % tarfile.RECORDSIZE))
        if self._compressor:
            self._output.write(self._compressor.flush())

    def _children(self, found: VirtualPath) -> list[VirtualPath]:
        if not found.is_directory or self._options.has("no-recursion"):
            return []
        return [child for child in found.children() if not child.original]

    def _is_excluded(self, typed: str) -> bool:
        """A pattern may match from the start of the path, or from after any slash."""
        if not self._excluded:
            return False
        ends = [typed, *(typed[at + 1 :] for at, letter in enumerate(typed) if letter == "/")]
        return any(glob.matches(end) for glob in self._excluded for end in ends)

    def _store(self, found: VirtualPath, name: str, typed: str) -> None:
        member = tarfile.TarInfo(name)
        member.type, member.mode = _MEMBERS[found.kind]
        member.mtime, member.uname, member.gname = int(found.stat().mtime), OWNER, OWNER
        if found.kind is Kind.LINK:
            member.linkname = found.link_text()
        with found.open() if found.kind is Kind.FILE else BytesReader() as opened:
            if opened.identity is not None and opened.identity is self._output.identity:
                self._context.warn(f"{typed}: file is the archive; not dumped")
                return
            if self._options.has("verbose"):
                self._listing.write(encode(typed + "/" * found.is_directory + "\n"))
            opened.mark_shown()
            reader = BytesReader(opened.read_all()) if opened.size is None else opened
            left = member.size = reader.size or 0
            self._write(member.tobuf(tarfile.GNU_FORMAT, "utf-8", "surrogateescape"))
            try:
                while left and (chunk := reader.read(min(left, CHUNK))):
                    self._write(chunk)
                    left -= len(chunk)
            finally:
                # The header has promised this many bytes.
                self._write(bytes(left + -member.size % tarfile.BLOCKSIZE))
        if left:
            self._context.error(f"{typed}: File shrank by {left} bytes; padding with zeros")

    def _write(self, data: bytes) -> None:
        self._size += len(data)
        self._output.write(self._compressor.compress(data) if self._compressor else data)
