"""The limit on open SFTP handles."""

import errno

from openlore.access.traffic.admission import Traffic
from openlore.vfs.errors import failure


class HandleCount:
    """Counts the handles of all of one connection's SFTP channels."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self.open = 0

    def take(self) -> None:
        """Count one more. Raises `OSError` at the limit."""
        if self.open >= self._traffic.limits.sftp_handles:
            raise failure(errno.EMFILE, self._traffic.hit("sftp_handles"))
        self.open += 1

    def release(self) -> None:
        self.open -= 1
