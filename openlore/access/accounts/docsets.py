"""Projects and homes as docsets."""

import os
from urllib.parse import quote

from attrs import evolve, frozen

from openlore.access.accounts.model import Account, Project, Tenant
from openlore.access.accounts.workspace_access import WorkspaceAccess
from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, DocsetPath, StorageRoot
from openlore.base.config.settings import ConflictPolicy
from openlore.vfs.folder import UNFILTERED

HOME, HOME_DOCSET = "/home", "workspace-home"
README = "README.md"
PROJECT_FOLDERS = ("issues", "tasks")
#: Not under `projects` or `home`, where lore.json's docsets of those paths keep their files.
FOLDER = ".workspaces"


@frozen
class WorkspaceFolders:
    """Where projects and homes lie in the server's storage."""

    store: StorageRoot
    conflict_policy: ConflictPolicy

    def grants(self, workspace: WorkspaceAccess, with_home: bool) -> list[DocsetGrant]:
        """A grant for each project that the caller reads, and for its home."""
        tenant, account = workspace.tenant, workspace.account
        if account is None or tenant is None:
            return []
        writes = workspace.allows("project:write")
        grants = [
            self._grant(project.root[1:], self._project(tenant, project), writes)
            for project in workspace.readable
        ]
        if with_home:
            home = (self._home(tenant, account),)
            grants.append(self._grant(HOME_DOCSET, home, workspace.allows("home:write")))
        # The generated READMEs get a read-only docset, so that nobody can write a file there.
        readmes = tuple(place.inside(README) for each in grants for place in each.docset.places)
        if readmes:
            grants.append(DocsetGrant(Docset("readmes", readmes), AccessLevel.READ))
        return grants

    def create(self, workspace: WorkspaceAccess) -> None:
        """Make those of the caller's folders that are missing."""
        tenant, account = workspace.tenant, workspace.account
        if account is None or tenant is None:
            return
        places = [place for each in workspace.readable for place in self._project(tenant, each)]
        if workspace.has_home:
            places.append(self._home(tenant, account))
        for place in places:
            if not os.path.isdir(place.host_path):
                os.makedirs(place.host_path, exist_ok=True)

    def _project(self, tenant: Tenant, project: Project) -> tuple[DocsetPath, ...]:
        paths = (f"{project.root}/{name}" for name in PROJECT_FOLDERS)
        top = f"{FOLDER}/{tenant.slug}"
        return tuple(DocsetPath(path, self.store, top + path, UNFILTERED) for path in paths)

    def _home(self, tenant: Tenant, account: Account) -> DocsetPath:
        subtree = f"{FOLDER}/{tenant.slug}/homes/{quote(account.id, safe='')}"
        return DocsetPath(HOME, self.store, subtree, UNFILTERED)

    def _grant(self, name: str, places: tuple[DocsetPath, ...], writes: bool) -> DocsetGrant:
        docset = Docset(name, places, readonly=False, conflict_policy=self.conflict_policy)
        return DocsetGrant(docset, AccessLevel.WRITE if writes else AccessLevel.READ)


def without(holding: DocsetGrant, hidden: list[DocsetPath]) -> DocsetGrant:
    """The grant, with those paths taken out of its docset."""
    places = tuple(place for place in holding.docset.places if place not in hidden)
    return evolve(holding, docset=evolve(holding.docset, places=places)) if hidden else holding
