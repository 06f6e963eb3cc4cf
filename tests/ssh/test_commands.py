"""`ssh host COMMAND` and `ssh host < script`, with the real client."""

import json
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL, PIPE

import pytest

from support.daemon import wait_until
from support.programs import require


def outcome(result):
    return result.stdout, result.stderr, result.returncode


def metric(daemon, name):
    with urllib.request.urlopen(daemon.metrics_url) as reply:
        lines = reply.read().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def test_a_keyless_batch_call_is_silent(daemon, client):
    daemon.ssh("true")  # The first call learns the host key, and says so at this log level.
    result = daemon.ssh("true", client=client, options=["BatchMode=yes", "LogLevel=INFO"])
    assert outcome(result) == (b"", b"", 0)


@pytest.mark.parametrize("client", ["openssh10"], indirect=True)
def test_a_new_client_gets_a_post_quantum_key_exchange(daemon, client):
    result = daemon.ssh("true", client=client, options=["LogLevel=DEBUG1"])
    assert b"kex: algorithm: mlkem768x25519-sha256" in result.stderr


def test_tar_takes_a_folder_in_one_command(daemon, served, tmp_path):
    archive = daemon.ssh("tar -czC /docs guides big.txt").stdout
    subprocess.run([require("tar"), "-xzC", tmp_path], input=archive, check=True)
    for name in ("big.txt", "guides/deep/Łódź.md"):
        assert (tmp_path / name).read_bytes() == (served / name).read_bytes()


def test_ssh_audit_objects_only_to_nist_curves(daemon):
    command = [sys.executable, "-m", "ssh_audit", "--json", "--skip-rate-test"]
    result = subprocess.run([*command, f"127.0.0.1:{daemon.port}"], capture_output=True)
    report = json.loads(result.stdout)
    offered = [entry for kind in ("kex", "key", "enc", "mac") for entry in report[kind]]
    failed = {entry["algorithm"] for entry in offered if entry["notes"].get("fail")}
    assert failed == {"ecdh-sha2-nistp256", "ecdsa-sha2-nistp256"}
    assert "mlkem768x25519-sha256" in [entry["algorithm"] for entry in offered]


@pytest.mark.parametrize(
    "options",
    [
        "KexAlgorithms=ecdh-sha2-nistp256",
        "Ciphers=aes256-ctr",
        "MACs=hmac-sha2-512",
        "Compression=yes",
        "RekeyLimit=256K",
        "Ciphers=aes128-gcm@openssh.com",
        "Ciphers=aes256-gcm@openssh.com MACs=hmac-sha2-512-etm@openssh.com RekeyLimit=256K",
    ],
)
def test_transport_variants(daemon, served, options):
    result = daemon.ssh("cat big.txt", options=options.split())
    assert outcome(result) == ((served / "big.txt").read_bytes(), b"", 0)


def test_streams_and_status_are_kept_apart(daemon):
    assert outcome(daemon.ssh("echo out; echo err >&2; exit 42")) == (b"out\n", b"err\n", 42)


def test_each_command_starts_afresh(daemon):
    daemon.ssh("cd guides; X=1")
    assert daemon.ssh('echo "$PWD [$X] $OPENLORE_USER"', user="ada").stdout == b"/docs [] ada\n"


def test_input_larger_than_the_window_arrives_whole(daemon, served):
    content = (served / "big.txt").read_bytes()
    assert outcome(daemon.ssh("cat", input=content)) == (content, b"", 0)


def test_a_command_that_ignores_its_input_does_not_wait_for_it(daemon):
    with subprocess.Popen(daemon.ssh_command("echo done"), stdin=PIPE, stdout=PIPE) as ssh:
        assert ssh.wait(timeout=30) == 0
        assert ssh.stdout.read() == b"done\n"


def test_unread_input_stays_with_the_client(daemon):
    before = metric(daemon, 'openlore_bytes_total{stream="stdin"}')
    assert outcome(daemon.ssh("sleep 0.3; echo ok", input=bytes(20_000_000))) == (b"ok\n", b"", 0)
    assert metric(daemon, 'openlore_bytes_total{stream="stdin"}') == before


def test_a_slow_reader_gets_the_end_of_a_long_output(daemon, served):
    with subprocess.Popen(daemon.ssh_command("cat big.txt"), stdin=DEVNULL, stdout=PIPE) as ssh:
        time.sleep(2)
        assert ssh.stdout.read() == (served / "big.txt").read_bytes()
    assert ssh.returncode == 0


def test_a_stalled_reader_stalls_the_command_and_leaving_ends_it(daemon):
    def produced():
        return metric(daemon, 'openlore_bytes_total{stream="stdout"}')

    before = produced()
    endless = daemon.ssh_command("while true; do cat big.txt; done")
    with subprocess.Popen(endless, stdin=DEVNULL, stdout=PIPE) as ssh:
        ssh.stdout.read(1)
        time.sleep(1)
        ssh.stdout.close()
        assert ssh.wait(timeout=20) == 141
    assert produced() - before < 10_000_000


def test_a_lost_connection_frees_its_session(daemon):
    with subprocess.Popen(daemon.ssh_command("echo up; cat"), stdin=PIPE, stdout=PIPE) as ssh:
        assert ssh.stdout.readline() == b"up\n"
        assert metric(daemon, "openlore_sessions{") >= 1
        ssh.kill()
    wait_until(lambda: metric(daemon, ("openlore_sessions{", "openlore_connections ")) == 0)


def test_many_commands_share_one_connection(daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    shared = {"options": ["ControlPath=master"]}
    opened = metric(daemon, "openlore_connections_opened_total")
    with subprocess.Popen(daemon.ssh_command(flags=["-MN"], **shared)) as master:
        try:
            wait_until((tmp_path / "master").exists)
            with ThreadPoolExecutor(8) as pool:
                results = list(pool.map(lambda n: daemon.ssh(f"echo {n}", **shared), range(16)))
        finally:
            master.terminate()
    assert [each.stdout for each in results] == [b"%d\n" % n for n in range(16)]
    assert metric(daemon, "openlore_connections_opened_total") == opened + 1


def test_quotes_lost_on_the_way_are_pointed_out(daemon):
    result = daemon.ssh("grep", "-r", "rate limit", "/docs/guides")
    assert result.stdout == b"/docs/guides/install.md:mind the rate limit\n"
    assert result.returncode == 2
    missing, advice = result.stderr.splitlines()
    assert missing == b"grep: limit: No such file or directory"
    assert b"quote" in advice.lower()


def test_forwarding_and_other_subsystems_are_refused(daemon):
    command = daemon.ssh_command(
        flags=["-W", f"127.0.0.1:{daemon.http_port}"], options=["LogLevel=INFO"]
    )
    forwarded = subprocess.run(command, stdin=DEVNULL, capture_output=True, timeout=30)
    assert forwarded.returncode == 255
    assert b"no forwarding here" in forwarded.stderr
    assert b"subsystem request failed" in daemon.ssh("netconf", flags=["-s"]).stderr


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cd guides\nX=1\n\necho $PWD $X\n", (b"/docs/guides 1\n", b"", 0)),
        ("for n in 1 2\ndo echo $n\ndone\nfalse", (b"1\n2\n", b"", 1)),
        ("read line\nsome data\necho $line\n", (b"some data\n", b"", 0)),
        ("echo a > /tmp/f\ncat /tmp/f\nexit 3\necho never\n", (b"a\n", b"", 3)),
        ("cat <<END\n" + "x\n" * 2000 + "END\necho b\n", (b"x\n" * 2000 + b"b\n", b"", 0)),
        ("echo 'open\n", (b"", b"openlore: syntax error: unexpected end of input\n", 2)),
        ("trap 'echo bye' EXIT\nfalse\n", (b"bye\n", b"", 1)),
        ("set -e\nfalse\necho never\n", (b"", b"", 1)),
        ("", (b"", b"", 0)),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_script_on_standard_input(daemon, script, expected):
    assert outcome(daemon.ssh(input=script)) == expected


def test_a_script_is_answered_line_by_line(daemon):
    with subprocess.Popen(daemon.ssh_command(), stdin=PIPE, stdout=PIPE, bufsize=0) as ssh:
        for number in (b"1", b"2"):
            ssh.stdin.write(b"echo " + number + b"\n")
            assert ssh.stdout.readline() == number + b"\n"
    assert ssh.returncode == 0
