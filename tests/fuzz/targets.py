"""For each parser we wrote, a function of any bytes that raises only if it has found a bug.

What parses is also run, on the sample docs and an empty /tmp. A valid program may loop or ask for
all the memory there is, and a worker would be stopped for that; here the run is just cut short.
"""

import shlex
import signal
from collections.abc import Callable
from contextlib import contextmanager, suppress
from functools import cache

from attrs import frozen

from openlore.access.traffic.proxy_header import parse_header
from openlore.base.config.limits import LimitExceeded
from openlore.base.text import decode, encode
from openlore.commands.awk import awk
from openlore.commands.compare.patch import patch
from openlore.commands.registry import Registry, standard_commands
from openlore.commands.sed.command import sed
from openlore.patterns import Dialect, PatternError, compile_glob, compile_regex, compile_text_regex
from openlore.shell.call import Call, Host, Interrupted, Streams
from openlore.shell.interpret import Shell
from openlore.vfs.streams import BufferWriter, NullWriter
from support import cases
from support.commands import VARIABLES, piped, run_command, view_of

_CPU_SECONDS = 0.3
_INPUT = b"a b 1\n\n\xc3\xa9 \xff,2.5\nab"
_OLD = b"a\nb\nc\n"
_PATCHES = [
    b"--- a/old\n+++ b/old\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n\\ No newline at end of file\n",
    b"*** old\n--- old\n***************\n*** 1,2 ****\n  a\n! b\n--- 1,2 ----\n  a\n! B\n",
    b"Index: old\n2c2\n< b\n---\n> B\n3a4\n> d\n",
    b"diff --git a/old b/new\nsimilarity index 90%\nrename from old\nrename to new\n",
    b'diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ "b/\\156"\n@@ -0,0 +1 @@\n+x\n',
    b"--- old\t2024-01-01 00:00:00 +0000\r\n+++ /dev/null\r\n@@ -1,3 +0,0 @@\r\n-a\r\n-b\r\n-c\r\n",
]
_PROXY_HEADERS = [
    b"PROXY TCP4 192.0.2.1 192.0.2.2 1 22\r\n",
    b"PROXY TCP6 2001:db8::1 2001:db8::2 1 22\r\n",
    b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12),
]


class _ImpatientHost(Host):
    def sleep(self, seconds):
        raise Interrupted


@contextmanager
def _cut_short():
    def interrupt(*_):
        raise Interrupted

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    with suppress(Interrupted, MemoryError, LimitExceeded):
        signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


@cache
def _commands():
    # `timeout` would take the fuzzer's own alarm, and nothing here can interrupt libjq.
    return Registry(each for each in standard_commands() if each.name not in ("timeout", "jq"))


def _shell(**options):
    return Shell(
        view_of(), _commands(), _ImpatientHost(), cwd="/docs", variables=VARIABLES, **options
    )


def check_shell(data):
    shell, streams = _shell(), Streams.standard(piped(_INPUT), NullWriter(), BufferWriter())
    with _cut_short():
        assert 0 <= shell.finish(streams, shell.run(decode(data), streams)) <= 255
        # A prompt keeps its functions as text, which must parse again.
        saved = shell.save()
        assert _shell(state=saved).save()["functions"].keys() == saved["functions"].keys()


class _Runtime:
    """Answers awk's pipes and `system`, which the shell's target covers."""

    cwd = "/tmp"

    def __init__(self):
        self.view, self.host = view_of(), Host()

    def environment(self):
        return VARIABLES

    def watch_input(self):
        return lambda: False

    def run_script(self, script, streams):
        return 0


def check_awk(data):
    awk.warm_up()
    errors = BufferWriter()
    streams = Streams.standard(piped(_INPUT), NullWriter(), errors)
    with _cut_short():
        status = awk(Call(["awk", "--", decode(data)], streams, _Runtime()))
        assert status == 0 or errors.value() or b"exit" in data


def check_sed(data):
    for syntax in ("-n", "-E"):
        with _cut_short():
            outcome = run_command(sed, syntax, "-e", decode(data), stdin=_INPUT)
            assert outcome.status == 0 or outcome.stderr or b"q" in data.lower()


def check_patterns(data):
    pattern, subject, ignore_case = decode(data), decode(_INPUT), len(data) % 2 == 1
    for dialect in Dialect:
        with _cut_short(), suppress(PatternError):
            text = compile_text_regex(pattern, dialect, ignore_case=ignore_case)
            assert all(found.group() in subject for found in text.finditer(subject))
            binary = compile_regex(data, dialect, multiline=True)
            assert all(found.group() in _INPUT for found in binary.finditer(_INPUT))
    with _cut_short(), suppress(PatternError):
        glob = compile_glob(pattern, extglob=True, ignore_case=ignore_case)
        assert glob.matches("ab") == (glob.prefix("ab", longest=True) == 2)


def check_patch(data):
    for arguments in (["old"], ["-p1"], ["-R"]):
        view = view_of()
        view.create("/tmp/old").write(_OLD)
        with _cut_short():
            outcome = run_command(patch, "-d/tmp", *arguments, stdin=data, view=view)
            assert outcome.status in (0, 1) or (outcome.status == 2 and outcome.stderr)


def check_proxy_header(data):
    with suppress(ValueError):
        parse_header(data)


def _recorded(*groups):
    paths = [path for group in groups for path in sorted(cases.FOLDER.glob(f"{group}.jsonl"))]
    return [case["cmd"] for path in paths for case in cases.load(path)]


def _longest_arguments(*groups):
    """In a recorded command, the program or pattern is usually the longest word."""
    words = []
    for command in _recorded(*groups):
        with suppress(ValueError):
            words.append(encode(max(shlex.split(command), key=len)))
    return words


@frozen
class Target:
    check: Callable[[bytes], None]
    #: Valid inputs to start from.
    seeds: Callable[[], list[bytes]]


TARGETS = {
    "shell": Target(check_shell, lambda: list(map(encode, _recorded("shell-*")))),
    "awk": Target(check_awk, lambda: _longest_arguments("awk")),
    "sed": Target(check_sed, lambda: _longest_arguments("sed")),
    "patterns": Target(check_patterns, lambda: _longest_arguments("grep", "rg")),
    "patch": Target(check_patch, lambda: _PATCHES),
    "proxy_header": Target(check_proxy_header, lambda: _PROXY_HEADERS),
}
