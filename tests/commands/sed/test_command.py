"""What recorded cases cannot show: docsets, and where we differ from GNU on purpose."""

import pytest

from openlore.commands.sed.command import sed
from support.commands import Outcome, run_command
from support.keepers import FolderKeeper


def test_in_place_on_a_read_only_docset_says_so():
    outcome = run_command(sed, "-i.bak", "s/a/b/", "README.md")
    assert outcome == Outcome(b"", b"sed: README.md: read-only filesystem\n", 1)


def test_w_on_a_read_only_docset_stops_before_any_output():
    outcome = run_command(sed, "w copy.md", "README.md")
    assert outcome == Outcome(b"", b"sed: couldn't open file copy.md: read-only filesystem\n", 4)


def test_in_place_starts_again_if_someone_else_got_in_first(tmp_path):
    note = tmp_path / "note.md"
    note.write_text("a\n")
    keeper = FolderKeeper(tmp_path, rival=lambda: note.write_text("a\na\nrival\n"))
    outcome = run_command(sed, "-i", "0,/a/s//b/;H;$G", "note.md", view=keeper.view())
    assert outcome == Outcome(b"", b"", 0)
    assert note.read_text() == "b\na\nrival\n\nb\na\nrival\n"


def test_a_held_edit_is_reported_and_succeeds(tmp_path):
    (tmp_path / "note.md").write_text("a\n")
    view = FolderKeeper(tmp_path, notice="pending approval").view()
    outcome = run_command(sed, "-i", "s/a/b/", "note.md", view=view)
    assert outcome == Outcome(b"", b"sed: note.md pending approval\n", 0)


def test_an_error_halfway_leaves_the_file_alone(tmp_path):
    (tmp_path / "note.md").write_text("a\nb\n")
    keeper = FolderKeeper(tmp_path)
    outcome = run_command(sed, "-i", "2s//x/", "note.md", view=keeper.view())
    assert (outcome.status, keeper.edits) == (1, [])


@pytest.mark.parametrize("script", ["e ls", "s/a/ls/e"])
def test_programs_cannot_be_started(script):
    outcome = run_command(sed, script, stdin=b"a\n")
    assert (outcome.stdout, outcome.status) == (b"", 1)
    assert b"`e' is not supported" in outcome.stderr


def test_an_empty_match_never_splits_a_character():
    assert run_command(sed, "s/x*/-/g", stdin="é\n".encode()).stdout == "-é-\n".encode()


def test_a_script_file_may_have_a_byte_order_mark_and_crlf():
    script = b"\xef\xbb\xbf# note\r\ns/billing/B/\r\n2,$d\r\n"
    assert run_command(sed, "-f", "-", "data/owners.txt", stdin=script).stdout == b"B finance\n"


def test_an_error_in_a_script_file_names_its_line():
    outcome = run_command(sed, "-e", "p", "-f", "-", "README.md", stdin=b"p\n\nk\n")
    assert outcome.stderr == b"sed: file - line 3: unknown command: `k'\n"
