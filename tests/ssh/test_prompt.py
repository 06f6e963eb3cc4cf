"""The interactive shell, as a person sees it: the real client in a real terminal (tmux)."""

import shlex
import subprocess
import time
from hashlib import md5

import pytest

from openlore.ssh.terminal.completion import continuation, last_word
from support.daemon import wait_until
from support.programs import require

PROMPT = "lore:/docs $"


class Window:
    def __init__(self, folder):
        self._tmux = [require("tmux"), "-u", "-f", "/dev/null", "-S", "socket"]
        self._folder = folder

    def tmux(self, *words):
        done = subprocess.run([*self._tmux, *words], cwd=self._folder, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def shows(self, *last_rows):
        """Wait until these are the last rows on the screen."""
        deadline = time.monotonic() + 20
        while True:
            rows = self.tmux("capture-pane", "-p").rstrip().split("\n")[-len(last_rows) :]
            if rows == list(last_rows) or time.monotonic() > deadline:
                break
            time.sleep(0.03)
        assert rows == list(last_rows)


@pytest.fixture
def window(daemon, tmp_path):
    opened = Window(tmp_path)
    command = shlex.join(daemon.ssh_command()) + '; echo "left with $?"; read x'
    opened.tmux("new-session", "-d", "-x", "40", "-y", "24", "sh", "-c", command)
    try:
        opened.shows(PROMPT)
        yield opened
    finally:
        opened.tmux("kill-server")


def test_state_lasts_and_the_prompt_follows_the_directory(window):
    window.type("X=Łódź; cd guides\recho $X\r")
    window.shows("lore:/docs/guides $ echo $X", "Łódź", "lore:/docs/guides $")
    window.type("exit 7\r")
    window.shows("left with 7")


def test_ctrl_d_leaves(window):
    window.type("\x04")
    window.shows(PROMPT, "left with 0")


def test_editing_a_line_that_wraps(window):
    window.type("cho " + "a" * 23)
    window.shows(f"{PROMPT} cho " + "a" * 23)
    window.type("\x01e")
    window.shows(f"{PROMPT} echo " + "a" * 22, "a")
    window.type("\x05\x7f\x7f")
    window.shows(f"{PROMPT} echo " + "a" * 21)
    window.type("日本")
    window.shows(f"{PROMPT} echo " + "a" * 21, "日本")
    window.type("\x1b[D\x1b[D\x1b[Db\r")
    window.shows(f"{PROMPT} echo " + "a" * 20 + "ba", "日本", "a" * 20 + "ba日本", PROMPT)


def test_a_resize_is_followed(window):
    window.tmux("resize-window", "-x", "20")

    def server_knows():
        window.type("echo $COLUMNS\r")
        return "\n20\n" in window.tmux("capture-pane", "-p")

    wait_until(server_knows)
    window.type("echo ready\r")
    window.shows("ready", PROMPT)
    window.type("echo $COLUMNS x")
    window.shows(f"{PROMPT} echo $C", "OLUMNS x")
    window.type("\x7fy\r")
    window.shows(f"{PROMPT} echo $C", "OLUMNS y", "20 y", PROMPT)


def test_history(window):
    window.type("echo one\recho two\r\x1b[A\x1b[A!\r")
    window.shows(f"{PROMPT} echo one!", "one!", PROMPT)
    window.type("\x12tw\r")
    window.shows(f"{PROMPT} echo two", "two", PROMPT)


def test_tab_completes_commands_and_paths(window):
    window.type("whoa\t")
    window.shows(f"{PROMPT} whoami")
    window.type("\x15cat gu\tin\t")
    window.shows("install.md  intro.md", f"{PROMPT} cat guides/in")
    window.type("\x7f\x7fT\t\r")
    window.shows(f"{PROMPT} cat guides/Team\\ Notes.md", "spaces", PROMPT)


def test_continuation_lines(window):
    window.type("for n in 1 2\rdo echo $n\rdone\r")
    window.shows("> do echo $n", "> done", "1", "2", PROMPT)
    window.type("echo 'open\r")
    window.shows(">")
    window.type("more\x03echo fresh\r")
    window.shows("> more^C", f"{PROMPT} echo fresh", "fresh", PROMPT)


@pytest.mark.parametrize("command", ["sleep 25", "sleep 0.01; while true; do :; done", "cat"])
def test_ctrl_c_stops_a_running_command(window, command):
    window.type(f"X=kept\recho up; {command}\r")
    window.shows("up")
    window.type("\x03")
    window.shows("up", "^C", PROMPT)
    window.type("echo $? $X\r")
    window.shows("130 kept", PROMPT)


def test_a_command_reads_what_is_typed(window):
    window.type("read -p 'name: ' n; echo hi $n; rev\r")
    window.shows("name:")
    window.type("adx")
    window.shows("name: adx")
    window.type("\x7fa\r")
    window.shows("name: ada", "hi ada")
    window.type("abc\r\x04")
    window.shows("abc", "cba", PROMPT)


def test_the_prompt_starts_its_own_row(window):
    window.type("printf abc\r")
    window.shows("abc", PROMPT)


def test_only_a_terminal_is_greeted(daemon):
    assert daemon.ssh(flags=["-tt"], input="exit\n").stdout.startswith(b"Welcome to OpenLore.")
    assert daemon.ssh(input="exit\n").stdout == b""


def test_a_command_on_a_terminal_has_one_stream(daemon):
    result = daemon.ssh("echo a; echo b >&2; exit 3", flags=["-tt"])
    assert (result.stdout, result.returncode) == (b"a\r\nb\r\n", 3)


def test_no_part_of_an_overlong_line_runs(daemon):
    typed = "echo " + "a" * 100_000 + "; echo $((6 * 7))\necho $((5 * 5))\n"
    output = daemon.ssh(flags=["-tt"], input=typed).stdout
    assert b"a typed line may have" in output
    assert b"\n42\r" not in output
    assert b"\n25\r" in output


@pytest.mark.parametrize(
    ("line", "command", "candidates", "completed"),
    [
        ("gr", None, ["grep"], "grep "),
        ("ls | X=1 he", None, ["head", "help"], "ls | X=1 he"),
        ("if gr", None, ["grep"], "if grep "),
        ("echo $(ca", None, ["cat"], "echo $(cat "),
        ("cd gu", "cd", ["guides/"], "cd guides/"),
        ("cat a\\ ", "cat", ["a b$.md"], "cat a\\ b\\$.md "),
        ("cat 'a ", "cat", ["a b's.md"], "cat 'a b'\\''s.md' "),
        ('cat "a', "cat", ["a $b.md"], 'cat "a \\$b.md" '),
        ("cd <a", "", ["a.md"], "cd <a.md "),
        ("cat zz", "cat", [], "cat zz"),
    ],
)
def test_completion_quotes_what_it_types(line, command, candidates, completed):
    word = last_word(line)
    assert word.command == command
    assert line + continuation(word, candidates) == completed


def test_a_large_tmp_lasts_from_line_to_line(daemon):
    lines = b"seq 900000 > /tmp/a\ncp /tmp/a /tmp/b\ntrue\nmd5sum < /tmp/b\n"
    content = b"".join(b"%d\n" % number for number in range(1, 900001))
    assert daemon.ssh(input=lines).stdout.split()[0] == md5(content).hexdigest().encode()
