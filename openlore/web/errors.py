"""The one mapping from the errors of every layer to HTTP statuses."""

import errno

from werkzeug.exceptions import HTTPException

from openlore.base.errors import Busy, Refusal
from openlore.session.session import CallFailed
from openlore.vfs.errors import describe
from openlore.vfs.writing import Conflict
from openlore.web.responses import HttpError, sentence

_MISSING = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
_STATUS_BY_ERRNO = {
    errno.EACCES: 403,
    errno.EPERM: 403,
    errno.EROFS: 403,
    errno.EEXIST: 409,
    errno.EISDIR: 409,
    errno.ENOTEMPTY: 409,
    errno.EINVAL: 400,
    errno.EFBIG: 413,
    errno.ENOSPC: 507,
    errno.EDQUOT: 507,
}


def as_http_error(error: BaseException) -> HttpError | None:
    """The response for an error that a route raised, or None if the error is a bug of ours."""
    match error:
        case HttpError():
            return error
        case HTTPException():
            return _routing_error(error)
        case Busy():
            return busy_error(error)
        case Refusal():
            return HttpError(error.status, sentence(str(error)))
        case CallFailed():
            return HttpError(503 if error.busy else 500, f"This failed: {error}.")
        case Conflict():
            return HttpError(409, sentence(describe(error)))
        case OSError() if error.errno in _MISSING:
            return HttpError(404, "There is no such file or folder.")
        case OSError():
            return HttpError(_STATUS_BY_ERRNO.get(error.errno or 0, 503), sentence(describe(error)))
    return None


def busy_error(busy: Busy) -> HttpError:
    """429 if the caller's own rate is the cause, or else 503, with `Retry-After`."""
    status = 429 if busy.too_often else 503
    return HttpError(status, str(busy), {"Retry-After": str(busy.retry_after)})


def _routing_error(error: HTTPException) -> HttpError:
    headers = dict(error.get_response({}).headers)
    kept: dict[str, str] = {
        name: headers[name] for name in ("Allow", "Location") if name in headers
    }
    if error.code == 405:
        return HttpError(405, f"This address answers only to {kept['Allow']}.", kept)
    return HttpError(error.code or 500, "There is nothing at this address.", kept)
