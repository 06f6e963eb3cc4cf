import subprocess
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.base.text import decode
from openlore.commands.sed import compiler, editor, substitute
from openlore.commands.sed.command import sed
from support.commands import run_command
from support.programs import require

# Nothing here can loop: there is no label, and no `D`.
TOKENS = [
    *"sy/,;!{}$~+#&|^.*[]()\\\n 0129aicdgGhHlnNpPqQrRtTvwxz=IMé",
    *["s/a/", "/a/", "\\(", "\\)", "\\{", "\\1", "\\U", "\\x", "\\c", "[[:", "9" * 30, "\udcff"],
]
REGEXES = st.sampled_from(
    [
        "a",
        "ab",
        "^",
        "$",
        "^$",
        "^a",
        "b$",
        "a*",
        "^ *",
        "[ a]*$",
        r"^a\|b",
        r"\(a\)\1",
        "[^a]",
        "a.b",
        r"\n",
        r"\s",
        r"\<b",
        "é",
        "",
    ]
)
POINTS = st.sampled_from(["1", "3", "6", "$", "2~3"]) | REGEXES.map("/{}/".format)
ADDRESSES = st.just("") | POINTS | st.builds("{},{}".format, POINTS, POINTS | st.just("+1"))
COMMANDS = st.sampled_from([*"pdnNGhHx=q", "y/ab/ba/", "{p;d}", "!d", "a text"]) | st.builds(
    "s/{}/{}/{}".format,
    REGEXES,
    st.sampled_from(["", "b", r"\n", "[&]"]),
    st.sampled_from(["", "g", "2", "p", "Mg"]),
)
SCRIPTS = st.lists(st.builds(str.__add__, ADDRESSES, COMMANDS), min_size=1, max_size=3)
TEXTS = st.lists(st.sampled_from(["a", "b", " ", "é", "\n", "\n"]), max_size=30).map("".join)
LOOPS = st.sampled_from(["", ":a;N;$!ba", ":a;$!{N;ba}", ":a;$!N;$!ba", ":a;N;ba", ":a;N;3!ba"])


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.binary(max_size=8).map(decode),
    st.sampled_from(["-n", "-E", "-z"]),
)
def test_any_script_ends_in_a_result_or_a_clean_error(script, option):
    outcome = run_command(sed, option, "-e", script.replace("D", "d"), stdin=b"a\nb \xff\nab")
    if outcome.stderr:
        assert outcome.stderr.startswith(b"sed: ")
        assert outcome.status in (1, 4)
    else:
        assert outcome.status == 0 or "q" in script.lower()


@settings(max_examples=400)
@given(LOOPS, SCRIPTS, TEXTS, st.integers(0, 8), st.booleans())
def test_shortcuts_never_change_the_result(loop, commands, text, piece_size, quiet):
    arguments = [*["-n"] * quiet, "\n".join([loop, *commands])]
    with patch.object(compiler, "_repeats_to_last_line", return_value=False):
        line_by_line = run_command(sed, *arguments, stdin=text.encode())
    with (
        patch.multiple(editor, SHORTCUT_SIZE=0, PIECE_SIZE=piece_size),
        patch.object(substitute, "_PIECE_SIZE", piece_size),
    ):
        assert run_command(sed, *arguments, stdin=text.encode()) == line_by_line


CYCLE_COMMANDS = st.sampled_from(
    [*"pPdnNgGhHxz=", "{P;d}", "!{x;p}", "s/a/b/", "s/b/c/p", "s/^ *//", "be", "te", "Te"]
)
CYCLE_ADDRESSES = st.sampled_from(["", "", "2", "$", "1~2", "/a/", "/^$/", "/^a/", "/b$/", "2,4"])


@settings(max_examples=150)
@given(
    st.lists(st.builds(str.__add__, CYCLE_ADDRESSES, CYCLE_COMMANDS), min_size=1, max_size=5),
    st.sampled_from([[], [], ["$!N", "P", "D"]]),
    st.lists(st.sampled_from(["a\n", "b\n", "\n", " ab\n"]), max_size=8).map("".join),
    st.booleans(),
)
def test_the_generated_cycle_does_what_gnu_sed_does(commands, window, text, quiet):
    # Before `D`, a command that adds to the pattern space could keep the script going for ever.
    commands = [each for each in commands if not (window and set(each) & set("gGx"))]
    arguments = [*["-n"] * quiet, "\n".join([*commands, ":e", *window])]
    real = subprocess.run([require("sed"), *arguments], input=text.encode(), capture_output=True)
    assert run_command(sed, *arguments, stdin=text.encode()).stdout == real.stdout
