import pytest
from twisted.python.filepath import IFilePath, InsecurePath
from zope.interface.verify import verifyObject

from openlore.base.config.file_rules import FileRules
from support.commands import view_of
from support.team import write_tree


@pytest.fixture
def docs_path(tmp_path):
    write_tree(tmp_path, {"a.md": "one", "sub/b.md": "two", "hidden.md": "no"})
    return view_of(tmp_path, FileRules(denied=("hidden.md",))).lookup("/docs")


def test_it_is_a_twisted_file_path(docs_path):
    assert verifyObject(IFilePath, docs_path)
    file = docs_path.descendant(["sub", "b.md"])
    assert (file.getContent(), file.getsize(), file.isfile()) == (b"two", 3, True)
    assert file.segmentsFrom(docs_path) == ["sub", "b.md"]
    assert [parent.path for parent in file.parents()] == ["/docs/sub", "/docs", "/"]
    assert file.parent().sibling("a.md") == docs_path.child("a.md")
    shallow = docs_path.walk(descend=lambda path: path.basename() != "sub")
    assert [path.path for path in shallow] == ["/docs", "/docs/a.md", "/docs/sub"]


@pytest.mark.parametrize("name", ["hidden.md", "absent.md"])
def test_a_child_outside_the_view_does_not_exist(docs_path, name):
    child = docs_path.child(name)
    assert (child.exists(), child.isfile(), child.isdir()) == (False, False, False)
    for use in (child.open, child.getsize):
        with pytest.raises(FileNotFoundError):
            use()


def test_changed_looks_again(docs_path, tmp_path):
    child = docs_path.child("new.md")
    (tmp_path / "new.md").write_text("x")
    child.changed()
    assert child.getContent() == b"x"


def test_it_neither_leaves_its_parent_nor_writes(docs_path):
    with pytest.raises(InsecurePath):
        docs_path.child("../tmp")
    with pytest.raises(OSError, match="read-only"):
        docs_path.child("a.md").open("w")
