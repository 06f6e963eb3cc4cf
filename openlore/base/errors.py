"""The errors that every layer shares: bad settings, and refused operations."""

import math

#: Seconds after which a client should try again, where nothing tells a better time.
USUAL_WAIT = 5


class ConfigError(Exception):
    """The operator's input is wrong. The message is one line that says where and why."""


class Refusal(Exception):
    """An operation was refused. The text is for the caller; `status` is the HTTP status."""

    status = 400


class Unauthenticated(Refusal):
    """The caller has no valid credential: none was given, or it expired or was revoked."""

    status = 401


class Forbidden(Refusal):
    """The caller is known, but lacks the right."""

    status = 403


class NotFound(Refusal):
    """The thing does not exist, or the caller may not know that it does."""

    status = 404


class StateConflict(Refusal):
    """The operation does not fit the current state, as with a name that is taken."""

    status = 409


class Expired(Refusal):
    """A one-time secret has expired or was already used."""

    status = 410


class Busy(Refusal):
    """The caller should try again later. `too_often` blames its rate, not the server's load."""

    status = 503

    def __init__(self, cause: str, wait: float = USUAL_WAIT, too_often: bool = False) -> None:
        self.retry_after = max(1, math.ceil(wait))
        self.too_often = too_often
        super().__init__(f"{cause}; try again in {self.retry_after} s")
