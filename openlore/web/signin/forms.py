"""Forms: reading their fields, checking their CSRF token, and acting once on a repeat."""

import base64
import hmac
import json
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any
from urllib.parse import parse_qsl

from attrs import asdict, field, frozen
from cryptography.fernet import Fernet
from sqlalchemy import Connection, delete, insert, select, update
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.web.server import Request

from openlore.base.errors import Forbidden, Refusal, StateConflict
from openlore.db.account_schema import tickets
from openlore.db.threads import ThreadedDatabase
from openlore.mcp import jsonrpc
from openlore.web.responses import HttpError, body

LARGEST_BODY = 64 * 1024

#: Seconds for which the same form, sent again, gets the first one's result.
_REPEAT_WINDOW = 60
_POLL_SECONDS = 0.1


class Form(dict[str, str]):
    """The fields of a posted form. One that was not sent is empty."""

    def __init__(self, request: Request, csrf: str, token_field: str = "csrf") -> None:
        """Raises `Forbidden` unless `token_field` holds `csrf`.

        Both may end in a dot and a value that tells one rendering of a page from the next.
        """
        self.text = small_body(request).decode("utf-8", "replace")
        self._pairs = parse_qsl(self.text)
        super().__init__(self._pairs)
        sent, expected = (token.partition(".")[0].encode() for token in (self[token_field], csrf))
        if not hmac.compare_digest(sent, expected):
            raise Forbidden("this form is not from this browser session; reload the page")

    def __missing__(self, name: str) -> str:
        return ""

    def every(self, name: str) -> list[str]:
        """All values of a field that can repeat, such as a group of checkboxes."""
        return [value for key, value in self._pairs if key == name]


@frozen
class FormResult:
    """What a form did, and where the browser goes next."""

    #: A sentence for the next page and the audit log.
    notice: str
    location: str = ""
    #: A secret to show once, on the form's own page, in place of a redirect.
    secret: str = field(default="", repr=False)
    #: False for a change to a file, which is recorded already.
    audited: bool = True


@frozen
class Submissions:
    """Gives a form that is sent twice, as by a double click, the result of the first time.

    The browser drops its first request when it sends the second, so the work goes on without it.
    The result waits in the database, encrypted under the session's cookie, for any node to find.
    """

    database: ThreadedDatabase
    clock: Any

    async def once(
        self, cookie: str, submission: str, work: Callable[[], Awaitable[FormResult]]
    ) -> FormResult:
        """The result of `work`, or of its earlier run for an equal `submission`."""
        key = hmac.digest(cookie.encode(), b"form " + submission.encode(), "sha256").hex()
        cipher = cipher_for(cookie)
        for _ in range(round(_REPEAT_WINDOW / _POLL_SECONDS)):
            if sealed := await _uncancellable(self._run_if_first(key, cipher, work)):
                return FormResult(**json.loads(cipher.decrypt(sealed)))
            await deferLater(self.clock, _POLL_SECONDS)
        raise StateConflict("this form was sent twice, and the first is still being handled")

    async def _run_if_first(
        self, key: str, cipher: Fernet, work: Callable[[], Awaitable[FormResult]]
    ) -> str:
        """The encrypted result; empty while another request is at work on it."""
        earlier = await self.database.write(_claim, key)
        if earlier is not None:
            return earlier
        try:
            result = await work()
        except Exception:
            await self.database.write(_release, key)
            raise
        sealed = cipher.encrypt(json.dumps(asdict(result)).encode()).decode()
        await self.database.write(_keep, key, sealed)
        return sealed


def cipher_for(cookie: str) -> Fernet:
    """A cipher for a secret that must wait in the database, with a key from a browser's cookie."""
    return Fernet(base64.urlsafe_b64encode(hmac.digest(cookie.encode(), b"seal", "sha256")))


def small_body(request: Request, limit: int = LARGEST_BODY) -> bytes:
    """The body of a request that has no reason to be large. Raises 413."""
    data = body(request)
    if len(data) > limit:
        raise HttpError(413, f"The body is larger than {limit} bytes.")
    return data


def json_object(request: Request, limit: int = LARGEST_BODY) -> dict[str, Any]:
    """The JSON object in a request's body; empty if there is no body. Raises a `Refusal`."""
    try:
        fields = jsonrpc.loads(small_body(request, limit) or b"{}")
    except ValueError as error:
        raise Refusal(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise Refusal("the body must be a JSON object")
    return fields


def _uncancellable(work: Coroutine[Any, Any, str]) -> Deferred[str]:
    """Cancelling the returned Deferred ends the wait, and not the work."""
    waiter: Deferred[str] = Deferred()
    Deferred.fromCoroutine(work).addBoth(
        lambda result: None if waiter.called else waiter.callback(result)
    )
    return waiter


def _claim(connection: Connection, key: str) -> str | None:
    """None for the first to come; for later ones the result, or "" while there is none."""
    now = time.time()
    current = select(tickets.c.details).where(tickets.c.hash == key, tickets.c.expires > now)
    if (details := connection.scalar(current)) is not None:
        return str(details.get("result", ""))
    _release(connection, key)
    row = {"hash": key, "kind": "form", "details": {}, "expires": now + _REPEAT_WINDOW}
    connection.execute(insert(tickets), row)
    return None


def _keep(connection: Connection, key: str, sealed: str) -> None:
    own = update(tickets).where(tickets.c.hash == key)
    connection.execute(own.values(details={"result": sealed}))


def _release(connection: Connection, key: str) -> None:
    connection.execute(delete(tickets).where(tickets.c.hash == key))
