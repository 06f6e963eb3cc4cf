"""Describes a caller's view to a worker, at a cost that does not grow with the view.

A member of 500 projects has thousands of mounts. Each large value is packed once and named by its
digest, and a worker is sent only the values that it does not hold yet.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from operator import is_
from typing import Any, TypeVar

from attrs import frozen

from openlore.access.policy.docsets import Rights
from openlore.base.messages import pack, to_plain

_Value = TypeVar("_Value")

_RIGHTS_KEPT = 512
_VALUES_PER_WORKER = 128


@frozen
class Packed:
    """A value in the form in which it is sent."""

    digest: str
    data: bytes

    @classmethod
    def of(cls, value: object) -> "Packed":
        data = pack(to_plain(value))
        return cls(blake2b(data, digest_size=16).hexdigest(), data)


class DerivedValues:
    """Remembers named values that are derived from a caller's rights."""

    def __init__(self) -> None:
        self._slots: Callable[[Rights], dict[object, tuple[tuple[object, ...], Any]]]
        self._slots = lru_cache(_RIGHTS_KEPT)(lambda rights: {})

    def get(
        self, rights: Rights, name: object, derive: Callable[..., _Value], *origins: Any
    ) -> _Value:
        """`derive(*origins)`, computed anew unless they are the very objects of the last call."""
        slots = self._slots(rights)
        if name not in slots or not all(map(is_, slots[name][0], origins)):
            slots[name] = origins, derive(*origins)
        value: _Value = slots[name][1]
        return value


class WorkerCache:
    """The daemon's record of the values that one worker holds."""

    def __init__(self) -> None:
        self._held: OrderedDict[str, None] = OrderedDict()

    def require(self, values: Iterable[Packed]) -> tuple[dict[str, bytes], list[str]]:
        """What to send so that it holds `values`, and the digests that it should drop."""
        missing = {}
        for value in values:
            if value.digest not in self._held:
                missing[value.digest], self._held[value.digest] = value.data, None
            self._held.move_to_end(value.digest)
        surplus = range(len(self._held) - _VALUES_PER_WORKER)
        return missing, [self._held.popitem(last=False)[0] for _ in surplus]
