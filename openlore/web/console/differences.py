"""Two versions of a file, compared in a worker."""

from typing import Any

from openlore.session.session import CallFailed
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.router import PageRouter


async def difference(
    router: PageRouter, viewer: SignedInRequest, old: bytes, new: bytes
) -> dict[str, Any]:
    """The rows for `difference.html`. Its `partial` is true if they are not the whole change."""
    too_large = {"rows": [], "partial": True, "binary": False}
    if len(old) + len(new) > router.web.settings.limits.command_size // 2:
        return too_large
    try:
        found: dict[str, Any] = await router.in_worker(viewer, "difference", old, new)
    except CallFailed as failure:
        if failure.busy:
            raise
        return too_large
    return found
