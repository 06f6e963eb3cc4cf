"""A server with all that a signed-in person can meet: two tenants, lore.json, rules and jobs."""

import json
import re

from sqlalchemy import update

from support.daemon import public_key
from support.people import Person
from support.team import write_tree
from support.workspace import Workplace

FILES = {
    "public/welcome.md": "# Welcome\n",
    "ops/policy.md": "# On call\n\nPage the primary.\nWait ten minutes.\nThen the secondary.\n",
    "ops/page.html": "<p>an artifact</p>",
}
DOCSETS = {
    "public": {"paths": ["/docs/public"]},
    "ops": {
        "paths": ["/docs/ops"],
        "requires_approval": [{"path": "/docs/ops/policy*", "capability": "approve@oncall"}],
    },
}
IDENTITIES = {
    "ada": {"docsets": {"ops": "rw"}, "capabilities": ["approve@oncall", "spawn", "admin"]},
    "bob": {"docsets": {"ops": "rw"}},
    "eve": {"docsets": {"public": "ro"}},
}


class Office(Workplace):
    """`owner` and `mia` share the project `web`; `rival` has a `web` in another tenant."""

    def __init__(self, home, config=""):
        write_tree(home / "docs", FILES)
        super().__init__(home, home / "docs", f"readonly: false\nauth_file: lore.json\n{config}")
        identities = []
        for name, entry in IDENTITIES.items():
            self.new_key(name)
            identities.append({"name": name, "public_key": public_key(self.keys[name]), **entry})
        policy = {"docsets": DOCSETS, "default": {"public": "ro"}, "identities": identities}
        (home / "lore.json").write_text(json.dumps(policy))
        for line in (
            "auth init",
            "projects create web",
            "projects create vault",
            "auth add-user mia --project web",
            "auth init --tenant other --login rival",
            "projects create web --tenant other",
        ):
            self.admin(line)
        self.add_key("owner")
        self.add_key("mia", "--user mia")
        self.add_key("rival", "--user rival --tenant other")

    def person(self, name):
        return Person.invited(self, name, "--tenant", "other" if name == "rival" else "default")

    def propose(self, who, command):
        return re.search(r"req_[0-9a-f]+", self.over_ssh(who, command).text)[0]


def expire(daemon, table):
    """Let time run out for every row."""
    change = update(table).values(expires=table.c.expires - 24 * 3600)
    daemon.store(lambda connection: connection.execute(change).rowcount)
