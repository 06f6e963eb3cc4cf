"""Tenants, accounts and projects as values, and the checks on what people type for them."""

import re
import secrets
from typing import Any, TypeVar

from attrs import frozen
from sqlalchemy import Connection, Select

from openlore.access.credentials.public_keys import fingerprint, key_blob
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.base.config.scalars import duration
from openlore.base.errors import Forbidden, Refusal, StateConflict

T = TypeVar("T")

DEFAULT = "default"
OWNER, ADMIN, MEMBER = ROLES = ("owner", "admin", "member")
USER, SERVICE_ACCOUNT = "user", "service_account"

_SLUG = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}")
_LONGEST_TEXT = 500
_LONGEST_LIFETIME = 100 * 365 * 86400


class InvalidField(Refusal):
    """A value that somebody typed is refused. `field` names it, so that a form can mark it."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class NameTaken(InvalidField, StateConflict):
    """A value that must be unique is in use."""


@frozen
class Tenant:
    """A group of accounts and projects that sees nothing of any other."""

    id: str
    slug: str
    created: float


@frozen
class Account:
    """A principal's membership of a tenant. A principal has at most one."""

    #: The `Principal.id`. It is `identity:NAME` where a lore.json identity has joined.
    id: str
    tenant_id: str
    kind: str
    login: str
    display_name: str
    role: str
    capabilities: list[str]
    created: float


@frozen
class Project:
    """A named pair of folders, `issues` and `tasks`, with its own members."""

    id: str
    tenant_id: str
    slug: str
    display_name: str
    description: str
    created: float
    archived: float | None = None

    @property
    def root(self) -> str:
        return f"/projects/{self.slug}"


@frozen
class Actor:
    """Who asks for an operation. Every name that it gives is looked up in its tenant alone."""

    tenant: Tenant
    #: None for the operator, who has the server's files and so may do anything.
    account: Account | None = None

    @property
    def role(self) -> str:
        return self.account.role if self.account else OWNER

    @property
    def manages(self) -> bool:
        return self.role in (OWNER, ADMIN)

    def is_over(self, account: Account) -> bool:
        """Whether it may manage that account's credentials: its own, or those of a lower role."""
        if account.tenant_id != self.tenant.id:
            return False
        is_self = self.account is not None and self.account.id == account.id
        return is_self or self.role == OWNER or (self.role, account.role) == (ADMIN, MEMBER)

    def require_manager(self, to: str) -> None:
        if not self.manages:
            raise Forbidden(f"only owners and admins can {to}")

    def require_over(self, account: Account) -> None:
        if not self.is_over(account):
            raise Forbidden(f"you cannot manage the account '{account.login}'")

    def require_new_credential_for(self, account: Account) -> None:
        """Raise unless it may add a way to sign in as that account.

        An account with rights from the operator is refused, since a tenant cannot give those.
        """
        self.require_over(account)
        reaches_further = account.capabilities or account.id.startswith(IDENTITY_PREFIX)
        if reaches_further and self.account and self.account.id != account.id:
            raise Forbidden(f"'{account.login}' has rights outside the tenant; ask the operator")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def rows(connection: Connection, kind: type[T], query: Select[Any]) -> list[T]:
    """The result of a query, as instances of an attrs class whose fields are its columns."""
    return [kind(**row._asdict()) for row in connection.execute(query)]


def first(connection: Connection, kind: type[T], query: Select[Any]) -> T | None:
    return next(iter(rows(connection, kind, query.limit(1))), None)


def searchable(text: str) -> str:
    """A client's text, made safe to look up: databases fail on a NUL or a lone surrogate."""
    return text if text.isprintable() else ""


def checked_slug(slug: str, what: str) -> str:
    if not _SLUG.fullmatch(slug):
        raise InvalidField(
            f"{slug[:80]!r} cannot name a {what}: use up to 63 of a-z, 0-9 and inner hyphens",
            "slug",
        )
    return slug


def checked_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidField(
            f"{name[:80]!r} cannot be {what}: use up to 64 letters, digits and . _ @ + -, "
            "starting with a letter or digit",
            "login",
        )
    return name


def checked_text(text: str, what: str, field: str = "") -> str:
    if len(text) > _LONGEST_TEXT or not text.isprintable():
        rule = f"one line of at most {_LONGEST_TEXT} printable characters"
        raise InvalidField(f"{what} must be {rule}", field)
    return text.strip()


def checked_lifetime(text: str, what: str) -> float:
    """The seconds in a duration such as `24h`, if that is more than 0 and at most 100 years."""
    try:
        seconds = duration(text)
    except ValueError as error:
        raise Refusal(f"{what}: {error}, not {text[:80]!r}") from None
    if not 0 < seconds <= _LONGEST_LIFETIME:
        raise Refusal(f"{what} must be more than 0, and at most 100 years")
    return seconds


def checked_role(role: str) -> str:
    if role not in ROLES:
        raise InvalidField(f"there is no role {role!r}; choose from {', '.join(ROLES)}", "role")
    return role


def fingerprint_of(public_key: str) -> str:
    """The fingerprint of an authorized_keys line. Raises a `Refusal` that names the cause."""
    try:
        return fingerprint(key_blob(public_key))
    except ValueError as error:
        raise InvalidField(f"the public key is not usable: {error}", "key") from None
