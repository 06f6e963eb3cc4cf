"""Bearer tokens as a way to be a principal."""

import time
from contextlib import suppress

from openlore.access.control import Directory
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller, Principal
from openlore.base.errors import Unauthenticated
from openlore.db import tokens
from openlore.db.database import Unavailable
from openlore.db.threads import ThreadedDatabase

_CREDENTIAL = "token:"
_NOTE_USE_EVERY = 60


class TokenDirectory(Directory):
    def __init__(self, database: ThreadedDatabase) -> None:
        self._database = database

    async def identify_token(self, token: str) -> Principal | None:
        """An expired or revoked token is still identified, so that `amend` can say why not."""
        found = await self._database.read(tokens.by_secret, token)
        if found is None:
            return None
        now = time.time()
        if not found.fault(now) and now - (found.last_used or 0) > _NOTE_USE_EVERY:
            with suppress(Unavailable):
                await self._database.write(tokens.note_use, found.id)
        return Principal(found.principal_id, found.principal_name, _CREDENTIAL + found.id, found.id)

    async def amend(self, caller: Caller, rights: Rights) -> Rights:
        credential = caller.principal.credential if caller.principal else ""
        if credential.startswith(_CREDENTIAL):
            found = await self._database.read(tokens.by_id, credential.removeprefix(_CREDENTIAL))
            if fault := found.fault(time.time()) if found else "unknown":
                raise Unauthenticated(f"the token is {fault}")
        return rights
