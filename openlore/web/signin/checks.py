"""The checks on links and on sign-in steps that passkeys and OIDC share."""

import hmac

from twisted.web.server import Request

from openlore.access.credentials import links, tickets
from openlore.base.errors import Forbidden, NotFound
from openlore.web.signin.router import PageRouter

#: From the start of a passkey's or a provider's dialogue to its end.
STEP_TIME = 600


async def valid_link(router: PageRouter, purpose: links.Purpose, secret: str) -> links.Link:
    """The link, if its holder still exists and its maker still has the authority."""
    link = await router.database.read(purpose.peek, secret)
    try:
        await router.auth.rights_of(link.holder)
        rights = link.maker and await router.auth.rights_of(link.maker)
        await router.database.read(
            links.require_authority, link, rights.capabilities if rights else ()
        )
    except Forbidden as refusal:
        raise NotFound(f"this link is no longer valid: {refusal}") from None
    return link


async def start_step(
    router: PageRouter, request: Request, kind: tickets.Kind, **details: object
) -> str:
    """Store the state of a sign-in that has begun in this browser, and return its secret."""
    details["browser"] = router.auth.browser(request)
    return await router.database.write(kind.issue, STEP_TIME, details)


async def end_step(
    router: PageRouter, request: Request, kind: tickets.Kind, secret: str
) -> tickets.Details:
    """The state that `start_step` stored. It is used up even if the sign-in then fails."""
    details = await router.database.write(kind.spend, secret)
    if not hmac.compare_digest(details["browser"], router.auth.browser(request)):
        raise Forbidden("this sign-in was started in another browser, or cookies are blocked")
    return details
