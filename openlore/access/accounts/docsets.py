"""Projects and homes as docsets."""

import os
from urllib.parse import quote

from attrs import evolve, frozen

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
class Folders:
    store: StorageRoot
    conflict_policy: ConflictPolicy

    def holdings(self, standing: WorkspaceAccess, with_home: bool) -> list[DocsetGrant]:
        if standing.account is None or standing.tenant is None:
            return []
        top, holdings = f"{FOLDER}/{standing.tenant.slug}", []
        for project in standing.readable:
            whole = DocsetPath(project.root, self.store, top + project.root, UNFILTERED)
            places = tuple(map(whole.inside, PROJECT_FOLDERS))
            writes = standing.allows("project:write")
            holdings.append(self._holding(project.root[1:], places, writes))
        if with_home:
            subtree = f"{top}/homes/{quote(standing.account.id, safe='')}"
            home = DocsetPath(HOME, self.store, subtree, UNFILTERED)
            holdings.append(self._holding(HOME_DOCSET, (home,), standing.allows("home:write")))
        # A docset of their own fences these names off, so that no door can write a file there.
        guides = tuple(place.inside(README) for each in holdings for place in each.docset.places)
        return (
            [*holdings, DocsetGrant(Docset("readmes", guides), AccessLevel.READ)] if guides else []
        )

    def make(self, holdings: list[DocsetGrant]) -> None:
        for place in (place for holding in holdings for place in holding.docset.places):
            folder = place.host_path.removesuffix(f"/{README}")
            if not os.path.isdir(folder):
                os.makedirs(folder, exist_ok=True)

    def _holding(self, name: str, places: tuple[DocsetPath, ...], writes: bool) -> DocsetGrant:
        docset = Docset(name, places, readonly=False, conflict_policy=self.conflict_policy)
        return DocsetGrant(docset, AccessLevel.WRITE if writes else AccessLevel.READ)


def without(holding: DocsetGrant, hidden: list[DocsetPath]) -> DocsetGrant:
    places = tuple(place for place in holding.docset.places if place not in hidden)
    return evolve(holding, docset=evolve(holding.docset, places=places)) if hidden else holding
