"""What the recorded cases cannot show: messages, limits and the differences from gawk."""

import sys

import pytest

from openlore.commands.awk import awk
from support.commands import run_command, run_script


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--posix", "1"], 1, "unrecognized option '--posix'"),
        (["-v", "x", "1"], 1, "not in `var=value' form"),
        (['@load "filefuncs"'], 1, "`@load' is not supported"),
        (['BEGIN { print 1 > "a.txt" }'], 2, "cannot redirect to `a.txt': read-only filesystem"),
        (["-i", "inplace", "1", "README.md"], 2, "cannot edit `README.md' in place: read-only"),
        (['BEGIN { printf "%*d", 1e12, 1 }'], 2, "width or precision is too large"),
        (["BEGIN { $1e12 = 1 }"], 2, "a record cannot have"),
        (["BEGIN { print " + "!" * 5000 + "1 }"], 1, "nested too deeply"),
    ],
)
def test_errors_name_their_cause(arguments, status, message):
    outcome = run_command(awk, *arguments)
    assert (outcome.stdout, outcome.status) == (b"", status)
    assert message in outcome.stderr.decode()


def test_endless_recursion_is_an_error_and_leaves_no_trace():
    limit = sys.getrecursionlimit()
    outcome = run_command(awk, "function f(n) { return f(n + 1) } BEGIN { f(1) }")
    assert outcome.status == 2
    assert b"function calls are nested too deeply" in outcome.stderr
    assert sys.getrecursionlimit() == limit


def test_errors_name_the_line_of_their_own_source_file():
    outcome = run_script(
        "echo 'BEGIN { x = 0 }' > /tmp/a; printf '\\nBEGIN { print 1 / x }' > /tmp/b;"
        "awk -f /tmp/a -f /tmp/b"
    )
    assert outcome.stderr == b"awk: /tmp/b:2: fatal: division by zero attempted\n"


def test_a_failed_edit_leaves_the_file_alone():
    outcome = run_script(
        "seq 3 > /tmp/n; awk -i inplace '{ print 1 / ($1 - 2) }' /tmp/n; cat /tmp/n"
    )
    assert outcome.stdout == b"1\n2\n3\n"


def test_the_environment_is_the_shells(monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "1")
    outcome = run_command(awk, 'BEGIN { print ("HOST_ONLY" in ENVIRON), ENVIRON["HOME"] }')
    assert outcome.stdout == b"0 /docs\n"
