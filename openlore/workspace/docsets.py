"""Projects and homes as docsets."""

import os
from urllib.parse import quote

from attrs import evolve, frozen

from openlore.access.docsets import Docset, Grant, Holding, Place, Store
from openlore.config.settings import ConflictPolicy
from openlore.vfs.folder import UNFILTERED
from openlore.workspace.standing import Standing

HOME, HOME_DOCSET = "/home", "workspace-home"
README = "README.md"
PROJECT_FOLDERS = ("issues", "tasks")
#: Not under `projects` or `home`, where lore.json's docsets of those paths keep their files.
FOLDER = ".workspaces"


@frozen
class Folders:
    store: Store
    conflict_policy: ConflictPolicy

    def holdings(self, standing: Standing, with_home: bool) -> list[Holding]:
        if standing.account is None or standing.tenant is None:
            return []
        top, holdings = f"{FOLDER}/{standing.tenant.slug}", []
        for project in standing.readable:
            whole = Place(project.root, self.store, top + project.root, UNFILTERED)
            places = tuple(map(whole.inside, PROJECT_FOLDERS))
            writes = standing.allows("project:write")
            holdings.append(self._holding(project.root[1:], places, writes))
        if with_home:
            subtree = f"{top}/homes/{quote(standing.account.id, safe='')}"
            home = Place(HOME, self.store, subtree, UNFILTERED)
            holdings.append(self._holding(HOME_DOCSET, (home,), standing.allows("home:write")))
        # A docset of their own fences these names off, so that no door can write a file there.
        guides = tuple(place.inside(README) for each in holdings for place in each.docset.places)
        return [*holdings, Holding(Docset("readmes", guides), Grant.READ)] if guides else []

    def make(self, holdings: list[Holding]) -> None:
        for place in (place for holding in holdings for place in holding.docset.places):
            folder = place.host_path.removesuffix(f"/{README}")
            if not os.path.isdir(folder):
                os.makedirs(folder, exist_ok=True)

    def _holding(self, name: str, places: tuple[Place, ...], writes: bool) -> Holding:
        docset = Docset(name, places, readonly=False, conflict_policy=self.conflict_policy)
        return Holding(docset, Grant.WRITE if writes else Grant.READ)


def without(holding: Holding, hidden: list[Place]) -> Holding:
    places = tuple(place for place in holding.docset.places if place not in hidden)
    return evolve(holding, docset=evolve(holding.docset, places=places)) if hidden else holding
