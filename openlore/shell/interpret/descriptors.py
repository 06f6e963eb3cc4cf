"""A shell's table of descriptors. A stream that the shell opened closes when no table holds it."""

from __future__ import annotations

from typing import TypeVar

from attrs import define

from openlore.base.text import encode
from openlore.shell.call import Streams
from openlore.vfs.errors import describe
from openlore.vfs.streams import Reader, Writer

Stream = Reader | Writer
S = TypeVar("S", bound=Stream)

#: Descriptors with what they held before a redirection, oldest first.
Displaced = list[tuple[int, Stream | None]]


@define
class _Opened:
    label: str
    holders: int = 0


class Descriptors:
    """One shell's open streams by number. Its forks share the count of each stream's holders."""

    def __init__(self, streams: Streams, opened: dict[Stream, _Opened] | None = None) -> None:
        self.streams = streams
        self._opened = {} if opened is None else opened
        for stream in streams.descriptors.values():
            self._hold(stream)

    def fork(self, streams: Streams | None = None) -> Descriptors:
        return Descriptors(streams or self.streams, self._opened)

    def get(self, number: int) -> Stream | None:
        return self.streams.descriptors.get(number)

    def adopt(self, stream: S, label: str = "") -> S:
        """Take charge of closing `stream`, which must now be put in a table."""
        self._opened[stream] = _Opened(label)
        return stream

    def displace(self, number: int, stream: Stream | None) -> tuple[int, Stream | None]:
        """Set a descriptor. The result goes to `restore` or `discard` later."""
        previous = self.get(number)
        self._hold(stream)
        self.streams = self.streams.replacing({number: stream})
        return number, previous

    def put(self, number: int, stream: Stream | None) -> bool:
        """Set a descriptor for good. Like the methods below, returns False if a write was lost."""
        return self.discard([self.displace(number, stream)])

    def restore(self, displaced: Displaced, status: int | None) -> bool:
        """`status` is the command's, or None if it was cut short and its files must not commit."""
        current = [self.get(number) for number in dict(displaced)]
        oldest = dict(reversed(displaced))
        self.streams = self.streams.replacing(oldest)
        seen: set[int] = set()
        for number, stream in displaced:
            if number in seen:
                current.append(stream)
            seen.add(number)
        return self._release_all(current, status)

    def discard(self, displaced: Displaced) -> bool:
        return self._release_all([stream for _, stream in displaced], 0)

    def close(self, status: int | None) -> bool:
        held = dict(self.streams.descriptors)
        # Standard error goes last, to carry word of any file that could not be committed.
        errors = held.pop(2, None)
        succeeded = self._release_all([*held.values(), errors], status)
        self.streams = Streams({})
        return succeeded

    def abort_all(self) -> None:
        """Drop everything that this table or any of its forks still has open."""
        while self._opened:
            stream, _ = self._opened.popitem()
            stream.abort() if isinstance(stream, Writer) else stream.close()

    def _hold(self, stream: Stream | None) -> None:
        if stream in self._opened:
            self._opened[stream].holders += 1

    def _release_all(self, streams: list[Stream | None], status: int | None) -> bool:
        outcomes = [self._release(stream, status) for stream in streams if stream in self._opened]
        return all(outcomes)

    def _release(self, stream: Stream, status: int | None) -> bool:
        opened = self._opened[stream]
        opened.holders -= 1
        if opened.holders:
            return True
        del self._opened[stream]
        if isinstance(stream, Reader):
            stream.close()
        elif status is None:
            stream.abort()
        else:
            try:
                stream.close(failed=status != 0)
            except OSError as error:
                self.report(f"redirect: {opened.label}: {describe(error)}\n")
                return False
        return True

    def report(self, text: str) -> None:
        """Write to standard error, if there is one."""
        try:
            self.streams.writer(2).write(encode(text))
        except OSError:
            return
