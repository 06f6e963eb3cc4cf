"""An account's lasting credentials: SSH keys, and identities at an OIDC provider."""

import time

from attrs import asdict, frozen
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from openlore.access.accounts import accounts
from openlore.access.accounts.model import (
    Account,
    Actor,
    NameTaken,
    checked_text,
    fingerprint_of,
    first,
    rows,
    searchable,
)
from openlore.access.credentials.scopes import UNLIMITED, CredentialLimits
from openlore.access.principal import Principal
from openlore.base.errors import NotFound, Refusal, StateConflict, Unauthenticated
from openlore.db.account_schema import accounts as accounts_table
from openlore.db.account_schema import ssh_keys, web_identities


@frozen
class SshKey:
    """A public key that logs in as an account until it is removed."""

    fingerprint: str
    account_id: str
    public_key: str
    label: str
    created: float


@frozen
class WebIdentity:
    """A subject at an OIDC provider that signs in as an account."""

    provider: str
    issuer: str
    subject: str
    account_id: str
    email: str
    created: float


def add_key(
    connection: Connection, actor: Actor, login: str, public_key: str, label: str = ""
) -> SshKey:
    """Store an authorized_keys line for an account. Its comment is the default label."""
    account = _managed(connection, actor, login)
    actor.require_new_credential_for(account)
    digest = fingerprint_of(public_key)
    if key_holder(connection, digest):
        raise NameTaken("this key is already in use", "key")
    kind, blob, *comment = public_key.lstrip("\ufeff").split()
    label = checked_text(label or " ".join(comment), "a label", "label")
    key = SshKey(digest, account.id, f"{kind} {blob}", label, time.time())
    connection.execute(insert(ssh_keys), asdict(key))
    return key


def keys_of(connection: Connection, actor: Actor, login: str) -> list[SshKey]:
    query = select(ssh_keys).where(ssh_keys.c.account_id == _managed(connection, actor, login).id)
    return rows(connection, SshKey, query.order_by(ssh_keys.c.created))


def remove_key(connection: Connection, actor: Actor, fingerprint: str) -> Account:
    holder = key_holder(connection, fingerprint)
    if holder is None or not actor.is_over(holder):
        raise NotFound("there is no such key")
    connection.execute(delete(ssh_keys).where(ssh_keys.c.fingerprint == fingerprint))
    return holder


def key_holder(connection: Connection, fingerprint: str) -> Account | None:
    query = (
        select(accounts_table)
        .join(ssh_keys)
        .where(ssh_keys.c.fingerprint == searchable(fingerprint))
    )
    return first(connection, Account, query)


def link_web_identity(
    connection: Connection,
    actor: Actor,
    login: str,
    provider: str,
    issuer: str,
    subject: str,
    email: str = "",
) -> WebIdentity:
    account = _managed(connection, actor, login)
    actor.require_new_credential_for(account)
    for what, text in (("provider", provider), ("issuer", issuer), ("subject", subject)):
        if not checked_text(text, f"the {what}"):
            raise Refusal(f"the {what} is empty")
    if web_identity_holder(connection, provider, issuer, subject):
        raise StateConflict("this web identity is already linked")
    email = checked_text(email, "the email address")
    identity = WebIdentity(provider, issuer.rstrip("/"), subject, account.id, email, time.time())
    connection.execute(insert(web_identities), asdict(identity))
    return identity


def web_identities_of(connection: Connection, actor: Actor, login: str) -> list[WebIdentity]:
    own = web_identities.c.account_id == _managed(connection, actor, login).id
    query = select(web_identities).where(own).order_by(web_identities.c.created)
    return rows(connection, WebIdentity, query)


def unlink_web_identity(
    connection: Connection, actor: Actor, provider: str, issuer: str, subject: str
) -> Account:
    holder = web_identity_holder(connection, provider, issuer, subject)
    if holder is None or not actor.is_over(holder):
        raise NotFound("there is no such web identity")
    connection.execute(delete(web_identities).where(_is(provider, issuer, subject)))
    return holder


def web_identity_holder(
    connection: Connection, provider: str, issuer: str, subject: str
) -> Account | None:
    query = select(accounts_table).join(web_identities).where(_is(provider, issuer, subject))
    return first(connection, Account, query)


def check(connection: Connection, principal: Principal) -> CredentialLimits:
    """Raises `Unauthenticated` unless the principal still holds its SSH key."""
    holder = key_holder(connection, principal.credential.id)
    if holder is None or holder.id != principal.id:
        raise Unauthenticated(f"this key no longer belongs to '{principal.name}'")
    return UNLIMITED


def revoke_all(connection: Connection, principal_id: str) -> None:
    for table in (ssh_keys, web_identities):
        connection.execute(delete(table).where(table.c.account_id == principal_id))


def _is(provider: str, issuer: str, subject: str) -> ColumnElement[bool]:
    return (
        (web_identities.c.provider == searchable(provider))
        & (web_identities.c.issuer == searchable(issuer).rstrip("/"))
        & (web_identities.c.subject == searchable(subject))
    )


def _managed(connection: Connection, actor: Actor, login: str) -> Account:
    account = accounts.named(connection, actor, login)
    actor.require_over(account)
    return account
