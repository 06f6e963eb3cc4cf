"""The host paths at which one docset ends because another begins."""

from bisect import bisect_left
from collections.abc import Iterable

from attrs import Factory, evolve, frozen

from openlore.access.policy.docsets import DocsetPath


@frozen
class Boundaries:
    """Real host paths, with links resolved as they were when each was added."""

    _sorted: list[str] = Factory(list)
    #: Shared with all that are made from this one.
    _real: dict[DocsetPath, DocsetPath] = Factory(dict)

    def with_paths(self, host_paths: Iterable[str]) -> "Boundaries":
        """These boundaries and the real paths `host_paths`."""
        return evolve(self, sorted=sorted([*self._sorted, *host_paths]))

    def with_places(self, places: Iterable[DocsetPath]) -> "Boundaries":
        """These boundaries and those of `places`."""
        return self.with_paths(self.real(place).host_path for place in places)

    def real(self, place: DocsetPath) -> DocsetPath:
        """`place` with its links resolved."""
        if place.store.managed:
            return place
        if not place.subtree:
            return place.real()
        if place not in self._real:
            self._real[place] = place.real()
        return self._real[place]

    def inside(self, place: DocsetPath) -> tuple[str, ...]:
        """The boundaries strictly below the real `place`, as paths from the root of its store."""
        prefix, paths = place.host_path.rstrip("/"), self._sorted
        # "0" is the character after "/".
        below = paths[bisect_left(paths, prefix + "/") : bisect_left(paths, prefix + "0")]
        start = len(place.store.root.rstrip("/")) + 1
        return tuple(dict.fromkeys(path[start:] for path in below if path[start:]))
