"""What a careless or broken client may send to a real daemon, which others go on using."""

import codecs
import socket
import subprocess
from subprocess import DEVNULL, PIPE

import pytest

from support.daemon import Daemon
from support.http import fetch

# As Notepad saves it.
CONFIG = codecs.BOM_UTF8 + b"limits:\r\n  command_time: 4s\r\n  command_memory: 200MiB\r\n"
SECRET = "beyond the view"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("hidden-host-folder")
    docs = home / "docs"
    docs.mkdir()
    (home / "openlore.yml").write_bytes(CONFIG)
    (home / "outside.md").write_text(SECRET)
    (docs / "a.md").write_text("kiwi\n")
    (docs / "self.md").write_text("source /docs/self.md\n")
    (docs / "long.md").write_text("a" * 5000 + "!b\n")
    (docs / "absolute.md").symlink_to(home / "outside.md")
    (docs / "relative.md").symlink_to("../outside.md")
    (docs / "dangling.md").symlink_to(home / "gone.md")
    (docs / "loop.md").symlink_to(docs / "loop.md")
    (docs / "inner.md").symlink_to(docs / "a.md")
    (docs / "up").symlink_to(home)
    with Daemon(home, docs) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log


def test_runaways_all_at_once_each_name_a_limit_while_others_get_answers(daemon):
    runaways = {
        "while true; do :; done": "limits.command_time is 4 s",
        "source self.md": "limits.nesting is 100",
        # On a slow machine the time is up before the memory.
        "s=xxxxxxxx; while :; do s=$s$s; done": "limits.command_",
        r"grep -E '^(a|aa)*(a*)*\2\1b$' long.md": "limits.command_",
        r"grep -P '^(a|aa)+(?=b)' long.md": "limits.command_",
        "$(" * 10_000: "limits.nesting is 100",
    }
    clients = {
        line: subprocess.Popen(daemon.ssh_command(line), stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        for line in runaways
    }
    answers = []
    while len(answers) < 3 and clients["while true; do :; done"].poll() is None:
        answers.append(daemon.ssh("cat a.md").stdout)
    assert set(answers) == {b"kiwi\n"}
    for line, client in clients.items():
        stdout, stderr = client.communicate()
        assert runaways[line] in stderr.decode(), line[:40]
        assert (stdout, client.returncode in (1, 124)) == (b"", True)


def test_a_regex_that_only_backtracking_would_choke_on_is_simply_answered(daemon):
    assert daemon.ssh("grep -cE '^(a+)+$' long.md").stdout == b"0\n"


def test_no_path_link_or_error_reaches_or_names_the_host(daemon):
    paths = "absolute.md relative.md dangling.md loop.md up up/outside.md ../outside.md"
    script = f"""
        for p in {paths} /../../etc/passwd /proc/self/environ inner.md a.md/x $(printf %0300d 1); do
            for c in cat 'ls -ld' stat 'readlink -f' readlink realpath file du 'grep -R .' tree \\
                    'find -L' cd source 'sed p' 'awk 1' 'jq .' 'diff a.md' touch mkdir rm; do
                ($c $p)
            done
            cat < $p; echo > $p
        done
        ls -laR /; grep -R view /; echo /* /docs/*/* ~; env; pwd -P
    """
    done = daemon.ssh(input=script)
    said = (done.stdout + done.stderr).decode()
    for path in paths.split():
        response = fetch(daemon, f"/lore/docs/{path}")
        assert response.status in (400, 404)
        said += response.text
    assert "kiwi" in said
    assert "cat: absolute.md: No such file or directory" in said
    for private in (
        SECRET,
        "hidden-host-folder",
        "root:",
        "Traceback",
        "internal error",
        "limit exceeded",
    ):
        assert private not in said


def test_an_http_request_that_is_no_request_is_refused(daemon):
    for sent in (b"\0\xff\r\n\r\n", b"GET / HTTP/1.1\r\nA: " + b"a" * 17_000 + b"\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", daemon.http_port), 30) as connection:
            connection.sendall(sent)
            assert not connection.recv(100).startswith(b"HTTP/1.1 2")
    assert fetch(daemon, "/healthz").status == 200
