"""The embeddings of one ranked segment's passages, in a file that is filled in place.

    count, size | keys | signs | scales | values

`values` are a vector's components as bytes, which its scale turns back. The scale is written last,
and is zero until then, so workers can map the file while it is being filled. `signs` has one bit
for each component, in columns of 64: comparing those finds the few vectors worth multiplying.
"""

import mmap
import struct
from functools import lru_cache
from pathlib import Path

import numpy
from numpy.typing import NDArray

from openlore.base.files import write_atomically
from openlore.search.ranked.postings import Integers

Reals = NDArray[numpy.float32]

_HEADER = struct.Struct("=2Q")


class Vectors:
    """An open file of embeddings. Raises `OSError`, or `ValueError` if it is damaged."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        with path.open("r+b" if writable else "rb") as file:
            access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
            data = mmap.mmap(file.fileno(), 0, access=access)
        count, size = _HEADER.unpack(data[: _HEADER.size].ljust(_HEADER.size))
        tables, position = [], _HEADER.size
        for kind, length in _tables(count, size):
            tables.append(numpy.frombuffer(data, kind, length, position))
            position += tables[-1].nbytes
        self.size: int = size
        #: The hash of each passage's text.
        self.keys: NDArray[numpy.uint64] = tables[0]
        self._signs = tables[1].reshape(-(-size // 64), count)
        self._scales: Reals = tables[2]
        self._values = tables[3].reshape(count, size)

    @staticmethod
    def create(path: Path, keys: NDArray[numpy.uint64], size: int) -> None:
        """Make a file with room for a vector of `size` for each key, or raise `FileExistsError`."""
        room = sum(numpy.dtype(kind).itemsize * n for kind, n in _tables(len(keys), size)[1:])
        content = _HEADER.pack(len(keys), size) + keys.tobytes() + bytes(room)
        write_atomically(path, content, overwrite=False)

    def filled(self) -> NDArray[numpy.bool_]:
        """For each passage, whether it has its vector by now."""
        return self._scales > 0

    def put(self, passages: Integers, vector: Reals) -> None:
        """Give these passages one vector."""
        scale = max(float(numpy.abs(vector).max()), 1e-9) / 127
        self._values[passages] = numpy.round(vector / scale)
        self._signs[:, passages] = _signs_of(vector)[:, None]
        self._scales[passages] = scale

    def copy(self, passages: Integers, source: "Vectors", its_passages: Integers) -> None:
        """Give each passage the vector of the corresponding one of `source`."""
        self._values[passages] = source._values[its_passages]
        self._signs[:, passages] = source._signs[:, its_passages]
        self._scales[passages] = source._scales[its_passages]

    def erase(self, passages: NDArray[numpy.bool_]) -> None:
        """Leave no trace of these passages' vectors."""
        self._scales[passages] = 0
        self._values[passages] = 0
        self._signs[:, passages] = 0
        self.keys[passages] = 0

    def distances(self, query: Reals) -> NDArray[numpy.uint16]:
        """For each passage, in how many components its sign differs from the query's."""
        total = numpy.zeros(len(self.keys), numpy.uint16)
        for column, bits in zip(self._signs, _signs_of(query), strict=True):
            total += numpy.bitwise_count(column ^ bits)
        return total

    def cosines(self, passages: Integers, query: Reals) -> Reals:
        """With the query. Zero for a passage that has no vector yet."""
        cosines: Reals = self._values[passages].astype(numpy.float32) @ query
        return cosines * self._scales[passages]


def _tables(count: int, size: int) -> list[tuple[str, int]]:
    return [("u8", count), ("u8", count * -(-size // 64)), ("f4", count), ("i1", count * size)]


def _signs_of(vector: Reals) -> NDArray[numpy.uint64]:
    signs = numpy.zeros(-(-len(vector) // 64) * 64, bool)
    signs[: len(vector)] = vector > 0
    return numpy.packbits(signs).view(numpy.uint64)


def open_vectors(path: Path) -> Vectors | None:
    """For reading. None if the file is not there yet, or is damaged."""
    try:
        status = path.stat()
        return _open(path, status.st_ino, status.st_size)
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=64)
def _open(path: Path, *identity: int) -> Vectors:
    return Vectors(path)
