"""A real daemon with all of its workers taken."""

import contextlib
import subprocess
from subprocess import PIPE

from support.daemon import Daemon, wait_until
from support.http import fetch


@contextlib.contextmanager
def holding_a_worker(daemon):
    command = daemon.ssh_command("echo started; read")
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as client:
        assert client.stdout.readline() == b"started\n"
        yield client


def one_worker(home, limits):
    (home / "docs").mkdir()
    (home / "docs" / "a.md").write_text("kiwi\n")
    return Daemon(home, home / "docs", config=f"limits: {{workers: 1, {limits}}}")


def rpc(daemon, method, **params):
    return fetch(daemon, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def test_every_door_says_when_to_try_again_and_the_server_recovers(tmp_path):
    with one_worker(tmp_path, "queue_time: 300ms, crowded_time: 1h") as daemon:
        wait_until(lambda: daemon.ssh("true").returncode == 0)
        hits = daemon.metric('limits_hit_total{limit="queue_time"}')
        hint = "(limits.queue_time is 0.3 s); try again in 5 s"
        with holding_a_worker(daemon):
            refused = daemon.ssh("cat a.md")
            assert (refused.returncode, refused.stdout) == (75, b"")
            assert hint in refused.stderr.decode()
            for reply in (
                fetch(daemon, "/api/shell", {"command": "ls"}),
                fetch(daemon, "/lore/docs/a.md"),
            ):
                assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
                assert hint in reply.text
            result = rpc(daemon, "tools/call", name="shell", arguments={"command": "ls"}).json[
                "result"
            ]
            assert result["isError"]
            assert hint in result["content"][0]["text"]
            error = rpc(daemon, "initialize", protocolVersion="2025-06-18").json["error"]
            assert error["data"] == {"retryAfter": 5}
            assert daemon.metric('limits_hit_total{limit="queue_time"}') == hits + 5
        wait_until(lambda: daemon.ssh("cat a.md").stdout == b"kiwi\n")
    assert "Traceback" not in daemon.log


def test_a_long_command_is_stopped_for_one_that_is_shut_out(tmp_path):
    with one_worker(tmp_path, "crowded_time: 300ms") as daemon, holding_a_worker(daemon) as holder:
        assert daemon.ssh("cat a.md").stdout == b"kiwi\n"
        assert holder.wait(30) == 124
        assert b"limits.crowded_time is 0.3 s" in holder.stderr.read()
        assert daemon.metric('limits_hit_total{limit="crowded_time"}') == 1
