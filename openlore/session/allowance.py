"""Memory that all sessions share."""

from collections.abc import Hashable


class Allowance:
    """A total of bytes, of which each holder has a share."""

    def __init__(self, total: int) -> None:
        self._free = total
        self._shares: dict[Hashable, int] = {}

    def resize(self, holder: Hashable, size: int, *, force: bool = False) -> bool:
        """Set the holder's share. False if it would grow past the total, unless `force`."""
        growth = size - self._shares.get(holder, 0)
        if growth > max(self._free, 0) and not force:
            return False
        self._free -= growth
        if size:
            self._shares[holder] = size
        else:
            self._shares.pop(holder, None)
        return True
