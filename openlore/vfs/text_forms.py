"""Reads `FILE.md`, the Markdown of an HTML, PDF, Office, notebook or OpenAPI file."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from openlore.base.text import printable
from openlore.documents import cache
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import MAX_CONVERTED_SIZE, format_of, has_text_form, too_large
from openlore.vfs.errors import describe
from openlore.vfs.source import Kind, Stat

if TYPE_CHECKING:
    from openlore.vfs.path import VirtualPath
    from openlore.vfs.tree import Tree

#: How long one command may spend converting files only to learn sizes, as `ls -l` does.
_SIZING_SECONDS = 10.0
#: A file changed within this long may change again without its times showing it.
_SETTLED_SECONDS = 2.0
_MAX_REMEMBERED = 50_000

#: By a host file's path, inode, size and times: its key in the cache. It saves hashing again.
_keys: dict[tuple[object, ...], str] = {}


class NotConverted(OSError):
    """The original is damaged, encrypted, scanned or past a limit. The reason is the cause."""


class TextForms:
    """The text forms of one tree. Each method takes the original, with links followed.

    The daemon parses no document, so its trees pass `in_worker`. Given an original's path, that
    blocks until a worker has run `read_text_form`. In such a tree, the form of a file that does
    not convert is one line with the cause: SFTP clients show no error's text, and a failure would
    end the copy of a whole folder.
    """

    def __init__(self, in_worker: Callable[[str], str] | None = None) -> None:
        self._in_worker = in_worker
        self._sizing_time = 0.0

    def exists(self, original: VirtualPath) -> bool:
        """For a file whose name `may_have_text_form`."""
        if format_of(original.name) != "text" or _identity(original) in _keys:
            return True
        try:
            return has_text_form(original.name, _content(original))
        except (OSError, UnreadableDocument):
            return False

    def read(self, original: VirtualPath) -> bytes:
        """Raises `NotConverted`, or another `OSError` if the original cannot be read."""
        found = self._read(original, may_convert=True)
        assert found is not None
        return found

    def stat(self, original: VirtualPath) -> Stat:
        """The size is 0 if the file does not convert.

        Once a command has spent long on sizes, a form that is not cached has its original's size,
        so that a large folder can always be listed.
        """
        found, start = original.stat(), time.monotonic()
        try:
            form = self._read(original, may_convert=self._sizing_time < _SIZING_SECONDS)
        except OSError:
            form = b""
        self._sizing_time += time.monotonic() - start
        return Stat(Kind.FILE, found.size if form is None else len(form), found.mtime)

    def _read(self, original: VirtualPath, may_convert: bool) -> bytes | None:
        identity = _identity(original)
        try:
            if identity in _keys and (found := cache.shared.get(_keys[identity])) is not None:
                return found
            if not may_convert:
                return None
            data = _content(original)
            key = cache.key_of(original.name, data)
            if identity and identity == _identity(original):
                if len(_keys) >= _MAX_REMEMBERED:
                    _keys.clear()
                _keys[identity] = key
            if not self._in_worker:
                return cache.shared.text_form(original.name, data, key)
            found = cache.shared.get(key)
            return self._in_worker(original.path).encode() if found is None else found
        except UnreadableDocument as error:
            if self._in_worker:
                return _cause_line(original, str(error)).encode()
            raise NotConverted(errno.EIO, str(error)) from None


def read_text_form(tree: Tree, original_path: str) -> str:
    """A worker's side of `in_worker`."""
    original = tree.lookup(original_path)
    try:
        return tree.text_forms.read(original).decode()
    except NotConverted as error:
        return _cause_line(original, describe(error))


def _cause_line(original: VirtualPath, cause: str) -> str:
    return f"{printable(original.name)} could not be converted: {cause}\n"


def _content(original: VirtualPath) -> bytes:
    assert original.mount is not None
    with original.mount.source.open(original.inner) as reader:
        if (reader.size or 0) > MAX_CONVERTED_SIZE:
            raise too_large()
        return reader.read_all()


def _identity(original: VirtualPath) -> tuple[object, ...]:
    """What changes whenever the file's content does; empty if there is no such thing."""
    try:
        found = os.lstat(path := original.host_path or "")
    except OSError:
        return ()
    if time.time() - found.st_ctime < _SETTLED_SECONDS:
        return ()
    return path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
