"""The pool, seen from outside a real daemon."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import pytest

from support.daemon import Daemon, wait_until
from support.http import fetch

CONFIG = """
index: "off"
limits:
  command_time: 4s
  command_memory: 200MiB
  tmp_size: 2MiB
  tmp_total: 3MiB
  output_size: 50MiB
  workers: 12
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("workers")
    for version in ("v1", "v2"):
        (home / version).mkdir()
        (home / version / "a.md").write_text(version)
    (home / "docs").symlink_to("v1")
    with Daemon(home, home / "docs", config=CONFIG, env={**os.environ, "HUSH": "x"}) as daemon:
        yield daemon


def shell(daemon, command):
    return fetch(daemon, "/api/shell", {"command": command}).json


def children(pid):
    listing = subprocess.run(["ps", "-eo", "pid=,ppid="], capture_output=True, text=True).stdout
    pairs = (map(int, line.split()) for line in listing.splitlines())
    return [child for child, parent in pairs if parent == pid]


@pytest.mark.parametrize(
    ("command", "limit", "status"),
    [
        ("while true; do :; done", "command_time", 124),
        ("jq -n 'def f: f; f'", "command_time", 124),
        ("s=xxxxxxxx; while :; do s=$s$s; done", "command_memory", 1),
        ("echo '. /tmp/a' > /tmp/a; . /tmp/a", "nesting", 1),
        ("$(" * 10_000 + ")" * 10_000, "nesting", 1),
        ("yes > /tmp/a", "tmp_size", 1),
        ("yes", "output_size", 1),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_runaway_ends_in_a_message_that_names_the_limit(daemon, command, limit, status):
    hits = daemon.metric(f'limits_hit_total{{limit="{limit}"}}')
    done = daemon.ssh(command)
    assert f"limits.{limit} is" in done.stderr.decode()
    assert done.returncode == status
    assert daemon.metric(f'limits_hit_total{{limit="{limit}"}}') == hits + 1
    assert shell(daemon, "echo next")["stdout"] == "next\n"


def test_running_out_of_memory_in_c_names_the_limit(daemon):
    assert "limits.command_" in shell(daemon, "jq -n '[range(1e10)]'")["stderr"]


def test_a_cheap_command_does_not_wait_for_slow_ones(daemon):
    command = daemon.ssh_command("echo started; read line; echo $line")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    waiting = [subprocess.Popen(command, **pipes) for _ in range(6)]
    assert [client.stdout.readline() for client in waiting] == [b"started\n"] * 6
    assert shell(daemon, "echo cheap")["stdout"] == "cheap\n"
    assert [client.communicate(b"late\n")[0] for client in waiting] == [b"late\n"] * 6


def test_more_commands_than_workers_all_get_their_turn(daemon):
    with ThreadPoolExecutor(40) as pool:
        replies = pool.map(lambda number: shell(daemon, f"sleep 0.1; echo {number}"), range(40))
        assert [reply["stdout"] for reply in replies] == [f"{number}\n" for number in range(40)]


def test_all_sessions_share_one_allowance_of_tmp(daemon):
    filling = "head -c 1900000 < <(yes) > /tmp/a; echo full"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(daemon.ssh_command(f"{filling}; read"), **pipes) as holder:
        assert holder.stdout.readline() == b"full\n"
        assert "limits.tmp_total" in shell(daemon, filling)["stderr"]
        holder.communicate(b"\n")
    assert shell(daemon, f"ls /tmp; {filling}")["stdout"] == "full\n"


def test_a_swapped_link_at_the_root_is_followed(daemon):
    assert shell(daemon, "cat a.md")["stdout"] == "v1"
    (daemon.home / "next").symlink_to("v2")
    (daemon.home / "next").replace(daemon.home / "docs")
    assert shell(daemon, "cat a.md")["stdout"] == "v2"


def test_workers_get_none_of_the_servers_environment(daemon):
    assert (
        "HUSH"
        not in shell(daemon, "env; jq -n env; awk 'BEGIN{for(k in ENVIRON)print k}'")["stdout"]
    )
    for zygote in children(daemon.process.pid):
        if (environment := Path(f"/proc/{zygote}/environ")).exists():
            assert b"HUSH" not in environment.read_bytes()


def test_a_killed_worker_fails_only_its_own_command(daemon):
    command = daemon.ssh_command("echo started; read")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as client:
        assert client.stdout.readline() == b"started\n"
        (zygote,) = children(daemon.process.pid)
        os.killpg(zygote, signal.SIGKILL)
        assert client.wait(30) == 137
        assert b"crashed" in client.stderr.read()
    wait_until(lambda: shell(daemon, "echo next")["stdout"] == "next\n")
    assert daemon.metric("worker_restarts_total") > 0


def test_no_metric_label_takes_a_clients_text(daemon):
    shell(daemon, "zebra; ls --zebra; ls -Y; curl x; true")
    assert "zebra" not in urlopen(daemon.metrics_url).read().decode()
    assert daemon.metric('unknown_commands_total{name="other"}') == 1
    assert daemon.metric('unknown_commands_total{name="curl"}') == 1
    assert daemon.metric('unsupported_options_total{name="ls",option="-Y"}') == 1
    assert daemon.metric('commands_total{name="ls",status="error"}') == 2
