import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.base.config.file_rules import FileRules
from openlore.vfs.filters import Filter
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.streams import BytesReader
from openlore.vfs.view import View
from support.team import write_tree

HIDDEN = ["run.py", ".env", ".env.md", "sub/.git/a.md", "sub/node_modules/x/a.md", "fenced/a.md"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("view")
    docs = home / "docs"
    write_tree(docs, {"a.md": "a", "sub/B.MD": "b", **dict.fromkeys(HIDDEN, "hidden")})
    write_tree(home, {"outside.md": "hidden", "wiki/w.md": "w"})
    links = {
        "near.md": "sub/B.MD",
        "absolute.md": docs / "a.md",
        "across.md": "../wiki/w.md",
        "folder": "sub",
        "out.md": "../outside.md",
        "up": "..",
        "to-filtered.md": "run.py",
        "to-fenced.md": "fenced/a.md",
        "dangling.md": "nothing.md",
        "loop.md": "loop.md",
    }
    for name, target in links.items():
        (docs / name).symlink_to(target)
    os.mkfifo(docs / "pipe.md")
    return home


@pytest.fixture(scope="module")
def view(home):
    docs = FolderSource(str(home / "docs"), FileRules(), excluded=["fenced"])
    return View([Mount("/docs", docs), Mount("/a/wiki", FolderSource(f"{home}/wiki", FileRules()))])


def test_a_walk_shows_only_what_is_admitted(view):
    assert [node.path for node in view.lookup("/").walk()] == [
        *("/", "/a", "/a/wiki", "/a/wiki/w.md", "/docs", "/docs/a.md", "/docs/absolute.md"),
        *("/docs/across.md", "/docs/folder", "/docs/near.md", "/docs/sub", "/docs/sub/B.MD"),
        "/tmp",
    ]


@pytest.mark.parametrize(
    "name",
    [
        *HIDDEN,
        *("out.md", "up/outside.md", "../outside.md", "to-filtered.md", "to-fenced.md"),
        *("dangling.md", "loop.md", "pipe.md", "run.py/x", "fenced/../a.md", "a\0.md"),
    ],
)
def test_what_is_not_listed_cannot_be_named(view, name):
    with pytest.raises(FileNotFoundError) as caught:
        view.lookup(f"/docs/{name}", follow=False)
    assert str(caught.value) == "[Errno 2] No such file or directory"


def test_a_link_never_shows_a_host_path(view):
    texts = {node.name: node.link_text() for node in view.list("/docs") if node.kind.value == "l"}
    assert texts == {
        "absolute.md": "/docs/a.md",
        "across.md": "/a/wiki/w.md",
        "folder": "sub",
        "near.md": "sub/B.MD",
    }


def test_dots_act_as_on_linux(view):
    assert view.lookup("/../docs/./folder/../a.md").path == "/docs/a.md"
    with pytest.raises(NotADirectoryError):
        view.lookup("/docs/a.md/..")


PARTS = ["..", ".", "", "docs", "sub", "up", "folder", "fenced", "a.md", "outside.md", "out.md"]


@given(st.lists(st.sampled_from(PARTS), max_size=6))
def test_no_path_reaches_hidden_content(view, parts):
    path = "/docs/" + "/".join(parts)
    if view.exists(path) and not view.is_directory(path):
        assert view.read_bytes(path) in (b"a", b"b")


@pytest.mark.parametrize(
    ("pattern", "path", "ignored"),
    [
        ("drafts", "a/drafts/x.md", True),
        ("drafts/", "a/Drafts/x.md", True),
        ("a/drafts/**", "b/a/drafts/x.md", True),
        ("/drafts", "a/drafts/x.md", False),
        ("a/*.md", "a/b/x.md", False),
        ("a/**/x.md", "a/b/c/x.md", True),
        ("[!a]*.md", "b.md", True),
    ],
)
def test_ignore_patterns(pattern, path, ignored):
    assert bool(Filter(FileRules(ignore=(pattern,)), "/nowhere").reason(path, False)) == ignored


@given(st.lists(st.sampled_from([b"a", b"\n", b"\r", b"\0", b"x" * 100_000]), max_size=8))
def test_every_way_of_reading_lines_agrees(pieces):
    data = b"".join(pieces)
    one_by_one = list(iter(BytesReader(data).read_line, b""))
    assert list(BytesReader(data).lines()) == one_by_one
    assert b"".join(one_by_one) == b"".join(BytesReader(data).blocks()) == data
