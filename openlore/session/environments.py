"""Describes a caller's view to a worker, at a cost that does not grow with the view.

A member of 500 projects has thousands of mounts. Each large value is packed once and named by its
digest, and a worker is sent only the values that it does not hold yet.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, partial
from hashlib import blake2b
from operator import is_
from typing import Any, TypeVar

from attrs import frozen

from openlore.access.policy.docsets import Rights
from openlore.base.background import Background
from openlore.base.messages import pack, to_plain

_Value = TypeVar("_Value")
#: What a value was derived from, and the value.
_Slot = tuple[Sequence[Any], Any]

_RIGHTS_KEPT = 512
#: In docsets.
_LARGE_VIEW = 30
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

    def __init__(self, reactor: Any) -> None:
        self._background = Background(reactor)
        self._slots: Callable[[Rights], dict[Hashable, _Slot]]
        self._slots = lru_cache(_RIGHTS_KEPT)(lambda rights: {})

    async def get(
        self, rights: Rights, name: Hashable, derive: Callable[..., _Value], *origins: Any
    ) -> _Value:
        """`derive(*origins)`, computed anew unless they are the very objects of the last call.

        For a large view it is computed in a thread.
        """
        slots = self._slots(rights)
        slot = _current_slot(slots, name, origins)
        if slot is None:
            compute = partial(_derive_unless_known, slots, name, derive, origins)
            is_large = len(rights.holdings) > _LARGE_VIEW
            key = (rights, name, *map(id, origins))
            slot = await self._background.run(key, compute) if is_large else compute()
        value: _Value = slot[1]
        return value


def _derive_unless_known(
    slots: dict[Hashable, _Slot], name: Hashable, derive: Callable[..., Any], origins: Sequence[Any]
) -> _Slot:
    slot = _current_slot(slots, name, origins)
    if slot is None:
        slot = slots[name] = origins, derive(*origins)
    return slot


def _current_slot(
    slots: dict[Hashable, _Slot], name: Hashable, origins: Sequence[Any]
) -> _Slot | None:
    """The slot for `name`, if its value was derived from these very objects."""
    slot = slots.get(name)
    return slot if slot is not None and all(map(is_, slot[0], origins)) else None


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
