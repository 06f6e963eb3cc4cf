"""What the writing commands ask of a docset. Recorded cases cover /tmp."""

import pytest

from openlore.base.config.limits import Limits
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from openlore.vfs.writing import Action
from support.commands import DOCS, run_script


class Recorder:
    """A sink that notes what it is asked, and changes nothing."""

    def __init__(self, notice=None, folder=DOCS):
        self.notice, self.edits, self.shown = notice, [], []
        mount = Mount("/docs", FolderSource(str(folder), UNFILTERED), writable=True)
        self.view = View([mount], sink=self)

    def apply(self, edits, reads):
        self.record(reads)
        self.edits += [(edit.action, edit.path, edit.content) for edit in edits]
        return self.notice

    def record(self, reads):
        self.shown += [read.host_path for read in reads]


@pytest.mark.parametrize(
    "script",
    [
        "mkdir new",
        "rmdir api",
        "rm -f README.md",
        "rm -r api",
        "touch new.md",
        "mktemp aXXX",
        "tee new.md",
        "truncate -s 0 README.md",
        "find README.md -delete",
        "tree -o new.md",
    ],
)
def test_docs_are_read_only(script):
    outcome = run_script(script)
    assert outcome.status == 1
    assert outcome.stderr.endswith(b": read-only filesystem\n")


@pytest.mark.parametrize(
    ("script", "edit"),
    [
        ("mkdir -p api/v2", (Action.MKDIR, "/docs/api/v2", b"")),
        ("rm -r archive", (Action.REMOVE_TREE, "/docs/archive", b"")),
        ("rm -rf README.md", (Action.REMOVE, "/docs/README.md", b"")),
        ("touch new.md", (Action.TOUCH, "/docs/new.md", b"")),
        ("seq 2 | tee new.md", (Action.WRITE, "/docs/new.md", b"1\n2\n")),
        ("seq 2 | tee -a README.md", (Action.APPEND, "/docs/README.md", b"1\n2\n")),
        ("truncate -s 3 README.md", (Action.EDIT, "/docs/README.md", b"# Q")),
    ],
)
def test_each_verb_is_one_edit(script, edit):
    keeper = Recorder()
    assert run_script(script, view=keeper.view).status == 0
    assert keeper.edits == [edit]


def test_tee_writes_the_whole_document_after_its_reader_has_gone():
    keeper = Recorder()
    assert run_script("seq 200000 | tee n.txt | head -1", view=keeper.view).stdout == b"1\n"
    [(_, _, content)] = keeper.edits
    assert content.count(b"\n") == 200000


def test_tee_commits_nothing_when_it_is_cut_short():
    keeper = Recorder()
    assert b"limits.file_size" in run_script("yes | tee y.txt >/dev/null", view=keeper.view).stderr
    assert keeper.edits == []


def test_a_held_removal_is_not_called_done():
    outcome = run_script("rm -v README.md", view=Recorder("awaits approval").view)
    assert (outcome.stdout, outcome.stderr) == (b"", b"rm: README.md awaits approval\n")


@pytest.mark.parametrize("script", ["rm -rf /", "rm -rf .", "rm -r link/", "rmdir link"])
def test_removals_that_are_refused(script, tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "link").symlink_to("kept")
    keeper = Recorder(folder=tmp_path)
    assert run_script(script, view=keeper.view).status == 1
    assert keeper.edits == []


def test_only_commands_that_show_content_count_as_reading_it():
    keeper = Recorder()
    script = "cd api; cat auth.md; head errors.md; tail webhooks.md; wc *; file *"
    run_script(script, view=keeper.view)
    keeper.record(keeper.view.reads.take())
    assert keeper.shown == [f"{DOCS}/api/{name}.md" for name in ("auth", "errors", "webhooks")]


def test_truncate_checks_the_limit_before_it_takes_memory():
    outcome = run_script("truncate -s 1E /tmp/f", limits=Limits(tmp_size=1024))
    assert b"limits.tmp_size" in outcome.stderr
