import os
import shutil

import pytest

from openlore.indexing import builder, cache
from openlore.search import folder_scan
from openlore.search.kinds import EXACT
from openlore.vfs.folder import UNFILTERED, FolderSource


@pytest.fixture
def obtain(tmp_path, monkeypatch):
    # Files that were written a moment ago would never count as unchanged.
    monkeypatch.setattr(folder_scan, "_FINE_TICK", -1)
    monkeypatch.setattr(folder_scan, "_COARSE_TICK", -1)

    def obtain(name="docs"):
        if not (tmp_path / name).exists():
            (tmp_path / name).mkdir()
            (tmp_path / name / "a.md").write_text("kiwi\n")
        source = FolderSource(str(tmp_path / name), UNFILTERED)
        return builder.obtain(EXACT, source, tmp_path / "cache")[0]

    return obtain


def test_a_build_is_reused_until_the_folder_changes(tmp_path, obtain):
    first = obtain()
    assert obtain() == first
    (tmp_path / "docs" / "a.md").write_text("longer\n")
    assert obtain() != first


def test_one_flipped_byte_makes_a_new_build(obtain):
    (pack,) = obtain().glob("*.segment")
    before = pack.stat()
    pack.write_bytes(pack.read_bytes().replace(b"kiwi", b"kiwa"))
    os.utime(pack, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert b"kiwi" in next(obtain().glob("*.segment")).read_bytes()


def test_a_build_in_use_is_never_deleted(obtain):
    held = cache.Build(obtain())
    cache.discard(held.directory)
    assert held.is_intact(thoroughly=True)
    held.release()
    cache.discard(held.directory)
    assert not held.directory.exists()


def test_the_index_of_a_deleted_folder_is_dropped(tmp_path, obtain):
    old = obtain("old")
    shutil.rmtree(tmp_path / "old")
    obtain()
    assert not old.parent.exists()
