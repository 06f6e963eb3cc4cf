import os

import pytest

from openlore.base.files import atomic_file, locked, try_lock, write_atomically


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_file(tmp_path / "a") as file:
        file.write(b"new")
        raise ZeroDivisionError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_replaced_file_keeps_its_mode_and_the_link_to_it(tmp_path):
    write_atomically(tmp_path / "a", b"old", mode=0o640)
    (tmp_path / "link").symlink_to("a")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "a").read_text() == "new"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640


def test_without_overwrite_the_first_writer_wins(tmp_path):
    write_atomically(tmp_path / "a", b"first", overwrite=False)
    with pytest.raises(FileExistsError):
        write_atomically(tmp_path / "a", b"second", overwrite=False)
    assert os.listdir(tmp_path) == ["a"]
    assert (tmp_path / "a").read_text() == "first"


def test_a_lock_keeps_others_out_until_its_block_ends(tmp_path):
    with (tmp_path / "lock").open("ab") as other:
        with locked(tmp_path / "lock"):
            assert not try_lock(other, shared=True)
            with pytest.raises(BlockingIOError), locked(tmp_path / "lock", wait=False):
                pass
        assert try_lock(other)
