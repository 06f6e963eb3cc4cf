"""A command's status tells the truth about its write, however the command ends."""

import subprocess

import pytest

from support.daemon import Daemon, wait_until
from support.http import fetch

# The hooks hold a change to slow*.md past a `timeout`, and one to late*.md past the time limit.
CONFIG = """
readonly: false
index: "off"
limits: {command_time: 3s}
shellexec:
  pre_commit:
    - cmd: 'case $OPENLORE_PATH in */slow*) sleep 1;; esac'
    - cmd: 'case $OPENLORE_PATH in */late*) touch %s/began; sleep 4;; esac'
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("stopped")
    (home / "docs").mkdir()
    with Daemon(home, home / "docs", config=CONFIG % home) as running:
        yield running
    assert "Traceback" not in running.log


def run(daemon, command):
    reply = fetch(daemon, "/api/shell", {"command": command}).json
    return reply["exit_code"], reply["stderr"]


def content(daemon, name):
    path = daemon.home / "docs" / name
    return path.read_text() if path.exists() else None


@pytest.mark.parametrize(
    "line",
    [
        "jq bad c.json | cat > c.json",
        "jq bad c.json | tee c.json",
        "jq bad c.json | write c.json",
        "set -o pipefail; jq bad c.json | cat > c.json",
        "jq bad c.json | sort | uniq | sort -o c.json",
        "{ jq bad c.json | cat; } > c.json",
        "jq bad c.json | while read -r line; do echo $line; done > c.json",
        "shopt -s lastpipe; nosuch | cat > c.json",
        "cat <(jq bad c.json) > c.json",
        'echo "$(jq bad c.json)" > c.json',
        "timeout 0.05 sleep 9 | cat > c.json",
        "jq bad c.json | timeout 9 tee c.json",
    ],
)
def test_a_failed_stage_does_not_empty_a_file(daemon, line):
    assert run(daemon, "cat c.json; echo '{}' > c.json")[0] == 0
    status, errors = run(daemon, line)
    assert content(daemon, "c.json") == "{}\n"
    assert status != 0
    assert "left as it was" in errors


@pytest.mark.parametrize(
    ("line", "left"),
    [
        (": > c.json", ""),
        ("false | cat; : > c.json", ""),
        ("x=$(false); true | cat > c.json", ""),
        ("yes | head -n0 | cat > c.json", ""),
        ("{ echo c.json; false; } | while read -r name; do : > $name; done", ""),
        ("{ echo 1; false; } | cat > c.json", "1\n"),
    ],
)
def test_a_file_can_still_be_emptied_on_purpose(daemon, line, left):
    assert run(daemon, "cat c.json; echo '{}' > c.json")[0] == 0
    assert run(daemon, line) == (0, "")
    assert content(daemon, "c.json") == left


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("slow1.md", "echo x | timeout 0.5 tee -a slow1.md"),
        ("slow2.md", "timeout 0.5 sh -c 'echo x | cat >> slow2.md'"),
    ],
)
def test_timeout_gives_the_status_of_a_write_that_has_begun(daemon, name, line):
    assert run(daemon, line) == (0, "")
    assert content(daemon, name) == "x\n"


def test_timeout_gives_124_exactly_when_nothing_is_written(daemon):
    delays = [0.00001 * 2**power for power in range(14)]
    statuses = [run(daemon, f"echo x | timeout {delay} tee -a t.md")[0] for delay in delays]
    assert statuses[0] == 124
    assert set(statuses) <= {0, 124}
    assert (content(daemon, "t.md") or "") == "x\n" * statuses.count(0)


def test_a_script_that_timeout_stops_after_a_change_says_so(daemon):
    status, errors = run(daemon, "timeout 0.5 sh -c 'echo x >> slow3.md; echo y >> slow3.md'")
    assert (status, content(daemon, "slow3.md")) == (143, "x\n")
    assert "stopped after 1 change, which stays" in errors


def test_the_time_limit_waits_for_a_change(daemon):
    assert run(daemon, "echo x > late1.md") == (0, "")
    assert content(daemon, "late1.md") == "x\n"


def test_a_script_that_the_time_limit_stops_after_a_change_says_so(daemon):
    status, errors = run(daemon, "echo x > late2.md; echo y > next.md; sleep 9")
    assert (status, content(daemon, "late2.md"), content(daemon, "next.md")) == (143, "x\n", None)
    assert "limits.command_time" in errors
    assert "stopped after 1 change" in errors


def test_ctrl_c_waits_for_a_change(daemon):
    (daemon.home / "began").unlink(missing_ok=True)
    command = daemon.ssh_command("echo x > late3.md", flags=["-tt"])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as client:
        wait_until((daemon.home / "began").exists)
        client.communicate(b"\x03")
    assert (client.returncode, content(daemon, "late3.md")) == (0, "x\n")
