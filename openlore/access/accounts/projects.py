"""Projects and who belongs to them."""

import time
from typing import Any

from attrs import asdict, evolve
from sqlalchemy import Connection, Select, delete, func, insert, select, update

from openlore.access.accounts import accounts
from openlore.access.accounts.model import (
    ADMIN,
    DEFAULT,
    MEMBER,
    OWNER,
    Account,
    Actor,
    NameTaken,
    Project,
    checked_role,
    checked_slug,
    checked_text,
    first,
    new_id,
    rows,
    searchable,
)
from openlore.base.errors import Forbidden, NotFound, StateConflict
from openlore.db.account_schema import accounts as accounts_table
from openlore.db.account_schema import memberships, projects, ssh_sessions, tokens


def by_id(connection: Connection, project_id: str | None) -> Project | None:
    return first(connection, Project, select(projects).where(projects.c.id == project_id))


def joined_by(connection: Connection, principal_id: str) -> list[Project]:
    """The projects of which the principal is a member, by slug, without archived ones."""
    return rows(connection, Project, _joined_by(principal_id).order_by(projects.c.slug))


def visible(connection: Connection, actor: Actor, archived: bool = False) -> list[Project]:
    """The projects that the actor may know of: a member's own, or all for an owner or admin."""
    return rows(connection, Project, _visible_to(actor, archived).order_by(projects.c.slug))


def named(connection: Connection, actor: Actor, slug: str) -> Project:
    query = _visible_to(actor, archived=True).where(projects.c.slug == searchable(slug))
    project = first(connection, Project, query)
    if project is None:
        raise NotFound(f"there is no project {slug!r}")
    return project


def role_in(connection: Connection, project: Project, account: Account) -> str | None:
    wanted = (memberships.c.project_id == project.id, memberships.c.account_id == account.id)
    role: str | None = connection.scalar(select(memberships.c.role).where(*wanted))
    return role


def authority(connection: Connection, actor: Actor, project: Project) -> str:
    """The higher of the actor's roles in the tenant and in the project."""
    roles = {actor.role, actor.account and role_in(connection, project, actor.account)}
    return next((role for role in (OWNER, ADMIN) if role in roles), MEMBER)


def managed(connection: Connection, actor: Actor, slug: str) -> Project:
    """The project, if the actor may change it, its members and its tokens."""
    project = named(connection, actor, slug)
    if authority(connection, actor, project) == MEMBER:
        raise Forbidden(f"only owners and admins can manage the project '{slug}'")
    return project


def create(
    connection: Connection, actor: Actor, slug: str, display_name: str = "", description: str = ""
) -> Project:
    """Make a project. Its maker owns it; if that is the operator, the tenant's owners do."""
    actor.require_manager("create projects")
    checked_slug(slug, "project")
    same = (projects.c.tenant_id == actor.tenant.id, projects.c.slug == searchable(slug))
    if taken := first(connection, Project, select(projects).where(*same)):
        raise NameTaken(
            f"the project '{slug}' already exists" + ", archived" * bool(taken.archived), "slug"
        )
    name = checked_text(display_name, "a display name", "name") or slug
    description = checked_text(description, "a description", "description")
    project = Project(new_id("prj"), actor.tenant.id, slug, name, description, time.time())
    connection.execute(insert(projects), asdict(project))
    for account in [actor.account] if actor.account else accounts.owners(connection, actor.tenant):
        join(connection, project, account, OWNER)
    return project


def describe(
    connection: Connection,
    actor: Actor,
    slug: str,
    display_name: str | None = None,
    description: str | None = None,
) -> Project:
    """Change a project's name or description. None leaves a field as it is."""
    project = managed(connection, actor, slug)
    if display_name is not None:
        project = evolve(
            project, display_name=checked_text(display_name, "a display name", "name") or slug
        )
    if description is not None:
        project = evolve(
            project, description=checked_text(description, "a description", "description")
        )
    return _saved(connection, project)


def archive(connection: Connection, actor: Actor, slug: str) -> Project:
    """Take a project out of every view. Its files and their history stay."""
    project, now = managed(connection, actor, slug), time.time()
    if slug == DEFAULT:
        raise StateConflict("the default project cannot be archived")
    live = select(func.count()).select_from(ssh_sessions.outerjoin(tokens))
    live = live.where(
        ssh_sessions.c.project_id == project.id,
        ssh_sessions.c.expires > now,
        ssh_sessions.c.revoked.is_(None),
        tokens.c.revoked.is_(None),
    )
    if count := connection.scalar(live):
        raise StateConflict(
            f"the project '{slug}' has live SSH sessions ({count}); revoke them first"
        )
    return _saved(connection, evolve(project, archived=project.archived or now))


def restore(connection: Connection, actor: Actor, slug: str) -> Project:
    return _saved(connection, evolve(managed(connection, actor, slug), archived=None))


def members(connection: Connection, actor: Actor, slug: str) -> list[tuple[Account, str]]:
    """The project's accounts, each with its role there."""
    project = named(connection, actor, slug)
    query = select(accounts_table).join(memberships).where(memberships.c.project_id == project.id)
    found = rows(connection, Account, query.order_by(accounts_table.c.login))
    return [(account, role_in(connection, project, account) or MEMBER) for account in found]


def set_member(
    connection: Connection, actor: Actor, slug: str, login: str, role: str = MEMBER
) -> None:
    """Add an account to the project, or change its role there."""
    project, account = managed(connection, actor, slug), accounts.named(connection, actor, login)
    changes_role = checked_role(role) != (role_in(connection, project, account) or MEMBER)
    if changes_role and authority(connection, actor, project) != OWNER:
        raise Forbidden("only owners can change roles")
    join(connection, project, account, role)
    accounts.revoke_unmanaged_tokens(connection, account)


def remove_member(connection: Connection, actor: Actor, slug: str, login: str) -> None:
    project, account = managed(connection, actor, slug), accounts.named(connection, actor, login)
    role = role_in(connection, project, account)
    if role is None:
        raise NotFound(f"'{login}' is not a member of '{slug}'")
    if role != MEMBER and authority(connection, actor, project) != OWNER:
        raise Forbidden(f"only owners can remove an {role}")
    _leave(connection, project, account)
    accounts.revoke_unmanaged_tokens(connection, account)


def join(connection: Connection, project: Project, account: Account, role: str = MEMBER) -> None:
    """Make the account a member, or change its role. Checks nobody's authority."""
    _leave(connection, project, account)
    place = {"account_id": account.id, "project_id": project.id, "role": role}
    connection.execute(insert(memberships), place)


def _joined_by(principal_id: str) -> Select[Any]:
    query = select(projects).join(memberships).where(memberships.c.account_id == principal_id)
    return query.where(projects.c.archived.is_(None))


def _visible_to(actor: Actor, archived: bool) -> Select[Any]:
    if actor.account and not actor.manages:
        return _joined_by(actor.account.id)
    query = select(projects).where(projects.c.tenant_id == actor.tenant.id)
    return query if archived else query.where(projects.c.archived.is_(None))


def _leave(connection: Connection, project: Project, account: Account) -> None:
    place = (memberships.c.project_id == project.id, memberships.c.account_id == account.id)
    connection.execute(delete(memberships).where(*place))
    accounts.projects_changed(connection, project.tenant_id)


def _saved(connection: Connection, project: Project) -> Project:
    connection.execute(update(projects).where(projects.c.id == project.id).values(asdict(project)))
    accounts.projects_changed(connection, project.tenant_id)
    return project
