import re

import pytest

from support.daemon import wait_until
from support.http import fetch
from support.team import Team


def spawn(folder, arguments):
    return re.search(r"track: (/jobs/job_[0-9a-f]{12})", folder.ok("ada", f"spawn {arguments}"))[1]


def ended(team, job):
    return wait_until(lambda: "ended:" in (text := team.ok("ada", f"cat {job}")) and text)


def test_a_job_keeps_its_quoting_and_writes_only_stdout(team, here):
    script = 'printf "[%s]" "$@" "$OPENLORE_JOB_IDENTITY" "$HOME"; echo noise >&2'
    job = spawn(here, f"-w out.md -- sh -c '{script}' sh 'a  b' '$(id)'")
    assert "wrote 20 bytes" in ended(team, job)
    assert (here / "out.md").read_text() == "[a  b][$(id)][ada][]"
    assert team.ok("bob", "ls /jobs") == ""


def test_a_failed_job_writes_nothing(team, here):
    assert "exit status 3" in ended(team, spawn(here, "-w out.md -- 'echo half; exit 3'"))
    assert not (here / "out.md").exists()


def test_a_job_does_not_overwrite_what_changed_while_it_ran(team, here):
    wait = f"until test -e {here.real}/out.md; do sleep 0.05; done; echo job"
    job = spawn(here, f"-w out.md -- '{wait}'")
    here.ok("bob", "echo mine > out.md")
    assert "changed concurrently" in ended(team, job)


def test_a_job_is_held_for_approval_like_any_write(team, ops):
    assert "pending approval as req_" in ended(team, spawn(ops, "-w policy.md -- echo x"))


def test_the_queue_and_the_time_are_bounded(team, here):
    first, second = spawn(here, "-w a.md -- sleep 60"), spawn(here, "-a -w a.md -- echo x")
    assert "limits.queued_jobs" in here.run("ada", "spawn -w c.md -- true").err
    assert "timed out" in ended(team, first)
    assert "done" in ended(team, second)


def test_spawn_needs_its_capability_and_a_writable_target(here):
    assert here.run("bob", "spawn -w a.md -- true").status == 127
    assert "read-only filesystem" in here.run("ada", "spawn -w /a.md -- true").err


HOOKS = """
shellexec:
  pre_read: [{cmd: 'test "$OPENLORE_PATH" != /docs/barred.md'}]
  pre_commit: [{cmd: 'test "$OPENLORE_PATH" != /docs/frozen.md'}]
  post_write: [{cmd: 'echo "$OPENLORE_AGENT $OPENLORE_ACTION $OPENLORE_PATH" >> seen; false'}]
hooks:
  on_startup: [{cmd: 'touch started'}]
  approval_pending: [{cmd: 'echo "$OPENLORE_EXTRA_request_id" > pending'}]
"""


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    rule = {"path": "/docs/held.md", "capability": "approve"}
    policy = {
        "docsets": {"all": {"paths": ["/"], "requires_approval": [rule]}},
        "identities": {"ada": {"docsets": {"all": "rw"}}},
    }
    home = tmp_path_factory.mktemp("hooks")
    with Team(home, {"barred.md": "kiwi\n"}, policy, config=HOOKS) as team:
        yield team


def test_hooks_hear_of_start_changes_and_requests(hooked):
    wait_until((hooked.home / "started").exists)
    hooked.ok("ada", "echo x > '$(id).md'; rm '$(id).md'")
    seen = (hooked.home / "seen").read_text()
    assert seen == "ada write /docs/$(id).md\nada remove /docs/$(id).md\n"
    said = hooked.over_api("ada", "echo x > held.md")
    assert (hooked.home / "pending").read_text().strip() in said.err


def test_a_failing_hook_stops_the_write(hooked):
    assert "refused by a pre_commit hook" in hooked.over_api("ada", "echo x > frozen.md").err
    assert not (hooked.docs / "frozen.md").exists()


def test_a_failing_hook_stops_the_read_at_every_door(hooked):
    assert "kiwi" not in hooked.over_api("ada", "cat barred.md; grep -r kiw .; search kiwi").out
    assert hooked.sftp("get barred.md", **hooked.login("ada")).returncode != 0
    for page in ("/lore/docs/barred.md", "/lore/docs/barred.md?raw=1"):
        assert "kiwi" not in fetch(hooked, page, headers=hooked.bearer("ada")).text
