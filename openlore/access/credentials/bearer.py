"""The old wiring's name for `StoredCredentials`."""

from openlore.access.control import Access, Directory
from openlore.access.credentials.stored import StoredCredentials
from openlore.db.threads import ThreadedDatabase


class TokenDirectory(Directory):
    def __init__(self, database: ThreadedDatabase) -> None:
        self._database = database

    def attach(self, access: Access) -> None:
        StoredCredentials(access, self._database, None)
