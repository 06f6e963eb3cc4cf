"""What cannot be recorded from bash: links, and input that is meant to be wrong."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.commands.find._actions import ACTIONS
from openlore.commands.find._options import OPTIONS
from openlore.commands.find._tests import TESTS
from openlore.commands.find.find import find
from openlore.shell.call import Host
from support.commands import run_command, run_script, view_of

NAMES = [name for primary in (*OPTIONS, *TESTS, *ACTIONS) for name in primary.names]


@pytest.fixture
def view(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/b.md").write_text("beta\n")
    (tmp_path / "to-file").symlink_to("sub/b.md")
    (tmp_path / "to-sub").symlink_to("sub")
    (tmp_path / "escape").symlink_to(tmp_path.parent)
    return view_of(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (". -type l", "./to-file ./to-sub"),
        (". -xtype f", "./sub/b.md ./to-file"),
        ("-L . -type f", "./sub/b.md ./to-file ./to-sub/b.md"),
        (". -follow -xtype l", "./to-file ./to-sub"),
        ("to-sub", "to-sub"),
        ("to-sub/", "to-sub/ to-sub/b.md"),
        ("-H to-sub", "to-sub to-sub/b.md"),
        (". -lname *.md -printf %l:%y%Y", "sub/b.md:lf"),
        ("-L . -samefile to-file", "./sub/b.md ./to-file ./to-sub/b.md"),
        ("sub -user lore -gid 1000 -type f -printf %u:%G", "lore:1000"),
    ],
)
def test_links_and_owners(arguments, expected, view):
    outcome = run_command(find, *arguments.split(), view=view)
    assert (outcome.stdout.decode().split(), outcome.status) == (expected.split(), 0)


def test_a_loop_is_reported_and_not_entered(view, tmp_path):
    (tmp_path / "sub/again").symlink_to(".")
    outcome = run_command(find, "-L", "sub", view=view)
    assert (outcome.stdout, outcome.status) == (b"sub\nsub/b.md\n", 1)
    assert "loop detected; ‘sub/again’ is part of".encode() in outcome.stderr


def test_daystart_counts_whole_days():
    script = "cd /tmp; touch -d 'yesterday 23:59:59' a; touch b; find . -daystart -mtime 1"
    assert run_script(script).stdout == b"./a\n"


def test_deep_nesting_is_a_limit_and_long_chains_are_not():
    assert b"limits.nesting" in run_script("find . " + r"\( " * 5000).stderr
    chain = ["-name", "x", "-o"] * 3000
    assert run_command(find, *chain, "-name", "cli.txt").stdout == b"./reference/cli.txt\n"


def test_an_unknown_predicate_is_counted():
    host = Host()
    assert (
        run_command(find, "-context", host=host).stderr == b"find: unknown predicate `-context'\n"
    )
    assert host.tally["option", "find", "-context"] == 1


def test_help_names_every_primary():
    words = run_command(find, "--help").stdout.decode().replace(",", " ").split()
    assert set(NAMES) <= set(words)


WORDS = [
    *NAMES,
    *[
        "(",
        ")",
        "!",
        ",",
        "-o",
        "-a",
        ";",
        "+",
        "{}",
        "1",
        "+1k",
        "-0",
        "f",
        "u=r",
        "*",
        "[",
        "\\(",
        "echo",
        "%p",
        "%-5T@",
        "%T",
        "%",
        "\\",
    ],
    "",
]


@given(st.lists(st.sampled_from(WORDS), max_size=6))
def test_any_expression_gives_a_result_or_an_explained_failure(words):
    outcome = run_script("find notes " + " ".join(f"'{word}'" for word in words))
    assert outcome.status == 0 or (outcome.status, bool(outcome.stderr)) == (1, True)


@given(st.text("%\\-+ #0.19pdmsTA@cz", max_size=8))
def test_any_format_gives_a_result_or_an_explained_failure(template):
    outcome = run_command(find, "README.md", "-printf", template)
    assert outcome.status == 0 or outcome.stderr.startswith(b"find: ")


@given(st.lists(st.text("a '\"\\\t\né", min_size=1, max_size=5), min_size=1, max_size=5))
def test_xargs_gives_back_what_was_escaped(items):
    text = " ".join("".join(f"\\{char}" for char in item) for item in items)
    outcome = run_script("xargs printf '%s|'", stdin=text.encode())
    assert outcome.stdout.decode() == "|".join(items) + "|"
