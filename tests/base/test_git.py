import socket

import pytest

from openlore.base.git import GitError, run_git


def test_input_goes_in_and_output_comes_back(tmp_path):
    blob = run_git("hash-object", "--stdin", input=b"", seconds=30, cwd=tmp_path)
    assert blob == b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\n"


def test_a_remote_that_never_answers_is_given_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"git://127.0.0.1:{silent.getsockname()[1]}/a"
        with pytest.raises(GitError, match=r"git ls-remote did not finish in 0\.3 s"):
            run_git("ls-remote", url, seconds=0.3, cwd=tmp_path)


def test_a_failure_gives_the_reason_without_the_advice(tmp_path):
    with pytest.raises(GitError, match=r"does not appear to be a git repository$"):
        run_git("ls-remote", str(tmp_path / "absent"), seconds=30, cwd=tmp_path)


def test_the_repository_of_a_calling_hook_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other"))
    run_git("init", "--quiet", seconds=30, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".git"]
