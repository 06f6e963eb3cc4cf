"""The two kinds of array. Both are shared between a shell and its subshells until one writes."""

from __future__ import annotations

from functools import lru_cache

from openlore.base.text import encode

Key = int | str

_FIRST_TABLE_SIZE = 1024


class Array:
    """Elements by key. Only its `owner` may change it; others copy it first."""

    def __init__(self, elements: dict[Key, str] | None = None) -> None:
        self.elements = elements or {}
        self.owner: object = None
        """The one set of variables that may change this array in place."""
        self._order: list[Key] | None = None

    def keys(self) -> list[Key]:
        """The keys in the order in which bash lists them. The list is not to be changed."""
        if self._order is None:
            self._order = self._ordered()
        return self._order

    def values(self) -> list[str]:
        return [self.elements[key] for key in self.keys()]

    def put(self, key: Key, value: str) -> None:
        if key not in self.elements:
            self._order = None
        self.elements[key] = value

    def remove(self, key: Key) -> None:
        if self.elements.pop(key, None) is not None:
            self._order = None

    def copy(self) -> Array:
        return type(self)(dict(self.elements))

    def _ordered(self) -> list[Key]:
        raise NotImplementedError


class IndexedArray(Array):
    """An array with integer keys, which may be sparse."""

    def __init__(self, elements: dict[Key, str] | None = None) -> None:
        super().__init__(elements)
        self._end: int | None = None

    @classmethod
    def of(cls, values: list[str], start: int = 0) -> IndexedArray:
        return cls(dict(enumerate(values, start)))

    @property
    def end(self) -> int:
        """One more than the highest index."""
        if self._end is None:
            self._end = int(max(self.elements, default=-1)) + 1
        return self._end

    def put(self, key: Key, value: str) -> None:
        super().put(key, value)
        self._end = max(self.end, int(key) + 1)

    def remove(self, key: Key) -> None:
        super().remove(key)
        if self._end == int(key) + 1:
            self._end = int(key) if int(key) - 1 in self.elements else None

    def _ordered(self) -> list[Key]:
        return sorted(self.elements)


class AssociativeArray(Array):
    """An array with string keys, listed in the order of bash's hash table."""

    def _ordered(self) -> list[Key]:
        size = _FIRST_TABLE_SIZE
        oldest_first: list[Key] = []
        for key in self.elements:
            if len(oldest_first) >= 2 * size:
                oldest_first = _table_order(oldest_first, size)
                size *= 4
            oldest_first.append(key)
        return _table_order(oldest_first, size)


def _table_order(oldest_first: list[Key], size: int) -> list[Key]:
    newest_first = oldest_first[::-1]
    return sorted(newest_first, key=lambda key: _hash(key) % size)


@lru_cache(maxsize=1 << 16)
def _hash(key: str) -> int:
    """32-bit FNV-1 over signed bytes."""
    value = 2166136261
    for byte in encode(key):
        value = (value * 16777619 ^ (byte - 256 if byte > 127 else byte)) & 0xFFFFFFFF
    return value
