import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.commands.compare.diff import diff
from openlore.commands.compare.patch import patch
from openlore.commands.compare.unified import unified_diff
from support.commands import run_command, view_of
from support.programs import missing, require

LINES = [
    b"a\n",
    b"b\n",
    b"c\n",
    b"\n",
    b"a\r\n",
    b"--- a\n",
    b"\\ x\n",
    b"\xff\n",
    b"\xef\xbb\xbfa\n",
]
TEXTS = st.builds(
    lambda lines, tail: b"".join(lines) + tail,
    st.lists(st.sampled_from(LINES), max_size=25),
    st.sampled_from([b"", b"", b"a"]),
)
STYLES = st.sampled_from(["-u", "-U0", "-U1", "-c", "-C0", "--normal"])
NOISE = st.sampled_from(
    [
        *[
            b"",
            b"\n",
            b"@@ -1,99999999999 +0,0 @@\n",
            b"@@ -99 +1 @@\n",
            b"+x\n",
            b"-a\n",
            b"! a\n",
        ],
        *[b"***************\n", b"*** 3,1 ****\n", b"--- 1 ----\n", b"5,2c1\n", b"< a\n", b"\\\n"],
        *[b"diff --git a/old b/x\n", b"rename from old\n", b"--- /dev/null\n", b'+++ "\\000"\n'],
    ]
) | st.binary(max_size=6)


def scratch(**files):
    view = view_of()
    for name, content in files.items():
        view.create(f"/tmp/{name}").write(content)
    return view


@settings(max_examples=300)
@given(TEXTS, TEXTS, STYLES)
def test_patch_applies_and_undoes_what_diff_prints(old, new, style):
    view = scratch(old=old, new=new)
    text = run_command(diff, style, "/tmp/old", "/tmp/new", view=view).stdout
    assert run_command(patch, "/tmp/old", stdin=text, view=view).status == 0
    assert view.read_bytes("/tmp/old") == new
    assert run_command(patch, "-R", "/tmp/new", stdin=text, view=view).status == 0
    assert view.read_bytes("/tmp/new") == old


@settings(max_examples=100)
@given(TEXTS, TEXTS)
def test_the_plain_function_prints_what_the_command_does(old, new):
    arguments = ["-u", "-L", "old", "-L", "new", "/tmp/old", "/tmp/new"]
    outcome = run_command(diff, *arguments, view=scratch(old=old, new=new))
    assert unified_diff(old, new) == outcome.stdout


@settings(max_examples=500)
@given(
    TEXTS, TEXTS, STYLES, st.lists(st.tuples(st.integers(0, 20), NOISE), max_size=4), st.booleans()
)
def test_a_damaged_patch_applies_or_changes_nothing(old, new, style, damage, named):
    view = scratch(old=old, new=new)
    labels = ["-L", "old", "-L", "old"]
    lines = run_command(diff, style, *labels, "/tmp/old", "/tmp/new", view=view).stdout.splitlines(
        True
    )
    for at, noise in damage:
        lines[at : at + 1] = [noise]
    outcome = run_command(patch, "-d/tmp", *["old"] * named, stdin=b"".join(lines), view=view)
    assert outcome.status in (0, 1, 2)
    if outcome.status == 2:
        assert outcome.stderr.startswith(b"patch: **** ")
        assert view.read_bytes("/tmp/old") == old


def test_hunks_are_those_of_gnu_diff(tmp_path):
    program = require("diff")
    if b"GNU" not in subprocess.run([program, "--version"], capture_output=True).stdout:
        missing("diff is not GNU diff")

    @settings(max_examples=150)
    @given(TEXTS, TEXTS, STYLES | st.sampled_from(["-n", "-w", "-B"]))
    def check(old, new, style):
        (tmp_path / "old").write_bytes(old)
        (tmp_path / "new").write_bytes(new)
        arguments = [style, "--label=old", "--label=new", "old", "new"]
        theirs = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True)
        ours = run_command(diff, *arguments, view=view_of(tmp_path))
        assert (ours.stdout, ours.status) == (theirs.stdout, theirs.returncode)

    check()
