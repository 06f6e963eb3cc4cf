"""Passes refusals and file errors between the daemon and a worker."""

from openlore.base.errors import Refusal
from openlore.session.worker.messages import Failure
from openlore.vfs.errors import describe, failure
from openlore.vfs.writing import Conflict


def to_failure(error: Refusal | OSError) -> Failure:
    if isinstance(error, OSError):
        return Failure(describe(error), error.errno or 0, isinstance(error, Conflict))
    return Failure(str(error))


def from_failure(sent: Failure) -> Refusal | OSError:
    if sent.errno is None:
        return Refusal(sent.reason)
    return Conflict(sent.errno, sent.reason) if sent.conflict else failure(sent.errno, sent.reason)
