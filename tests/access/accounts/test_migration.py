"""A data directory from before there were workspaces.

In v001.sql ada wrote plan.md and a note in her home, bob rewrote plan.md and proposed a change to
policy.md, and one of bob's two tokens was revoked.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from openlore.db.database import known_revisions, revision_of
from support.http import fetch
from support.team import write_tree
from support.workspace import Workplace

RULE = {"path": "/docs/policy.md", "capability": "approve@oncall"}
POLICY = {
    "docsets": {
        "team": {"paths": ["/docs"], "requires_approval": [RULE]},
        "notes": {"paths": ["/home/ada"]},
    },
    "identities": [
        {
            "name": "ada",
            "docsets": {"team": "rw", "notes": "rw"},
            "home": "notes",
            "capabilities": ["approve@oncall"],
        },
        {"name": "bob", "docsets": {"team": "rw"}},
    ],
}
FILES = {
    "docs/plan.md": "second\n",
    "docs/policy.md": "old rule\n",
    ".openlore/docsets/home/ada/note.md": "private\n",
    "lore.json": json.dumps(POLICY),
}
CONFIG = "readonly: false\nauth_file: lore.json\nhistory: {retention: 0}"


def test_it_opens_whole(tmp_path):
    write_tree(tmp_path, FILES)
    with closing(sqlite3.connect(tmp_path / ".openlore/openlore.db")) as old:
        old.executescript(Path(__file__).with_name("v001.sql").read_text())
        assert old.execute("SELECT * FROM alembic_version").fetchall() == [("001",)]
    with Workplace(tmp_path, tmp_path / "docs", CONFIG) as place:
        place.tokens = {name: f"dssh_{name}" for name in ("ada", "bob", "revoked")}

        def ada(command):
            said = place.over_api("ada", command)
            assert said.status == 0, said
            return said.out

        assert place.store(revision_of) == known_revisions()[-1]
        assert ada("lore history --json /docs/plan.md | jq -r .identity") == "bob\nada\n"
        assert ada("lore diff /docs/plan.md 1").endswith("-first\n+second\n")
        assert ada("cat ~/note.md") == "private\n"
        assert "changed concurrently" in place.over_api("ada", "echo x > /docs/plan.md").err
        refused = fetch(place, "/api/shell", {"command": "ls"}, headers=place.bearer("revoked"))
        assert (refused.status, "revoked" in refused.text) == (401, True)
        assert ada("approve $(ls /requests) >/dev/null; cat /docs/policy.md") == "new rule\n"
        place.admin("projects add-member default ada")
        ada("echo new > /projects/default/issues/a.md")
        assert place.over_api("bob", "ls /projects/default").status != 0
