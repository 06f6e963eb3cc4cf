"""Containment, both engines, and what is newer than the jq that recorded the cases."""

import pytest

from openlore.commands.jq import libjq
from openlore.commands.jq.command import jq
from openlore.shell.call import Host, ServerInfo
from support.commands import Outcome, run_command, run_script
from support.programs import missing


@pytest.fixture(params=["jq", pytest.param("pyjq", marks=pytest.mark.pyjq)])
def host(request):
    if libjq.LIBRARIES[request.param] is None:
        missing("the pyjq extra is not installed")
    return Host(ServerInfo(jq_engine=request.param))


def test_the_chosen_engine_runs(host):
    """Only the newer library keeps the spelling of a number."""
    expected = {"jq": b"jq-1.8.2\n1.0\n", "pyjq": b"jq-1.5\n1\n"}[host.facts.jq_engine]
    assert run_script("jq --version; echo 1.0 | jq .", host=host).stdout == expected


@pytest.mark.parametrize(
    ("script", "stdout"),
    [
        ("jq -r '.[2].name' data/plugins.json", "café-alerts\n"),
        (
            "jq -Sc .scripts.lint,.locales data/manifest.json",
            '"qf docs lint --strict"\n["en","fr","ja"]\n',
        ),
        ("echo '{\"a\":[1]}' | jq .", '{\n  "a": [\n    1\n  ]\n}\n'),
        ("seq 3 | jq -nc --arg a x '[inputs, $a, $ARGS.named.a]'", '[1,2,3,"x","x"]\n'),
        (
            "jq -r 'select(.id == 2) | input_filename, input_line_number' logs/events.txt",
            "logs/events.txt\n2\n",
        ),
        ("jq -n '\"a\" | stderr | debug | empty' 2>&1", 'a["DEBUG:","a"]\n'),
        ("jq -n 'range(1e9)' | head -1", "0\n"),
        ("jq -n 'range(1e5) | debug | empty' 2>&1 | head -1", '["DEBUG:",0]\n'),
        (
            "echo '1 ]' | jq . 2>&1; echo $?",
            "1\njq: parse error: Unmatched ']' at line 1, column 3\n5\n",
        ),
        ("jq -nc --args '-1, $ARGS.positional' -2", '-1\n["-2"]\n'),
    ],
)
def test_filters(host, script, stdout):
    assert run_script(script, host=host).stdout.decode() == stdout


def test_the_environment_is_the_shells(host, monkeypatch):
    monkeypatch.setenv("SERVER_ONLY", "hidden")
    outcome = run_command(jq, "-nc", "env, $ENV | keys", host=host)
    assert outcome.stdout == b'["HOME","LC_ALL","TZ"]\n' * 2


@pytest.mark.parametrize(
    "source",
    [
        'import "data" as $d {search: "FOLDER"}; $d',
        '# comment\ninclude "code" {search: "FOLDER"}; hidden',
        '"code" | modulemeta',
    ],
)
def test_modules_are_never_read(host, source, tmp_path, monkeypatch):
    (tmp_path / "data.json").write_text("1")
    (tmp_path / "code.jq").write_text("def hidden: 1;")
    monkeypatch.chdir(tmp_path)
    outcome = run_command(jq, "-n", source.replace("FOLDER", str(tmp_path)), host=host)
    assert (outcome.stdout, outcome.status != 0) == (b"", True)
    assert b"modules are not supported" in outcome.stderr


def test_the_servers_own_definitions_are_not_loaded(host, tmp_path, monkeypatch):
    (tmp_path / ".jq").write_text("def hidden: 1;")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert b"hidden/0 is not defined" in run_command(jq, "-n", "hidden", host=host).stderr


def test_a_compile_error_shows_only_the_users_filter():
    message = (
        b"jq: error: foo/0 is not defined at <top-level>, line 1, column 6:\n"
        b"    .a | foo\n"
        b"         ^^^\n"
        b"jq: 1 compile error\n"
    )
    assert run_command(jq, "-n", ".a | foo") == Outcome(b"", message, 3)


def test_a_run_time_error_names_the_line_and_the_run_goes_on():
    outcome = run_command(jq, "-c", "keys", stdin=b"{}\n\n1\n[2]\n")
    assert outcome.stdout == b"[]\n[0]\n"
    assert outcome.stderr == b"jq: error (at <stdin>:3): number (1) has no keys\n"


def test_large_numbers_keep_their_digits():
    assert run_command(jq, ".", stdin=b"12345678901234567890").stdout == b"12345678901234567890\n"


def test_raw_output0_refuses_a_nul():
    outcome = run_command(jq, "-n", "--raw-output0", r'"a", "b\u0000"')
    assert (outcome.stdout, outcome.status) == (b"a\0", 5)


def test_a_missing_engine_is_named(monkeypatch):
    monkeypatch.setitem(libjq.LIBRARIES, "pyjq", None)
    outcome = run_command(jq, "-n", "1", host=Host(ServerInfo(jq_engine="pyjq")))
    assert (outcome.status, b"jq_engine is pyjq" in outcome.stderr) == (2, True)


def test_timeout_stops_a_filter_that_never_returns():
    outcome = run_script("timeout 0.1 jq -n 'def f: f; f'; echo $?; timeout 60 jq -n 1")
    assert outcome == Outcome(b"124\n1\n", b"", 0)
