"""Describes a caller's view to a worker, at a cost that does not grow with the view.

A member of 500 projects has thousands of mounts. Each large value is packed once and named by its
digest, and a worker is sent only the values that it does not hold yet.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeVar

from attrs import frozen

from openlore.access.policy.docsets import Rights
from openlore.base.messages import pack, to_plain

_Origin = TypeVar("_Origin")

_RIGHTS_KEPT = 512
_VALUES_PER_WORKER = 128


@frozen
class Packed:
    digest: str
    data: bytes


class PackedValues:
    """Remembers the packed form of each named value that is derived from a caller's rights."""

    def __init__(self) -> None:
        self._slots: Callable[[Rights], dict[str, tuple[object, Packed]]]
        self._slots = lru_cache(_RIGHTS_KEPT)(lambda rights: {})

    def get(
        self,
        rights: Rights,
        name: str,
        origin: _Origin,
        derive: Callable[[_Origin], Any] = lambda origin: origin,
    ) -> Packed:
        """`derive(origin)`, packed anew unless `origin` is the very object of the last call."""
        slots = self._slots(rights)
        if name not in slots or slots[name][0] is not origin:
            data = pack(to_plain(derive(origin)))
            slots[name] = origin, Packed(blake2b(data, digest_size=16).hexdigest(), data)
        return slots[name][1]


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
