"""Where patch differs from GNU on purpose, and how it writes to docsets."""

from codecs import BOM_UTF8

import pytest

from openlore.commands.compare.patch import patch
from openlore.commands.compare.unified import unified_diff
from support.commands import run_command
from support.keepers import FolderKeeper

OLD = "".join(f"line {n}\n" for n in range(20)).encode()
NEW = OLD.replace(b"line 0", b"first").replace(b"line 15", "quinzième".encode())
PATCH = unified_diff(OLD, NEW, "a/note.md", "b/note.md")
RENAME = b"diff --git a/note.md b/new.md\nrename from note.md\nrename to new.md\n"


def crlf(text):
    return text.replace(b"\n", b"\r\n")


@pytest.fixture
def note(tmp_path):
    path = tmp_path / "note.md"
    path.write_bytes(OLD)
    return path


def apply(note, text, *options, **keeper):
    return run_command(
        patch, "-p1", *options, stdin=text, view=FolderKeeper(note.parent, **keeper).view()
    )


@pytest.mark.parametrize(
    "text",
    [PATCH, BOM_UTF8 + PATCH, crlf(PATCH), crlf(PATCH).decode().encode("utf-16"), PATCH[:-1]],
    ids=["plain", "bom", "crlf", "utf-16", "unended"],
)
@pytest.mark.parametrize("form", [bytes, crlf, BOM_UTF8.__add__], ids=["plain", "crlf", "bom"])
def test_a_file_keeps_its_form_whatever_the_form_of_the_patch(note, text, form):
    note.write_bytes(form(OLD))
    assert apply(note, text, "-F0").status == 0
    assert note.read_bytes() == form(NEW)


def test_one_failed_hunk_leaves_the_file_as_it_was(note):
    note.write_bytes(edited := OLD.replace(b"line 15", b"other"))
    outcome = apply(note, PATCH)
    assert outcome.status == 1
    assert outcome.stdout.endswith(b"1 out of 2 hunks FAILED -- note.md is unchanged\n")
    assert (note.read_bytes(), list(note.parent.iterdir())) == (edited, [note])


def test_rejects_are_kept_on_request_as_a_patch(note):
    note.write_bytes(OLD.replace(b"line 15", b"other"))
    assert apply(note, PATCH, "-r", "rest.diff").status == 1
    note.write_bytes(OLD)
    assert apply(note, b"", "note.md", "rest.diff").status == 0
    assert note.read_bytes() == OLD.replace(b"line 15", "quinzième".encode())


def test_lines_beyond_a_hunks_count_are_an_error_not_dropped(note):
    outcome = apply(note, b"@@ -1 +1 @@\n-line 0\n+one\n+two\n", "note.md")
    assert (outcome.status, note.read_bytes()) == (2, OLD)
    assert b"line 4: +two (the hunk has more lines than its @@ line counts)" in outcome.stderr


def test_a_hunk_without_numbers_is_explained(note):
    assert b"@@ -LINE,COUNT" in apply(note, b"@@\n-line 0\n+one\n", "note.md").stderr


def test_a_concurrent_edit_is_kept(note):
    assert apply(note, PATCH, rival=lambda: note.write_bytes(OLD + b"rival\n")).status == 0
    assert note.read_bytes() == NEW + b"rival\n"


def test_a_read_only_docset_says_so():
    outcome = run_command(patch, "README.md", stdin=PATCH)
    assert (outcome.stderr, outcome.status) == (b"patch: README.md: read-only filesystem\n", 1)


def test_a_name_in_the_patch_cannot_leave_the_directory(note):
    outcome = apply(note, unified_diff(b"", b"x\n", "/dev/null", "b/../tmp/x"))
    assert outcome.status == 1
    assert outcome.stdout.startswith(b"Ignoring potentially dangerous file name ../tmp/x\n")


def test_a_rename_replaces_no_file(note):
    note.with_name("new.md").write_text("precious")
    assert apply(note, RENAME).status == 1
    assert (note.read_bytes(), note.with_name("new.md").read_text()) == (OLD, "precious")


def test_a_held_rename_does_not_remove_the_original(note):
    keeper = FolderKeeper(note.parent, notice="pending approval")
    outcome = run_command(patch, "-p1", stdin=RENAME, view=keeper.view())
    assert outcome.stderr == b"patch: new.md pending approval\n"
    assert [edit.path for edit in keeper.edits] == ["/docs/new.md"]
