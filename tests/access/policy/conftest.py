import json

import pytest
from attrs import evolve

from openlore.access.policy.file import PolicyFile
from openlore.access.policy.layout import Layout
from openlore.access.policy.mounts import MountTables
from openlore.base.config.settings import Settings
from openlore.vfs.view import View
from support.team import write_tree


class Site:
    """A served folder and its lore.json, as a running server holds them."""

    def __init__(self, home):
        self.home, self.docs = home, home / "docs"
        write_tree(self.docs, {"a.md": "a", "hr/pay.md": "pay", "drafts/d.md": "d"})

    def start(self, policy, **settings):
        self.save(policy)
        base = Settings(docs=self.docs, data_dir=self.home / "state", readonly=False)
        self.layout = Layout(evolve(base, auth_file=self.home / "lore.json", **settings))
        self.file = PolicyFile(self.home / "lore.json", self.layout)
        self.tables = MountTables(self.layout, self.file.latest)
        return self.policy()

    def policy(self):
        if not self.file.is_surely_current():
            self.file.refresh()
        return self.file.latest

    def save(self, policy):
        data = policy if isinstance(policy, bytes) else json.dumps(policy, indent=1).encode()
        (self.home / "lore.draft").write_bytes(data)
        (self.home / "lore.draft").replace(self.home / "lore.json")

    def rights(self, who=None):
        policy = self.policy()
        return policy.rights_of(policy.identities[who] if who else None)

    def table(self, who=None):
        holdings = self.rights(who).holdings
        if self.tables.policy is not self.file.latest:
            self.tables = MountTables(self.layout, self.file.latest)
        return self.tables.get(holdings)

    def view(self, who=None):
        return View(folder.open() for folder in self.table(who).folders)

    def files(self, who=None):
        nodes = self.view(who).lookup("/").walk()
        return {node.path for node in nodes if node.kind.value == "f"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Site(tmp_path)
