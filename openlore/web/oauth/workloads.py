"""Workload identity: a CI job's OIDC token is exchanged for an access token (RFC 7523)."""

import json
import time
from collections.abc import Iterable
from typing import Any

from joserfc import jws
from joserfc.errors import JoseError
from sqlalchemy import Connection

from openlore.access.accounts.model import new_id
from openlore.access.credentials import oauth
from openlore.access.credentials.oauth import FULL, Grant, TokenKind
from openlore.access.policy.model import IDENTITY_PREFIX, Identity, WorkloadRule
from openlore.base.config.settings import Settings
from openlore.base.text import printable
from openlore.web.signin.issuers import InvalidToken, Issuer
from openlore.web.signin.json_client import Json

GRANT_TYPE = "urn:ietf:params:oauth:grant-type:jwt-bearer"

_SHORTEST_LIFETIME = 60
_LONGEST_SUBJECT = 300


class WorkloadIssuers:
    """The issuers of `oidc_issuers`. Making one raises `ConfigError`."""

    def __init__(self, settings: Settings, reactor: Any) -> None:
        self._issuers = [
            Issuer(each.issuer_url, "oidc_issuers", reactor) for each in settings.oidc_issuers
        ]

    async def verify(self, token: str, audience: str) -> Json:
        """The claims of a listed issuer's token. Raises `InvalidToken` or `FetchFailed`."""
        try:
            claimed = json.loads(jws.extract_compact(token.encode()).payload)["iss"]
        except (JoseError, ValueError, TypeError, KeyError, RecursionError):
            raise InvalidToken("it is not a JWT with an issuer") from None
        issuer = next((each for each in self._issuers if each.is_named(claimed)), None)
        if issuer is None:
            raise InvalidToken("its issuer is not in oidc_issuers")
        return await issuer.verify(token, audience)


def first_match(
    identities: Iterable[Identity], claims: Json
) -> tuple[Identity, WorkloadRule] | None:
    """The first rule that verified claims satisfy: those with `sub` first, then in file order."""
    rules = [(identity, rule) for identity in identities for rule in identity.match]
    rules.sort(key=lambda pair: pair[1].sub is None)
    return next((pair for pair in rules if _holds(pair[1], claims)), None)


def lifetime(rule: WorkloadRule, claims: Json, longest: float) -> int:
    """The least of the rule's, `longest` and twice what the JWT has left; at least a minute."""
    seconds: float = min(rule.ttl or longest, longest, 2 * (claims["exp"] - time.time()))
    return max(_SHORTEST_LIFETIME, int(seconds))


def issue(
    connection: Connection, name: str, claims: Json, scope: str, seconds: int, resource: str
) -> tuple[Grant, str]:
    """Store a grant for the identity `name`. Returns it with its one access token."""
    now, secret = time.time(), oauth.new_secret(TokenKind.ACCESS)
    grant = Grant(
        id=new_id("oag"),
        principal_id=IDENTITY_PREFIX + name,
        principal_name=name,
        client_id=claims["iss"],
        client_name=printable(claims["sub"][:_LONGEST_SUBJECT]),
        resource=resource,
        scope=scope,
        with_capabilities=scope == FULL,
        created=now,
        expires=now,
        last_used=now,
    )
    oauth.add_grant(connection, grant)
    oauth.add_token(connection, grant, secret, scope, seconds)
    return grant, secret


def _holds(rule: WorkloadRule, claims: Json) -> bool:
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    return (
        rule.issuer.rstrip("/") == claims["iss"]
        and rule.sub in (None, claims["sub"])
        and claims["sub"].startswith(rule.sub_prefix or "")
        and rule.aud in (None, *audiences)
        and all(claims.get(name) == value for name, value in rule.claims.items())
    )
