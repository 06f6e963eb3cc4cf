"""What can go wrong with the database, in words fit for a client."""

import errno
import os

from sqlalchemy.exc import DBAPIError
from twisted.logger import Logger

log = Logger()

AWAY = "the database is not available; try again"
UNSURE = "the database did not confirm this, so it may or may not be done; look before you retry"

# PostgreSQL's SQLSTATE classes for a value that it cannot hold and one too long to index.
_BAD_VALUE, _TOO_LONG = "22", "54"
# Errors that trying again does not cure, so the database must not be called unavailable.
_BAD_STATEMENT = ("42", "XX")
_SQLITE_FAULTS = ("too large", "too many", "no such", "syntax error", "malformed")


class Unavailable(OSError):
    """The database cannot be reached or written."""


def translated(error: DBAPIError, committing: bool) -> OSError:
    """The driver's error as an `OSError`. `committing`: it came from the COMMIT of a write."""
    state = getattr(error.orig, "sqlstate", None) or ""
    if state == "53100" or "disk is full" in str(error.orig):
        return Unavailable(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if state.startswith(_BAD_VALUE) or "NUL (0x00)" in str(error.orig):
        return OSError(errno.EINVAL, "the database cannot hold this text")
    if state.startswith(_TOO_LONG):
        return OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
    if state.startswith(_BAD_STATEMENT) or any(each in str(error.orig) for each in _SQLITE_FAULTS):
        log.error("the database refused a statement: {cause}", cause=error.orig)
        return OSError(errno.EIO, "the database refused this; the server's log has the cause")
    return Unavailable(errno.EIO, UNSURE if committing and error.connection_invalidated else AWAY)


def cause_of(error: OSError) -> str:
    """The error's cause in one line, with the driver's details. Never show it to a client."""
    return str(getattr(error.__cause__, "orig", None) or error.strerror).strip().splitlines()[0]
