"""Two versions of a file, compared in a worker."""

import base64
from typing import Any

from openlore.web.responses import HttpError
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.router import PageRouter


async def difference(
    router: PageRouter, viewer: SignedInRequest, old: bytes, new: bytes
) -> dict[str, Any]:
    """For `difference.html`. `partial` says that the rows are not the whole of it."""
    too_large = {"rows": [], "partial": True, "binary": False}
    if len(old) + len(new) > router.web.settings.limits.command_size // 2:
        return too_large
    try:
        sides = (base64.b64encode(side).decode() for side in (old, new))
        found: dict[str, Any] = await router.in_worker(viewer, "difference", *sides)
    except HttpError as error:
        if error.status != 500:
            raise
        return too_large
    return found
