"""What an update rewrites, and what it leaves behind in the cache."""

import pytest

from openlore.base.config.file_rules import FileRules
from openlore.commands.reading.search import search
from openlore.commands.searching.grep import grep
from openlore.indexing import builder, cache
from openlore.search import folder_scan
from openlore.search.kinds import EXACT, KINDS, RANKED
from openlore.vfs.filters import forget_folders
from openlore.vfs.folder import FolderSource
from support.commands import run_command, view_of
from support.indexed import IndexedHost, stored_bytes
from support.team import write_tree

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


@pytest.fixture
def root(tmp_path, monkeypatch):
    # Files that were written a moment ago would never count as unchanged.
    monkeypatch.setattr(folder_scan, "_FINE_TICK", -1)
    monkeypatch.setattr(folder_scan, "_COARSE_TICK", -1)
    pages = {f"part{n % 9}/{n}.md": f"# Page {n}\n\n" + f"Fig {n}.\n" * 200 for n in range(300)}
    write_tree(tmp_path / "docs", pages)
    return tmp_path / "docs"


def spy(monkeypatch, method):
    calls, real = [], getattr(FolderSource, method)
    monkeypatch.setattr(FolderSource, method, lambda self, at: calls.append(at) or real(self, at))
    return calls


def found(host, root, word, rules=FileRules()):  # noqa: B008
    line = (grep, "-rl", word, "/docs") if host.kind is EXACT else (search, "-l", word)
    return run_command(*line, view=view_of(root, rules), host=host).stdout.decode().split()


@each_kind
def test_an_edit_reads_one_file_and_lists_no_directory(root, tmp_path, monkeypatch, kind):
    host = IndexedHost(root, tmp_path / "cache", kind=kind)
    (first,) = host.directory.glob("*.segment")
    write_tree(root, {"part1/10.md": "A kiwi.\n"})
    opened, listed = spy(monkeypatch, "open"), spy(monkeypatch, "list")
    host.rebuild()
    assert (host.directory / first.name).samefile(first)
    assert found(host, root, "kiwi") == ["/docs/part1/10.md"]
    assert (opened, listed) == (["part1/10.md"], [])


@each_kind
def test_after_a_restart_only_the_edited_file_is_read(root, tmp_path, monkeypatch, kind):
    IndexedHost(root, tmp_path / "cache", kind=kind).close()
    write_tree(root, {"part1/10.md": "A kiwi.\n"})
    opened = spy(monkeypatch, "open")
    host = IndexedHost(root, tmp_path / "cache", kind=kind)
    assert found(host, root, "kiwi") == ["/docs/part1/10.md"]
    assert opened == ["part1/10.md"]


def test_many_edits_leave_few_segments_and_little_waste(root, tmp_path):
    host = IndexedHost(root, tmp_path / "cache")
    first = sum(file.stat().st_size for file in host.directory.iterdir())
    for n in range(0, 300, 3):
        write_tree(root, {f"part{n % 9}/{n}.md": f"Kiwi {n}.\n" * 200})
        host.rebuild()
        assert len(list(host.directory.glob("*.segment"))) <= 4
    assert sum(file.stat().st_size for file in host.directory.iterdir()) < 1.5 * first
    assert len(found(host, root, "Kiwi")) == 100


@each_kind
@pytest.mark.parametrize("ignore_file", [".gitignore", "part1/.gitignore"])
def test_what_a_gitignore_comes_to_hide_leaves_the_index(root, tmp_path, kind, ignore_file):
    write_tree(root, {"part1/plan.html": "<p>takeover</p>"})
    host = IndexedHost(root, tmp_path / "cache", kind=kind, rules=FileRules())
    assert found(host, root, "takeover")
    write_tree(root, {ignore_file: "plan.*\n"})
    assert found(host, root, "takeover") == []
    host.rebuild()
    assert found(host, root, "takeover") == []
    assert b"takeover" not in stored_bytes(tmp_path / "cache")
    (root / ignore_file).unlink()
    assert found(host, root, "takeover")


@each_kind
def test_what_new_filters_hide_leaves_the_index_at_the_next_start(root, tmp_path, kind):
    write_tree(root, {"part1/plan.md": "takeover\n", ".env": "swordfish\n"})
    IndexedHost(root, tmp_path / "cache", kind=kind, rules=FileRules()).close()
    stored = stored_bytes(tmp_path / "cache")
    assert b"takeover" in stored and b"swordfish" not in stored
    forget_folders()
    IndexedHost(root, tmp_path / "cache", kind=kind, rules=FileRules(denied=("plan.md",))).close()
    assert b"takeover" not in stored_bytes(tmp_path / "cache")


def test_an_index_in_an_older_layout_is_deleted(root, tmp_path):
    old = tmp_path / "cache" / ("a" * 24)
    write_tree(old, {"root": str(root), "0123-abcd/pack": "swordfish"})
    builder.obtain(RANKED, FolderSource(str(root / "part1"), FileRules()), tmp_path / "cache")
    assert not old.exists()
    assert len(cache.indexed_roots(tmp_path / "cache")) == 1
