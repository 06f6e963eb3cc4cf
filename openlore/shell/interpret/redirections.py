"""Carries out redirections."""

from __future__ import annotations

import errno
import re
from collections.abc import Callable, Iterable
from itertools import count
from typing import TYPE_CHECKING

from openlore.base.text import encode
from openlore.shell.errors import ArithmeticFault, ShellError
from openlore.shell.interpret.descriptors import Displaced, Stream
from openlore.shell.syntax.nodes import Redirect
from openlore.vfs.devices import descriptor_named
from openlore.vfs.errors import describe, failure, not_found
from openlore.vfs.source import Kind
from openlore.vfs.streams import BytesReader, Reader, Writer
from openlore.vfs.writing import PendingFile

if TYPE_CHECKING:
    from openlore.shell.interpret.interpreter import Interpreter

_DUPLICATE = re.compile(r"([0-9]{1,9})(-?)").fullmatch
_MOST_DESCRIPTORS = 1024
_REFUSALS = (errno.EROFS, errno.EACCES, errno.EPERM)


class _Failed(Exception):
    """A redirection could not be made, and that has been reported."""


class _Unreadable(Reader):
    """A directory: opening it succeeds, and reading fails."""

    def _fill(self) -> bytes:
        raise failure(errno.EISDIR)


def run_redirected(
    shell: Interpreter,
    redirects: Iterable[Redirect],
    run: Callable[[], int],
    *,
    keep: bool = False,
    input_failed: Callable[[], bool] | None = None,
) -> int | None:
    """Call `run` under the redirections; None if one failed. With `keep` they stay in force.

    `input_failed` is a `watch_input` from before the command's words were expanded.
    """
    input_failed = input_failed or shell.watch_input()
    displaced: Displaced = []
    status = None
    try:
        for redirect in redirects:
            _Redirection(shell, redirect, displaced, input_failed).apply()
    except _Failed:
        shell.descriptors.restore(displaced, 1)
        return None
    except BaseException:
        shell.descriptors.restore(displaced, None)
        raise
    if keep:
        return run() if shell.descriptors.discard(displaced) else None
    try:
        status = run()
    except Exception as jump:
        # `exit`, `return` and `break` leave in good order, so what was written counts.
        status = getattr(jump, "status", None)
        raise
    finally:
        committed = shell.descriptors.restore(displaced, status)
    return status if committed else None


class _Redirection:
    def __init__(
        self,
        shell: Interpreter,
        redirect: Redirect,
        displaced: Displaced,
        input_failed: Callable[[], bool],
    ) -> None:
        self._input_failed = input_failed
        self._shell = shell
        self._table = shell.descriptors
        self._redirect = redirect
        self._displaced = displaced

    def apply(self) -> None:
        operator = self._redirect.operator
        if operator.startswith("<<"):
            self._set(self._inline_text())
            return
        word = self._word()
        if operator in ("<&", ">&"):
            self._duplicate(word)
        elif operator in ("&>", "&>>"):
            self._set_both(word)
        else:
            self._set(self._open(word))

    def _inline_text(self) -> Reader:
        expander, document = self._shell.expander, self._redirect.document
        try:
            if document is None:
                text = expander.text(self._redirect.target) + "\n"
            else:
                text = expander.document(document.body) if document.expands else document.body
        except ArithmeticFault:
            raise
        except ShellError as error:
            raise self._fail(str(error)) from None
        reader = BytesReader(encode(text))
        reader.size = None  # It is a pipe in bash, and `wc` lays out its columns by that.
        return reader

    def _word(self) -> str:
        fields = self._shell.expander.fields([self._redirect.target])
        if len(fields) != 1:
            raise self._fail(f"{self._redirect.target.text}: ambiguous redirect")
        return fields[0]

    def _duplicate(self, word: str) -> None:
        redirect = self._redirect
        if word == "-":
            self._set(None)
        elif found := _DUPLICATE(word):
            source = int(found[1])
            if source == redirect.descriptor:
                return
            if (stream := self._table.get(source)) is None:
                raise self._fail(f"{source}: Bad file descriptor")
            self._set(stream)
            if found[2]:
                self._table.put(source, None)
        elif redirect.operator == ">&" and redirect.descriptor in (None, 1):
            self._set_both(word)
        else:
            raise self._fail(f"{word}: ambiguous redirect")

    def _set_both(self, word: str) -> None:
        stream = self._open(word)
        self._displaced += [self._table.displace(number, stream) for number in (1, 2)]

    def _set(self, stream: Stream | None) -> None:
        number = self._redirect.descriptor
        if isinstance(number, str):
            self._set_named(number, stream)
            return
        if number is None:
            number = 0 if self._redirect.operator[0] == "<" else 1
        self._displaced.append(self._table.displace(number, stream))
        if number >= _MOST_DESCRIPTORS:
            raise self._fail(f"{number}: Bad file descriptor")

    def _set_named(self, name: str, stream: Stream | None) -> None:
        """`{name}>file` picks a free descriptor, which outlives the command."""
        if stream is None:
            value = self._shell.state.scalar(name) or ""
            if not _DUPLICATE(value):
                raise self._fail(f"{name}: ambiguous redirect")
            number = int(value.rstrip("-"))
        else:
            number = next(n for n in count(10) if self._table.get(n) is None)
            self._shell.store.assign_to(name, str(number))
        if not self._table.put(number, stream):
            raise _Failed
        if number >= _MOST_DESCRIPTORS:
            self._table.put(number, None)
            raise self._fail(f"{name}: Too many open files")

    def _open(self, word: str) -> Stream:
        path = self._shell.absolute(word)
        try:
            if (number := descriptor_named(path)) is None:
                reads = self._redirect.operator[0] == "<"
                stream = self._reader(path) if reads else self._writer(word, path)
                return self._table.adopt(stream, word)
            if (existing := self._table.get(number)) is None:
                raise not_found()
            return existing
        except OSError as error:
            if error.errno in _REFUSALS:
                self._table.report(f"redirect: {word}: {describe(error)}\n")
                raise _Failed from None
            raise self._fail(f"{word}: {describe(error)}") from None

    def _reader(self, path: str) -> Stream:
        view = self._shell.view
        if self._redirect.operator == "<>":
            if not view.is_scratch(path) and path != "/dev/null":
                raise failure(errno.EROFS, "<> works only in /tmp")
            view.create(path, append=True).close()
            return _Rewritable(self._shell, path)
        return _Unreadable() if view.is_directory(path) else view.open(path)

    def _writer(self, word: str, path: str) -> Writer:
        view, operator = self._shell.view, self._redirect.operator
        append = operator.endswith(">>")
        guarded = "noclobber" in self._shell.state.options and not append and operator != ">|"
        if guarded and view.kind(path) is Kind.FILE:
            raise failure(errno.EEXIST, "cannot overwrite existing file")
        writer = view.create(
            path,
            append=append,
            notify=lambda news: self._table.report(f"redirect: {word} {news}\n"),
        )
        if isinstance(writer, PendingFile):
            writer.input_failed = self._input_failed
        return writer

    def _fail(self, message: str) -> _Failed:
        self._shell.complain(message)
        return _Failed()


class _Rewritable(Reader, Writer):
    """A scratch file opened with `<>`: reads and writes share one position."""

    def __init__(self, shell: Interpreter, path: str) -> None:
        super().__init__()
        self._view = shell.view
        self._path = path
        self._offset = 0

    def _fill(self) -> bytes:
        data = self._view.read_bytes(self._path)[self._offset :]
        self._offset += len(data)
        return data

    def write(self, data: bytes) -> None:
        start = self._offset - (len(self._buffer) - self._start)
        self._buffer, self._start, self._offset = b"", 0, start + len(data)
        old = self._view.read_bytes(self._path)
        with self._view.create(self._path) as writer:
            writer.write(old[:start] + data + old[self._offset :])

    def close(self, failed: bool = False) -> None:
        Reader.close(self)
