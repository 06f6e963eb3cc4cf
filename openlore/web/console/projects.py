"""Projects: their issues, their members and their settings."""

from collections import Counter
from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import MEMBER, ROLES
from openlore.base.errors import NotFound
from openlore.web.responses import argument
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter

_MOST_ISSUES = 1000


@frozen
class ProjectPages:
    """`/projects`, and the pages of each project."""

    router: PageRouter

    def add_routes(self) -> None:
        self.router.page("/projects", self.listing)
        self.router.form("/projects", self.create, self.listing, keep=True)
        self.router.page("/projects/<slug>/issues", self.issues)
        self.router.page("/projects/<slug>", self.show)
        self.router.form("/projects/<slug>/describe", self.describe, self.show, keep=True)
        for act in (self.join, self.leave, self.archive, self.restore):
            self.router.form(f"/projects/<slug>/{act.__name__}", act, self.show)

    async def listing(self, viewer: SignedInRequest) -> Page:
        return Page("projects.html", await self.router.database.read(_listing, viewer), at=None)

    async def show(self, viewer: SignedInRequest, slug: str) -> Page:
        return Page("project.html", await self.router.database.read(_one, viewer, slug), at=None)

    async def issues(self, viewer: SignedInRequest, slug: str) -> Page:
        project = next((each for each in viewer.workspace.readable if each.slug == slug), None)
        if project is None:
            raise NotFound(f"you are not a member of a project {slug[:80]!r}")
        folder, wanted = f"{project.root}/issues", argument(viewer.request, "status")
        found = await self.router.in_worker(viewer, "issues", folder)
        shown = [issue for issue in found if wanted in ("", issue["status"])]
        values = {
            "project": project,
            "issues": shown[:_MOST_ISSUES],
            "more": max(0, len(shown) - _MOST_ISSUES),
            "total": len(found),
            "counts": Counter(issue["status"] for issue in found),
            "wanted": wanted,
        }
        return Page("issues.html", values, at=folder)

    async def create(self, viewer: SignedInRequest, form: Form) -> FormResult:
        about = (form["slug"].strip(), form["name"], form["description"])
        project = await self.router.as_actor(viewer, projects.create, *about)
        return FormResult(f"Made the project {project.slug}.", project.root)

    async def describe(self, viewer: SignedInRequest, form: Form, slug: str) -> FormResult:
        await self.router.as_actor(
            viewer, projects.describe, slug, form["name"], form["description"]
        )
        return FormResult(f"Saved the project {slug}.", f"/projects/{slug}")

    async def join(self, viewer: SignedInRequest, form: Form, slug: str) -> FormResult:
        login, role = form["login"], form["role"] or MEMBER
        await self.router.as_actor(viewer, projects.set_member, slug, login, role)
        return FormResult(f"The role of {login} in {slug} is now {role}.", f"/projects/{slug}")

    async def leave(self, viewer: SignedInRequest, form: Form, slug: str) -> FormResult:
        await self.router.as_actor(viewer, projects.remove_member, slug, form["login"])
        left = form["login"] == viewer.principal.name
        return FormResult(
            f"Took {form['login']} out of {slug}.", "/projects" + f"/{slug}" * (not left)
        )

    async def archive(self, viewer: SignedInRequest, form: Form, slug: str) -> FormResult:
        await self.router.as_actor(viewer, projects.archive, slug)
        return FormResult(f"Archived the project {slug}. Its files and history stay.", "/projects")

    async def restore(self, viewer: SignedInRequest, form: Form, slug: str) -> FormResult:
        await self.router.as_actor(viewer, projects.restore, slug)
        return FormResult(f"Brought back the project {slug}.", f"/projects/{slug}")


def _listing(connection: Connection, viewer: SignedInRequest) -> dict[str, Any]:
    actor = accounts.acting(connection, viewer.principal)
    assert actor.account is not None
    known = projects.visible(connection, actor, archived=True)
    rows = [(each, projects.role_in(connection, each, actor.account)) for each in known]
    return {"actor": actor, "projects": rows}


def _one(connection: Connection, viewer: SignedInRequest, slug: str) -> dict[str, Any]:
    actor = accounts.acting(connection, viewer.principal)
    project, members = (
        projects.named(connection, actor, slug),
        projects.members(connection, actor, slug),
    )
    inside = {account.id for account, _ in members}
    return {
        "project": project,
        "members": members,
        "others": [each for each in accounts.members(connection, actor) if each.id not in inside],
        "authority": projects.authority(connection, actor, project),
        "roles": ROLES,
    }
