"""Old versions are for writers only, and the operator can purge them."""

import json
import os
import secrets
from pathlib import Path

import pytest

from openlore.db import contents
from support.daemon import wait_until
from support.team import Team

POLICY = {
    "docsets": {
        "docs": {
            "paths": ["/docs"],
            "requires_approval": [{"path": "/docs/policy", "capability": "legal"}],
        }
    },
    "default": {"docs": "ro"},
    "identities": {"coder": {"docsets": {"docs": "rw"}}, "reader": {"docsets": {"docs": "ro"}}},
}


def holders(secret, *folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]


def test_a_redaction_holds_and_a_purge_leaves_nothing(tmp_path, new_database):
    # Too short and too random to be compressed, so that it can be found in the files.
    secret, cache = secrets.token_hex(6), tmp_path / "cache"
    files = {"a.md": f"{secret}\n", "policy/leave.md": "old\n"}
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    with Team(tmp_path, files, POLICY, database=new_database(), env=environment) as team:
        wait_until(lambda: holders(secret, cache))
        team.ok("coder", "cd /docs; echo more >> a.md; mv a.md b.md; sed -i 1s/.*/REDACTED/ b.md")
        for who in (None, "reader"):
            for command in ("diff b.md", "diff b.md 1", "show a.md 1"):
                said = team.over_api(who, f"cd /docs; lore {command}")
                assert (said.status, said.out) == (1, "")
            changes = team.ok(who, "lore history --json /docs/b.md").splitlines()
            assert json.loads(changes[1])["hash"] is None
        assert secret in team.ok("coder", "lore diff /docs/b.md")
        digest = json.loads(team.ok("coder", "lore history --json /docs/a.md").splitlines()[-1])[
            "hash"
        ]

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(cache))
            assert "edit or remove it first" in team.cli("history", "purge", "/docs/b.md", "4").err
            assert "nothing at this path" in team.cli("history", "purge", "/docs/c.md").err
            assert "Purged 1 version " in team.cli("history", "purge", "/docs/b.md", "1").out
            assert "was purged" in team.over_api("coder", "lore show /docs/b.md 1").err
            assert team.ok("coder", "lore show /docs/b.md 2") == f"{secret}\nmore\n"
            assert team.cli("history", "purge", "/docs/b.md").status == 0
        for version in ("a.md 2", "a.md 3", "b.md 3"):
            assert team.over_api("coder", f"lore show /docs/{version}").status == 1
        with team.transaction() as connection:
            assert not contents.is_kept(connection, digest)
        assert team.ok("coder", "lore show /docs/b.md 4") == "REDACTED\nmore\n"
        assert holders(secret, cache, tmp_path / ".openlore") == []

        for command in ("echo new > /docs/policy/leave.md", "echo x > /docs/Policy/a/b.md"):
            assert "pending approval" in team.over_api("coder", command).err


def test_a_docset_that_moves_does_not_leave_its_history_to_the_one_around_it(tmp_path):
    def policy(folder):
        docsets = {"public": {"paths": ["/docs"]}, "hr": {"paths": [f"/docs/{folder}"]}}
        identities = {"coder": {"docsets": {"public": "rw"}}, "boss": {"docsets": {"hr": "rw"}}}
        return {"docsets": docsets, "identities": identities}

    with Team(tmp_path, {"hr/pay.md": "salaries\n"}, policy("hr")) as team:
        team.ok("boss", "echo more >> /docs/hr/pay.md")
        change = json.loads(team.ok("boss", "lore history --json -n1"))["change"]
        (team.docs / "hr").rename(team.docs / "people")
        team.set_policy(policy("people"))
        wait_until(lambda: team.over_api("coder", "echo mine > /docs/hr/pay.md").status == 0)
        attempts = ("show hr/pay.md 1", "diff hr/pay.md", f"undo {change}", "restore . --at @1")
        script = "".join(f"lore {each}; grep -r . .; " for each in attempts)
        said = team.over_api("coder", f"cd /docs; {script} lore history")
        assert "salaries" not in said.text
        assert "boss" not in said.text
