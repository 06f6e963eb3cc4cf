"""`openlore projects`."""

from typing import TYPE_CHECKING, Any

import click

from openlore.cli.subcommands._accounts import (
    ROLE,
    AdminContext,
    CommandResult,
    administers,
    moment,
)

if TYPE_CHECKING:
    from openlore.access.accounts.model import Project


name_option = click.option("--name", "--display-name", "name", help="What people see.")
description_option = click.option("--description", help="One line, for its README.")


@click.group()
def command() -> None:
    """Manage projects, in the server's directory. A running server follows at once."""


@command.command()
@click.argument("slug")
@name_option
@description_option
@administers
def create(
    admin: AdminContext, slug: str, name: str | None, description: str | None
) -> CommandResult:
    """Make a project. The tenant's owners own it."""
    from openlore.access.accounts import projects

    project = projects.create(admin.connection, admin.actor, slug, name or "", description or "")
    return _describe(project), f"Made the project {slug}, at {project.root}"


@command.command("list")
@click.option("--all", "archived", is_flag=True, help="Archived ones too.")
@administers
def list_projects(admin: AdminContext, archived: bool) -> CommandResult:
    """List the projects."""
    from openlore.access.accounts import projects

    found = projects.visible(admin.connection, admin.actor, archived)
    return [_describe(project) for project in found], "There are no projects."


@command.command()
@click.argument("slug")
@name_option
@description_option
@administers
def update(
    admin: AdminContext, slug: str, name: str | None, description: str | None
) -> CommandResult:
    """Change a project's name or description. Its slug never changes."""
    from openlore.access.accounts import projects

    if name is None and description is None:
        raise click.UsageError("give --name or --description")
    project = projects.describe(admin.connection, admin.actor, slug, name, description)
    return _describe(project), f"Updated the project {slug}"


@command.command()
@click.argument("slug")
@administers
def archive(admin: AdminContext, slug: str) -> CommandResult:
    """Take a project out of every view. Its files and their history stay."""
    from openlore.access.accounts import projects

    project = projects.archive(admin.connection, admin.actor, slug)
    return _describe(project), f"Archived the project {slug}"


@command.command()
@click.argument("slug")
@administers
def restore(admin: AdminContext, slug: str) -> CommandResult:
    """Bring an archived project back."""
    from openlore.access.accounts import projects

    project = projects.restore(admin.connection, admin.actor, slug)
    return _describe(project), f"Restored the project {slug}"


@command.command()
@click.argument("slug")
@administers
def members(admin: AdminContext, slug: str) -> CommandResult:
    """List a project's members."""
    from openlore.access.accounts import projects

    found = projects.members(admin.connection, admin.actor, slug)
    records = [{"login": each.login, "kind": each.kind, "role": role} for each, role in found]
    return records, f"The project {slug} has no members."


@command.command("add-member")
@click.argument("slug")
@click.argument("login")
@click.option("--role", type=ROLE, default="member", show_default=True)
@administers
def add_member(admin: AdminContext, slug: str, login: str, role: str) -> CommandResult:
    """Add an account or a lore.json identity to a project, or change its role there."""
    from openlore.access.accounts import projects

    projects.set_member(admin.connection, admin.actor, slug, admin.account(login).login, role)
    return {"project": slug, "login": login, "role": role}, f"{login} is in {slug}, as {role}"


@command.command("remove-member")
@click.argument("slug")
@click.argument("login")
@administers
def remove_member(admin: AdminContext, slug: str, login: str) -> CommandResult:
    """Take an account out of a project."""
    from openlore.access.accounts import projects

    projects.remove_member(admin.connection, admin.actor, slug, login)
    return {"project": slug, "login": login}, f"Removed {login} from {slug}"


def _describe(project: "Project") -> dict[str, Any]:
    return {
        "slug": project.slug,
        "displayName": project.display_name,
        "description": project.description,
        "root": project.root,
        "createdAt": moment(project.created),
        "archivedAt": moment(project.archived),
    }
