import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.daemon import Daemon, wait_until
from support.team import disk_wins

CONFLICT = "file changed concurrently"


def test_a_reads_b_writes_and_the_overwrite_is_refused(team, here):
    file = f"{here.path}/a.md"
    here.put("a.md", "one\n")
    assert team.over_ssh("ada", f"cat {file}").out == "one\n"
    assert team.over_ssh("bob", f"cat {file}; echo two > {file}").status == 0
    for _ in range(2):
        said = team.over_ssh("ada", f"echo three > {file}")
        assert said.status == 1
        assert said.err.startswith(f"redirect: {file}: {CONFLICT}: it was changed by bob")
    assert (here / "a.md").read_text() == "two\n"
    assert team.over_ssh("ada", f"cat {file}; echo three > {file}").status == 0


def test_user_names_are_separate_agents(team, here):
    file = f"{here.path}/a.md"
    team.over_ssh("ada", f"echo one > {file}", user="first")
    team.over_ssh("ada", f"cat {file}; echo two > {file}", user="second")
    assert CONFLICT in team.over_ssh("ada", f"echo three > {file}", user="first").err


def test_an_open_connection_keeps_its_base_and_a_download_is_one(team, here):
    file = f"{here.path}/a.md"
    here.put("a.md", "one\n")
    command = team.ssh_command(f"cat {file}; read go; echo A > {file}", **team.login("ada"))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as first:
        assert first.stdout.readline() == b"one\n"
        assert team.over_ssh("ada", f"cat {file}; echo B > {file}").status == 0
        assert CONFLICT.encode() in first.communicate(b"\n")[1]
    assert team.scp(f"127.0.0.1:{file}", "copy.md", **team.login("bob")).returncode == 0
    assert team.over_ssh("bob", f"echo by bob > {file}").status == 0
    assert CONFLICT in team.over_ssh("ada", f"head -c1 {file}; echo A > {file}").err
    assert (here / "a.md").read_text() == "by bob\n"


@pytest.mark.parametrize(
    ("look", "counts"),
    [(look, True) for look in ("cat", "head -1", "tail", "nl", "sed -n 1p", "read-range", "cat <")]
    + [(look, False) for look in ("grep two", "wc", "sha256sum", "stat", "rg two", "search two")],
)
def test_showing_a_file_is_seeing_it_and_searching_is_not(here, look, counts):
    here.ok("ada", "echo one > a.md")
    here.ok("bob", "cat a.md; echo two > a.md")
    here.ok("ada", f"{look} a.md")
    assert (here.run("ada", "echo three > a.md").status == 0) == counts


@pytest.mark.parametrize("edit", ["echo more >> a.md", "sed -i s/o/0/ a.md"])
def test_an_edit_advances_the_record_only_if_it_was_current(here, edit):
    here.ok("ada", f"echo one > a.md; {edit}; echo two > a.md")
    here.ok("bob", "echo other >> a.md")
    here.ok("ada", edit)
    assert CONFLICT in here.run("ada", "echo three > a.md").err


def test_explicit_conditions(here):
    here.ok("ada", "echo one | write --if-absent a.md")
    assert "already exists" in here.run("bob", "echo two | write --if-absent a.md").err
    digest = here.ok("bob", "sha256sum a.md").split()[0]
    here.ok("bob", f"echo two | write --if-match {digest} a.md")
    assert CONFLICT in here.run("bob", f"echo three | write --if-match {digest} a.md").err


def test_writing_a_file_that_was_removed_is_refused_once(here):
    here.ok("ada", "echo one > a.md")
    here.ok("bob", "rm a.md")
    assert "removed by bob" in here.run("ada", "echo two > a.md").err
    here.ok("ada", "echo two > a.md")


def test_last_write_wins_turns_the_check_off(loose):
    for who in ("ada", "bob", "ada"):
        loose.ok(who, f"echo {who} > a.md")
    assert (loose / "a.md").read_text() == "ada\n"


@disk_wins
def test_an_edit_on_disk_is_noticed_and_kept(here):
    here.ok("ada", "echo one > a.md")
    (here / "a.md").write_text("by hand\n")
    assert "on the server's disk" in here.run("ada", "echo two > a.md").err
    here.ok("bob", "echo two > a.md; lore restore a.md 2")
    assert (here / "a.md").read_text() == "by hand\n"


def test_sixteen_clients_append_fifty_lines_each(team, here):
    def append(client):
        script = f"for i in $(seq $0 $(($0 + 9))); do echo {client}-$i >> {here.path}/log.md; done"
        batches = (script.replace("$0", str(start)) for start in range(0, 50, 10))
        return [team.over_ssh("ada", batch, user=f"c{client}").text for batch in batches]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(append, range(16))) == [[""] * 5] * 16
    expected = {f"{client}-{line}" for client in range(16) for line in range(50)}
    assert sorted((here / "log.md").read_text().split()) == sorted(expected)


def test_concurrent_edits_in_place_all_land(here):
    here.ok("ada", "seq 8 > a.md")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda line: here.ok("bob", f"sed -i {line}s/^/x/ a.md"), range(1, 9)))
    assert (here / "a.md").read_text().count("x") == 8


def test_a_command_that_fails_without_output_leaves_the_file(here):
    here.ok("ada", "echo one > a.md")
    assert "left as it was" in here.run("ada", "cat missing.md > a.md").err
    assert (here / "a.md").read_text() == "one\n"


@pytest.mark.parametrize(
    "command", ["yes > a.md", "yes | tee a.md >/dev/null", "f() { echo x; f; }; f > a.md"]
)
def test_a_command_that_hits_a_limit_commits_nothing(here, command):
    here.ok("ada", "echo one > a.md")
    assert "limits." in here.run("ada", command).err
    assert (here / "a.md").read_text() == "one\n"


def test_a_command_that_times_out_commits_nothing(here):
    assert here.run("ada", "(echo half; sleep 1) | timeout 0.2 tee a.md").status == 124
    assert not (here / "a.md").exists()


def test_a_lost_connection_commits_nothing(team, here):
    command = team.ssh_command(f"tee {here.path}/a.md", **team.login("ada", "vanishing"))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdin.write(b"half\n")
        client.stdin.flush()
        assert client.stdout.readline() == b"half\n"
        client.kill()
    wait_until(lambda: "command" in team.cli("audit", "--agent", "vanishing").out)
    assert list(here.real.iterdir()) == []


@disk_wins
def test_filters_bind_writes_and_removals(here):
    assert "access denied" in here.run("ada", "echo x > run.sh").err
    assert "access denied" in here.run("ada", "mkdir .git").err
    here.ok("ada", "echo x > deep/er/a.md")
    (here / "deep/er/run.sh").write_text("")
    assert "not in your view" in here.run("ada", "rm -r deep").err
    assert (here / "deep/er/a.md").stat().st_mode & 0o777 == 0o644


@disk_wins
def test_a_link_that_leaves_the_view_is_never_written_through(here, tmp_path):
    (here / "out").symlink_to(tmp_path)
    (here / "out.md").symlink_to(tmp_path / "a.md")
    for command in ("echo x > out/a.md", "echo x > out.md", "mkdir -p out/d", "rm -r ."):
        assert here.run("ada", command).status == 1
    assert list(tmp_path.iterdir()) == []


def test_history_covers_overwrites_and_removals(here):
    here.ok("ada", "echo one > d/a.md")
    here.ok("bob", "cat d/a.md; echo two > d/a.md")
    assert here.ok("ada", "lore diff d/a.md").splitlines()[-2:] == ["-one", "+two"]
    here.ok("ada", "rm -r d")
    changes = map(json.loads, here.ok("bob", "lore history --json d/a.md").splitlines())
    assert [(each["version"], each["action"], each["identity"]) for each in changes] == [
        (3, "remove", "ada"),
        (2, "write", "bob"),
        (1, "write", "ada"),
    ]
    assert here.ok("bob", "lore restore d/a.md 3 >&2; cat d/a.md") == "two\n"
    assert here.ok("bob", "lore restore d/a.md 1 >&2; cat d/a.md") == "one\n"
    assert "no version 9" in here.run("bob", "lore restore d/a.md 9").err


def test_publish(team):
    for form in ("team research/a.md", "/team/research/a.md"):
        said = team.over_ssh("bob", f"publish {form}", input=form)
        assert said.out == f"Published /docs/team/inbox/research/a.md ({len(form)} bytes)\n"
    assert team.ok("bob", "publish").endswith("Writable paths:\n  /team/\n")
    assert "max_write_size" in team.over_api("bob", "seq 100 | publish team big.md").err
    assert team.over_api("oncall", "publish").status == 1
    assert team.over_api(None, "publish").status == 127


def test_a_write_is_visible_to_the_next_grep_and_search(here):
    wait_until(lambda: "ready" in here.ok("ada", "lore status"))
    for word in ("quokka", "wombat"):
        found = here.ok("ada", f"echo {word} > a.md; grep -rl {word} /docs; search -l {word}")
        assert found.split() == [f"{here.path}/a.md"] * 2


def test_the_guide_to_writing_is_there_for_writers(team):
    assert team.ok("bob", "cat /writes.md").startswith("# Writing here")
    assert team.over_api(None, "cat /writes.md").status == 1


def test_without_identities_readonly_false_lets_everyone_write(tmp_path):
    (tmp_path / "docs").mkdir()
    with Daemon(tmp_path, tmp_path / "docs", "--readonly=false") as daemon:
        assert daemon.ssh("echo x > a.md; cat a.md").stdout == b"x\n"
        assert "every caller can write" in daemon.log
