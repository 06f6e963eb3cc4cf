"""Tenants and their accounts."""

import time
from collections.abc import Iterable

from attrs import asdict, evolve
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from openlore.access.accounts.model import (
    ADMIN,
    DEFAULT,
    MEMBER,
    OWNER,
    USER,
    Account,
    Actor,
    NameTaken,
    Project,
    Tenant,
    checked_name,
    checked_role,
    checked_slug,
    checked_text,
    first,
    new_id,
    rows,
    searchable,
)
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Principal
from openlore.base.errors import Forbidden, NotFound, StateConflict
from openlore.db import values
from openlore.db.account_schema import (
    accounts,
    memberships,
    projects,
    tenants,
    token_limits,
    tokens,
)


def all_tenants(connection: Connection) -> list[Tenant]:
    return rows(connection, Tenant, select(tenants).order_by(tenants.c.slug))


def find_tenant(connection: Connection, slug: str) -> Tenant | None:
    return first(connection, Tenant, select(tenants).where(tenants.c.slug == searchable(slug)))


def ensure_tenant(connection: Connection, slug: str = DEFAULT) -> Tenant:
    """The tenant, made with its `default` project if it is missing."""
    if tenant := find_tenant(connection, slug):
        return tenant
    tenant = Tenant(new_id("ten"), checked_slug(slug, "tenant"), time.time())
    connection.execute(insert(tenants), asdict(tenant))
    project = Project(new_id("prj"), tenant.id, DEFAULT, "Default", "", tenant.created)
    connection.execute(insert(projects), asdict(project))
    return tenant


def operator(connection: Connection, tenant: str = DEFAULT) -> Actor:
    """The server's operator, acting in a tenant. Needs a writing transaction."""
    found = ensure_tenant(connection) if tenant == DEFAULT else find_tenant(connection, tenant)
    if found is None:
        raise NotFound(f"there is no tenant {tenant!r}; `openlore auth init --tenant` makes one")
    return Actor(found)


def acting(connection: Connection, principal: Principal) -> Actor:
    """The signed-in person as an actor. Raises for a delegated credential."""
    require_person(principal)
    account = by_id(connection, principal.id)
    if account is None:
        raise Forbidden(f"'{principal.name}' has no workspace account")
    return Actor(tenant_of(connection, account), account)


def require_person(principal: Principal) -> None:
    """Raise for a credential that a program holds, which must not create further ones."""
    if principal.credential.is_delegated:
        raise Forbidden("a token or a temporary session cannot do this; sign in with a browser")


def tenant_of(connection: Connection, account: Account) -> Tenant:
    return tenant_by_id(connection, account.tenant_id)


def tenant_by_id(connection: Connection, tenant_id: str) -> Tenant:
    return rows(connection, Tenant, select(tenants).where(tenants.c.id == tenant_id))[0]


def by_id(connection: Connection, principal_id: str) -> Account | None:
    return first(connection, Account, select(accounts).where(accounts.c.id == principal_id))


def by_login(connection: Connection, tenant: Tenant, login: str) -> Account | None:
    wanted = (accounts.c.tenant_id == tenant.id, accounts.c.login == searchable(login))
    return first(connection, Account, select(accounts).where(*wanted))


def by_name(connection: Connection, name: str) -> Account | None:
    """The account called `LOGIN` in the default tenant, or `TENANT/LOGIN`."""
    slug, _, login = name.rpartition("/")
    tenant = find_tenant(connection, slug or DEFAULT)
    return by_login(connection, tenant, login) if tenant else None


def named(connection: Connection, actor: Actor, login: str) -> Account:
    """The account with this login, if the actor may know of it. Raises `NotFound`."""
    query = select(accounts).where(*_known_to(actor), accounts.c.login == searchable(login))
    account = first(connection, Account, query)
    if account is None:
        raise NotFound(f"there is no account {login!r}")
    return account


def members(connection: Connection, actor: Actor) -> list[Account]:
    """The accounts that the actor may know of, by login."""
    query = select(accounts).where(*_known_to(actor))
    return rows(connection, Account, query.order_by(accounts.c.login))


def owners(connection: Connection, tenant: Tenant) -> list[Account]:
    """The tenant's owners, oldest first."""
    query = select(accounts).where(accounts.c.tenant_id == tenant.id, accounts.c.role == OWNER)
    return rows(connection, Account, query.order_by(accounts.c.created))


def ensure_owner(
    connection: Connection, tenant: str = DEFAULT, login: str = "owner", display_name: str = ""
) -> Account:
    """The tenant's first owner, made if it has none. For the operator alone."""
    actor = Actor(ensure_tenant(connection, tenant))
    if existing := owners(connection, actor.tenant):
        return existing[0]
    if by_login(connection, actor.tenant, login):
        owner = set_role(connection, actor, login, OWNER)
    else:
        owner = add(connection, actor, login, display_name, OWNER)
    connection.execute(delete(memberships).where(memberships.c.account_id == owner.id))
    for project_id in connection.scalars(
        select(projects.c.id).where(projects.c.tenant_id == actor.tenant.id)
    ).all():
        place = {"account_id": owner.id, "project_id": project_id, "role": OWNER}
        connection.execute(insert(memberships), place)
    projects_changed(connection, actor.tenant.id)
    return owner


def add(
    connection: Connection,
    actor: Actor,
    login: str,
    display_name: str = "",
    role: str = MEMBER,
    kind: str = USER,
) -> Account:
    """Add an account, in no project yet. Logins that differ only in case count as the same."""
    actor.require_manager("add accounts")
    if checked_role(role) != MEMBER and actor.role != OWNER:
        raise Forbidden("only owners can give a role")
    name = checked_text(display_name, "a display name", "name") or login
    account_id = new_id("usr" if kind == USER else "svc")
    login = checked_name(login, "a login")
    return _insert(
        connection, Account(account_id, actor.tenant.id, kind, login, name, role, [], time.time())
    )


def adopt(connection: Connection, tenant: Tenant, identity: str) -> Account:
    """Let an identity of lore.json join a tenant. For the operator alone."""
    if by_id(connection, account_id := IDENTITY_PREFIX + identity):
        raise StateConflict(f"the identity {identity!r} has already joined a tenant")
    account = Account(account_id, tenant.id, USER, identity, identity, MEMBER, [], time.time())
    return _insert(connection, account)


def set_role(connection: Connection, actor: Actor, login: str, role: str) -> Account:
    if actor.role != OWNER:
        raise Forbidden("only owners can change roles")
    account = named(connection, actor, login)
    if checked_role(role) != OWNER:
        require_other_owner(connection, actor, account)
    connection.execute(update(accounts).where(accounts.c.id == account.id).values(role=role))
    revoke_unmanaged_tokens(connection, account)
    return evolve(account, role=role)


def set_capabilities(connection: Connection, account: Account, names: Iterable[str]) -> Account:
    """Replace the account's capabilities. For the operator alone, as they exceed the tenant."""
    held = sorted({checked_text(name, "a capability") for name in names} - {""})
    connection.execute(
        update(accounts).where(accounts.c.id == account.id).values(capabilities=held)
    )
    return evolve(account, capabilities=held)


def projects_version(connection: Connection, tenant_id: str) -> str | None:
    """A value that changes whenever a project or a membership of the tenant does."""
    return values.get(connection, f"projects:{tenant_id}")


def projects_changed(connection: Connection, tenant_id: str) -> None:
    """Call it with every change of a project or a membership, so that servers read them again."""
    values.put(connection, f"projects:{tenant_id}", new_id("v"))


def revoke_unmanaged_tokens(connection: Connection, maker: Account) -> None:
    """Revoke the tokens that the account made for others in projects that it no longer manages.

    Its maker has seen a token's secret, and would otherwise keep the token's rights.
    """
    managers = (OWNER, ADMIN)
    if connection.scalar(select(accounts.c.role).where(accounts.c.id == maker.id)) in managers:
        return
    managed = select(memberships.c.project_id).where(
        memberships.c.account_id == maker.id, memberships.c.role.in_(managers)
    )
    made = select(token_limits.c.token_id).where(
        token_limits.c.maker_id == maker.id, token_limits.c.project_id.not_in(managed)
    )
    which = (tokens.c.id.in_(made), tokens.c.principal_id != maker.id, tokens.c.revoked.is_(None))
    connection.execute(update(tokens).where(*which).values(revoked=time.time()))


def _known_to(actor: Actor) -> list[ColumnElement[bool]]:
    """Conditions on the accounts that the actor may know of.

    A service account is named after its project and its token, so a member knows only those of
    its own projects.
    """
    conditions = [accounts.c.tenant_id == actor.tenant.id]
    if actor.account and not actor.manages:
        own = memberships.alias()
        joined = select(own.c.project_id).where(own.c.account_id == actor.account.id)
        peers = select(memberships.c.account_id).where(memberships.c.project_id.in_(joined))
        conditions.append((accounts.c.kind == USER) | accounts.c.id.in_(peers))
    return conditions


def _insert(connection: Connection, account: Account) -> Account:
    same = func.lower(accounts.c.login) == account.login.lower()
    query = select(accounts.c.login).where(accounts.c.tenant_id == account.tenant_id, same)
    if taken := connection.scalar(query):
        raise NameTaken(f"there is already an account '{taken}'", "login")
    connection.execute(insert(accounts), asdict(account))
    return account


def require_other_owner(connection: Connection, actor: Actor, leaving: Account) -> None:
    """Raise if `leaving` is the tenant's only owner."""
    if owners(connection, actor.tenant) == [leaving]:
        raise StateConflict(f"'{leaving.login}' is the only owner; make another one first")
