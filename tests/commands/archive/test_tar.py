"""Our archives, as GNU tar reads them, beside those that it makes of the same folder."""

import io
import subprocess
import tarfile

import pytest

from support.commands import run_script, view_of
from support.programs import require


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    root = tmp_path_factory.mktemp("tar") / "docs"
    long = root / "guides" / ("long name " * 15).strip()
    long.mkdir(parents=True)
    (root / "empty").mkdir()
    (root / "a.md").write_text("kiwi\n")
    (root / "-dash.md").touch()
    (root / "guides/Łódź.md").write_bytes(bytes(range(256)) * 1000)
    (root / "guides/link.md").symlink_to("../a.md")
    (long / "b.txt").write_text("x" * 512)
    return root


def members(archive):
    subprocess.run(
        [require("tar"), "-tf", "-", *flag_for(archive)],
        input=archive,
        check=True,
        capture_output=True,
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        return sorted(
            (
                each.name,
                each.type,
                each.linkname,
                each.isfile() and (int(each.mtime), opened.extractfile(each).read()),
            )
            for each in opened
        )


def flag_for(archive):
    return ["-z"] * archive.startswith(b"\x1f\x8b")


@pytest.mark.parametrize(
    "line",
    [
        "tar -cf - .",
        "tar czf - guides/ a.md empty",
        "tar -cz -f - -C guides . -C .. a.md",
        "tar -chf - guides",
        "tar -cf - guides/link.md -- -dash.md",
        "tar -cf - --exclude='*.txt' --exclude=empty .",
        "tar -cf - --exclude='guides/l*' .",
        "tar -cf - --no-recursion guides a.md",
        "cd guides; tar -cf - ../a.md ../guides/../empty",
        "find . -name '*.md' -print0 | tar -cf - --null -T -",
        "tar -cf - a.md missing",
        "tar -cf - -C missing a.md",
        "tar -cf -",
    ],
)
def test_an_archive_holds_what_gnu_tars_does(docs, line):
    require("tar")
    real = subprocess.run([require("bash"), "-c", line], cwd=docs, capture_output=True)
    ours = run_script(line, view=view_of(docs))
    assert (ours.status, bool(ours.stderr)) == (real.returncode, bool(real.stderr))
    assert (ours.stdout and members(ours.stdout)) == (real.stdout and members(real.stdout))


@pytest.mark.parametrize(
    ("suffix", "magic"), [("tgz", b"\x1f\x8b"), ("tar.bz2", b"BZh"), ("txz", b"\xfd7z")]
)
def test_the_suffix_chooses_the_compression(docs, suffix, magic):
    done = run_script(
        f"tar -caf /tmp/a.{suffix} /docs/a.md; cat /tmp/a.{suffix}", view=view_of(docs)
    )
    assert done.stdout.startswith(magic)
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as opened:
        assert opened.extractfile("docs/a.md").read() == b"kiwi\n"


def test_an_archive_is_not_packed_into_itself(docs):
    done = run_script("cd /tmp; echo x > x; tar -cvf a.tar .", view=view_of(docs))
    assert (done.stdout, done.status) == (b"./\n./x\n", 0)
    assert b"file is the archive" in done.stderr


def test_a_link_that_closes_a_loop_is_reported(tmp_path):
    (tmp_path / "again").symlink_to(".")
    done = run_script("tar -chf /dev/null .", view=view_of(tmp_path))
    assert done.status == 2
    assert b"./again: Cannot stat: Too many levels" in done.stderr


def test_unpacking_is_refused_with_the_reason():
    done = run_script("tar xzf a.tgz")
    assert done.status == 2
    assert b"only -c works here" in done.stderr
