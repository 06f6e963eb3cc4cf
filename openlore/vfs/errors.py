"""Builds filesystem errors: `OSError`s with a number and a reason, and never a host path."""

import errno
import os


def failure(number: int, reason: str | None = None) -> OSError:
    return OSError(number, reason or os.strerror(number))


def not_found() -> OSError:
    return failure(errno.ENOENT)


def read_only() -> OSError:
    return failure(errno.EROFS, "read-only filesystem")


def describe(error: OSError) -> str:
    """Return an error's reason alone, as it is printed after `cat: NAME: `."""
    return error.strerror or os.strerror(error.errno or errno.EIO)
