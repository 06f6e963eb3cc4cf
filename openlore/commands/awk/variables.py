"""Assignable places (lvalues): variables, elements and fields. Each has a `value` attribute."""

from collections.abc import Callable
from typing import Protocol

from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.record import Record
from openlore.commands.awk.values import UNSET, Array, Unset, Value


class Place(Protocol):
    value: Value


class Cell:
    """A variable. A parameter has one cell too, whose value is saved around each call."""

    __slots__ = ("value",)

    def __init__(self, value: Value = UNSET) -> None:
        self.value = value


class ComputedVariable:
    """A built-in variable that has an effect when it is set."""

    __slots__ = ("get", "set")

    def __init__(self, get: Callable[[], Value], set_: Callable[[Value], None]) -> None:
        self.get = get
        self.set = set_

    @property
    def value(self) -> Value:
        return self.get()

    @value.setter
    def value(self, value: Value) -> None:
        self.set(value)


class ElementPlace:
    __slots__ = ("_array", "_key")

    def __init__(self, array: Array, key: str) -> None:
        self._array = array
        self._key = key

    @property
    def value(self) -> Value:
        return self._array.setdefault(self._key, UNSET)

    @value.setter
    def value(self, value: Value) -> None:
        self._array[self._key] = value


class FieldPlace:
    __slots__ = ("_index", "_record", "_to_text")

    def __init__(self, record: Record, index: int, to_text: Callable[[Value], str]) -> None:
        self._record = record
        self._index = index
        self._to_text = to_text

    @property
    def value(self) -> Value:
        return self._record.field_value(self._index)

    @value.setter
    def value(self, value: Value) -> None:
        self._record.set_field(self._index, self._to_text(value), value)

    def extend_record(self) -> None:
        """Raise NF to include this field, leaving $0 as it is.

        gawk does so when the target of sub or gsub is beyond NF, even if nothing matches.
        """
        record = self._record
        if self._index > len(record.parts()):
            line = record.line
            record.resize(self._index)
            record.line = line


def array_in(place: Place, name: str) -> Array:
    """The array that a place holds; a place that is still unset becomes one."""
    value = place.value
    if type(value) is dict:
        return value
    if type(value) is not Unset:
        raise FatalError(f"attempt to use scalar `{name}' as an array")
    array: Array = {}
    if value is not UNSET:
        value.array = array
    place.value = array
    return array
