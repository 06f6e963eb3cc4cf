"""Tenants and their accounts."""

import time
from collections.abc import Iterable

from attrs import asdict, evolve
from sqlalchemy import Connection, delete, insert, select, update

from openlore.access.accounts.model import (
    BY_SESSION,
    BY_TOKEN,
    DEFAULT,
    MEMBER,
    OWNER,
    USER,
    Account,
    Actor,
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
from openlore.db.schema import accounts, memberships, projects, ssh_sessions, tenants, tokens


def all_tenants(connection: Connection) -> list[Tenant]:
    return rows(connection, Tenant, select(tenants).order_by(tenants.c.slug))


def find_tenant(connection: Connection, slug: str) -> Tenant | None:
    return first(connection, Tenant, select(tenants).where(tenants.c.slug == searchable(slug)))


def ensure_tenant(connection: Connection, slug: str = DEFAULT) -> Tenant:
    """Makes it, with its `default` project, unless it is there."""
    if tenant := find_tenant(connection, slug):
        return tenant
    tenant = Tenant(new_id("ten"), checked_slug(slug, "tenant"), time.time())
    connection.execute(insert(tenants), asdict(tenant))
    project = Project(new_id("prj"), tenant.id, DEFAULT, "Default", "", tenant.created)
    connection.execute(insert(projects), asdict(project))
    return tenant


def operator(connection: Connection, tenant: str = DEFAULT) -> Actor:
    """For the command line. Needs a writing transaction, since it makes the default tenant."""
    found = ensure_tenant(connection) if tenant == DEFAULT else find_tenant(connection, tenant)
    if found is None:
        raise NotFound(f"there is no tenant {tenant!r}; `openlore auth init --tenant` makes one")
    return Actor(found)


def acting(connection: Connection, principal: Principal) -> Actor:
    """For a person at a page. What an agent holds can never make further credentials."""
    require_person(principal)
    account = by_id(connection, principal.id)
    if account is None:
        raise Forbidden(f"'{principal.name}' has no workspace account")
    return Actor(tenant_of(connection, account), account)


def require_person(principal: Principal) -> None:
    if principal.credential.startswith((BY_TOKEN, BY_SESSION)):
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
    """`LOGIN` in the default tenant, or `TENANT/LOGIN`."""
    slug, _, login = name.rpartition("/")
    tenant = find_tenant(connection, slug or DEFAULT)
    return by_login(connection, tenant, login) if tenant else None


def named(connection: Connection, actor: Actor, login: str) -> Account:
    account = by_login(connection, actor.tenant, login)
    if account is None:
        raise NotFound(f"there is no account {login!r}")
    return account


def members(connection: Connection, actor: Actor) -> list[Account]:
    query = select(accounts).where(accounts.c.tenant_id == actor.tenant.id)
    return rows(connection, Account, query.order_by(accounts.c.login))


def owners(connection: Connection, tenant: Tenant) -> list[Account]:
    """Oldest first."""
    query = select(accounts).where(accounts.c.tenant_id == tenant.id, accounts.c.role == OWNER)
    return rows(connection, Account, query.order_by(accounts.c.created))


def ensure_owner(
    connection: Connection, tenant: str = DEFAULT, login: str = "owner", display_name: str = ""
) -> Account:
    """The tenant's first owner, made if it has none. Only the operator's word may lead here."""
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
    return owner


def add(
    connection: Connection,
    actor: Actor,
    login: str,
    display_name: str = "",
    role: str = MEMBER,
    kind: str = USER,
) -> Account:
    """The account joins no project yet."""
    actor.require_manager("add accounts")
    if checked_role(role) != MEMBER and actor.role != OWNER:
        raise Forbidden("only owners can give a role")
    name = checked_text(display_name, "a display name") or login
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
        _keep_an_owner(connection, actor, account)
    connection.execute(update(accounts).where(accounts.c.id == account.id).values(role=role))
    return evolve(account, role=role)


def set_capabilities(connection: Connection, account: Account, names: Iterable[str]) -> Account:
    """For the operator alone: a capability such as `spawn` reaches beyond the tenant."""
    held = sorted({checked_text(name, "a capability") for name in names} - {""})
    connection.execute(
        update(accounts).where(accounts.c.id == account.id).values(capabilities=held)
    )
    return evolve(account, capabilities=held)


def remove(connection: Connection, actor: Actor, login: str) -> Account:
    """Its files and their history stay."""
    actor.require_manager("remove accounts")
    account = named(connection, actor, login)
    actor.require_over(account)
    _keep_an_owner(connection, actor, account)
    forget(connection, account.id)
    return account


def forget(connection: Connection, principal_id: str) -> None:
    """Revoke all that a principal holds, and drop its account with its keys and memberships."""
    for table in (tokens, ssh_sessions):
        live = (table.c.principal_id == principal_id, table.c.revoked.is_(None))
        connection.execute(update(table).where(*live).values(revoked=time.time()))
    connection.execute(delete(accounts).where(accounts.c.id == principal_id))


def _insert(connection: Connection, account: Account) -> Account:
    if by_login(connection, tenant_of(connection, account), account.login):
        raise StateConflict(f"there is already an account '{account.login}'")
    connection.execute(insert(accounts), asdict(account))
    return account


def _keep_an_owner(connection: Connection, actor: Actor, leaving: Account) -> None:
    if owners(connection, actor.tenant) == [leaving]:
        raise StateConflict(f"'{leaving.login}' is the only owner; make another one first")
