import json
import re
import shutil
import signal
import subprocess

import pytest
from attrs import evolve

from openlore.db import records
from support.cluster import LISTING, POLICY, peer_of
from support.daemon import Daemon, make_key, wait_until
from support.http import fetch
from support.postgres import Postgres
from support.team import Team, write_tree

FILES = {"guide.md": "imported\n", "deep/é a.md": "x\n", "run.sh": "filtered", ".env.md": "secret"}


@pytest.fixture(scope="module")
def nodes(tmp_path_factory, postgres):
    home = tmp_path_factory.mktemp("nodes")
    with (
        Team(home / "one", FILES, POLICY, database=postgres.new_database()) as one,
        peer_of(one, home / "two") as two,
    ):
        yield one, two


def test_a_new_node_fills_itself_with_what_the_filters_admit(nodes):
    one, two = nodes
    assert two.ok(None, "cat guide.md 'deep/é a.md'") == "imported\nx\n"
    assert not {"run.sh", ".env.md"} & {path.name for path in two.served.iterdir()}
    assert two.ok(None, "stat -c %Y guide.md") == one.ok(None, "stat -c %Y guide.md")


def test_nodes_show_one_host_key(nodes):
    assert len({fetch(node, "/host-key").text for node in nodes}) == 1
    assert [fetch(node, "/readyz").status for node in nodes] == [200, 200]


def test_a_write_shows_at_once_on_the_other_node_to_every_reader(nodes):
    one, two = nodes
    for word in ("quokka", "wombat", "numbat"):
        one.ok("ada", f"echo {word} > /docs/a/b/word.md; echo {word} > /notes/word.md")
        found = two.ok("ada", f"cat /notes/word.md; grep -rl {word} /docs; search -l {word} /docs")
        assert found.split() == [word, "/docs/a/b/word.md", "/docs/a/b/word.md"]
        two.ok("ada", "rm -r /docs/a")
        assert fetch(one, "/lore/docs/a/b/word.md").status == 404


def test_a_node_follows_without_being_asked(nodes):
    one, two = nodes
    one.ok("ada", "echo x > unasked.md")
    wait_until((two.served / "unasked.md").exists)


def test_a_stale_overwrite_is_refused_across_nodes(nodes):
    one, two = nodes
    one.ok("bob", "echo one > cas.md")
    assert one.over_ssh("ada", "cat cas.md").out == "one\n"
    two.ok("bob", "echo two > cas.md")
    assert "changed by bob" in two.over_ssh("ada", "echo three > cas.md").err


def test_approvals_and_jobs_hold_across_nodes(nodes):
    one, two = nodes
    request = re.search("req_[0-9a-f]+", one.over_api("ada", "echo x > held.md").err)[0]
    two.ok("bob", f"approve {request}")
    assert "already APPROVED" in one.over_api("bob", f"approve {request}").err
    job = re.search("/jobs/job_[0-9a-f]+", one.ok("ada", "spawn -w job.md -- cat /dev/null"))[0]
    wait_until(lambda: "done" in two.ok("ada", f"cat {job}"))
    assert two.ok("ada", "cat held.md job.md") == "x\n"


def test_a_token_revoked_on_one_node_is_dead_on_the_other(nodes):
    one, two = nodes
    token = json.loads(one.cli("token", "create", "--identity=bob", "--json").out)
    headers = {"Authorization": f"Bearer {token['token']}"}
    assert fetch(two, "/api/shell", {"command": "true"}, headers=headers).status == 200
    assert one.cli("token", "revoke", token["id"]).status == 0
    assert fetch(two, "/api/shell", {"command": "true"}, headers=headers).status == 401


def test_edits_to_a_copy_are_reported_kept_aside_and_never_served(nodes, tmp_path):
    one, two = nodes
    one.ok("ada", "for name in edited removed moved/a linked/a; do echo true > t/$name.md; done")
    before, copy = two.ok("ada", LISTING), two.served / "t"
    write_tree(copy, {"edited.md": "by hand\n", "stray/new.md": "stray\n"})
    (copy / "removed.md").unlink()
    (copy / "moved").rename(copy / "elsewhere")
    shutil.rmtree(copy / "linked")
    (copy / "linked").symlink_to(tmp_path)
    assert two.ok("ada", LISTING) == before
    assert two.ok("ada", "echo more >> t/edited.md; cat t/edited.md") == "true\nmore\n"
    assert f"{copy}/edited.md was edited on disk, which is not served" in two.log
    aside = two.home / ".openlore/set-aside"
    assert {"by hand\n", "stray\n"} <= {path.read_text() for path in aside.rglob("*.md")}
    assert list(tmp_path.iterdir()) == []


def test_an_edit_to_the_imported_folder_is_reported_and_left_alone(nodes):
    one, _ = nodes
    (one.docs / "guide.md").write_text("by hand\n")
    wait_until(lambda: f"{one.docs}/guide.md was edited on disk" in one.log)
    assert one.ok(None, "cat guide.md") == "imported\n"
    assert (one.docs / "guide.md").read_text() == "by hand\n"


def test_large_moves_and_removals_reach_the_other_node(nodes):
    one, two = nodes
    pages = "seq 120 | split -l1 --additional-suffix=.md; cp xa?.md e"
    one.ok("ada", f"mkdir -p /tmp/d/e; cd /tmp/d; {pages}; cp -r /tmp/d /docs/big")
    for script in ("mv big new", "mv new/e out; echo x > out/xaa.md; mv new out/in", "rm -r out"):
        two.ok("ada", "true")
        one.ok("ada", script)
        assert two.ok("ada", LISTING) == one.ok("ada", LISTING)
    assert not any(f"/{name}/" in one.log + two.log for name in ("big", "new", "out"))


def test_a_node_catches_up_after_a_gap(nodes):
    one, two = nodes
    one.ok("ada", "echo x > gap/old/a.md; echo x > gap/kind.md; echo x > gap/kept.md")
    two.ok("ada", "true")
    two.kill()
    (two.served / "gap/kept.md").write_text("while down\n")
    one.ok("ada", "cd gap; rm -r old kind.md; echo x > kind.md/a.md; echo x > e/f/a.md; rm e/f/*")
    two.start()
    assert two.ok("ada", LISTING) == one.ok("ada", LISTING)
    assert "/docs/gap/e/f\n" in two.ok("ada", LISTING)
    assert "gap/kept.md was edited on disk" in two.log
    assert "gap/old" not in two.log


def test_a_folder_that_nobody_can_write_is_served_from_disk(tmp_path, postgres):
    write_tree(tmp_path, {"docs/a.md": "one\n"})
    flags = ["--workspaces", f"--database={postgres.new_database()}"]
    with Daemon(tmp_path, tmp_path / "docs", *flags) as daemon:
        write_tree(tmp_path, {"docs/a.md": "two\n"})
        assert daemon.ssh("cat /docs/a.md", user="guest").stdout == b"two\n"


def test_a_read_only_docset_beside_a_writable_one_follows_the_disk(tmp_path, postgres):
    policy = {
        "docsets": {"team": {"paths": ["/docs/team"]}, "handbook": {"paths": ["/docs/handbook"]}},
        "identities": {"ada": {"docsets": {"team": "rw", "handbook": "ro"}}},
    }
    files = {"team/n.md": "one\n", "handbook/h.md": "old\n", "handbook/d/gone.md": "x\n"}
    listing = "cd /docs; grep -r . handbook | sort; ls handbook"
    with Team(tmp_path, files, policy, database=postgres.new_database()) as node:
        write_tree(node.docs, {"handbook/h.md": "new\n", "handbook/e/added.md": "y\n"})
        shutil.rmtree(node.docs / "handbook/d")
        expected = "handbook/e/added.md:y\nhandbook/h.md:new\ne\nh.md\n"
        wait_until(lambda: node.ok("ada", listing) == expected)
        node.ok("ada", "echo two > /docs/team/n.md")
        node.stop()
        write_tree(node.docs, {"handbook/h.md": "old\n"})
        shutil.rmtree(node.docs / "handbook/e")
        node.start()
        assert node.ok("ada", f"{listing}; cat team/n.md") == "handbook/h.md:old\nh.md\ntwo\n"
        assert "edited on disk" not in node.log
    (tmp_path / "openlore.yml").write_text("auth_file: lore.json\n")
    refused = subprocess.run(node.command, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode != 0
    assert f"{node.database} holds the current files of {node.docs}" in refused.stderr


def test_the_job_of_a_dead_node_fails_and_a_live_one_goes_on(nodes):
    one, two = nodes
    live = re.search("job_[0-9a-f]+", one.ok("ada", "spawn -w slow.md -- sleep 60"))[0]
    with one.transaction() as connection:
        (job,) = records.jobs_of(connection, "identity:ada", live)
        records.add_job(connection, evolve(job, id="job_lost", node="gone", heartbeat=1))
    wait_until(lambda: "no longer answers" in two.ok("ada", "cat /jobs/job_lost"))

    def confirmed():
        with one.transaction() as connection:
            return records.jobs_of(connection, "identity:ada", live)[0].heartbeat

    wait_until(confirmed)
    assert "running" in two.ok("ada", f"cat /jobs/{live}")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_while_the_database_is_away_anonymous_reads_go_on(tmp_path, how):
    stranger, config = make_key(tmp_path / "stranger"), "workspaces: {enabled: true}"
    with (
        Postgres() as postgres,
        Team(tmp_path, FILES, POLICY, config=config, database=postgres.new_database()) as node,
    ):
        node.ok("ada", "echo kept > a.md")
        postgres.signal(how)
        assert node.ok(None, "cat a.md; grep -rl kept .") == "kept\n./a.md\n"
        assert "kept" in fetch(node, "/lore/docs/a.md").text
        assert node.ssh("cat a.md", keys=[stranger]).stdout == b"kept\n"
        refused = node.over_ssh("ada", "echo lost > a.md")
        assert refused.status != 0
        assert "the database is not available" in refused.err
        assert [fetch(node, path).status for path in ("/readyz", "/healthz")] == [503, 200]
        if how == signal.SIGKILL:
            postgres.process.wait()
            postgres.start()
        postgres.signal(signal.SIGCONT)
        wait_until(lambda: fetch(node, "/readyz").status == 200)
        assert node.ok("ada", "echo more >> a.md; cat a.md") == "kept\nmore\n"
        assert "Traceback" not in node.log
        postgres.kill()
        assert node.stop() == 0
        refused = subprocess.run(node.command, cwd=tmp_path, capture_output=True, text=True)
        assert re.fullmatch("openlore: cannot open the database .*refused\n", refused.stderr)
