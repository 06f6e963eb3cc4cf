"""With the index and without it, every search gives the same answer."""

import os
import random
import shutil
import sys

import pytest

from openlore.base.config.file_rules import FileRules
from openlore.commands.find.find import find
from openlore.commands.searching.grep import grep
from openlore.commands.searching.rg import rg
from openlore.search import updating
from openlore.search.exact import building, bulk, subtree
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.memory import MemorySource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from support.commands import run_command, view_of
from support.indexed import IndexedHost

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")

WORDS = [
    *["kiwi", "Kiwi", "\u212aiwi", "kıwı", "kiwis", "mask", "maſk", "MASK", "été", "ÉTÉ", "οδος"],
    *["ΟΔΟΣ", "日本語", "2024-11-05", "٢٠٢٤-11", "RFC_2616", "a-b", " ", " ", "\r\n", "\n", "\n"],
]
ODD_CONTENT = [
    *[b"", b"kiwi\0mask\n", b"kiwi \xff\nmask\n", b"\xef\xbb\xbfkiwi\n", b"\xef\xbb\xbfMASK\xff"],
    *[b"\xff\xfek\0", "日本語".encode("utf-16")],
]
PATTERNS = [
    *[
        "kiwi",
        "KIWI",
        "MASK",
        "RFC_",
        "mask",
        "maſk",
        "été",
        "οδοσ",
        "本語",
        "kiwi|été",
        "ki(wi|ll)s?",
        "^mask",
        "wi$",
    ],
    *[
        "[0-9]{4}-[0-9]{2}",
        r"\w{4}-11",
        "[A-Z]{3,}_[0-9]+",
        "k.w.",
        "(mask){2}",
        "ma[sſ]+k",
        "",
        "zzz",
    ],
    *["a-b.*kiwi", "(kiwi)?mask", "[^a-z]{5}", r"\bkiwi\b", r"kiwi\s+mask"],
]
SHARED = [
    "-i",
    "-i",
    "-w",
    "-w",
    "-x",
    "-v",
    "-c",
    "-l",
    "-o",
    "-n",
    "-n",
    "-b",
    "-m1",
    "-C1",
    "-q",
    "-a",
    "-P",
]
FLAGS = {
    grep: [*SHARED, *["-L", "-h", "-R", "-I", "-z", "--include=*.md", "--exclude-dir=b"]],
    rg: [
        *SHARED,
        *["-L", "-U", "-uu", "-g!b", "-tmd", "--files-without-match", "--vimgrep", "--heading"],
    ],
}
FINDS = [
    "",
    "-name *.md",
    "-type f -iname A*",
    "-name b -prune",
    "-depth -type d",
    "-name a -o -type l",
]
DIRECTORIES = ["", "a", "a/b", "a/b/c", "b", "a b", ".h", "é"]
NAMES = ["a.md", "A.txt", "b.md", "a-b", ".x.md", "é.md"]


def write_something(pick, root):
    path = root / pick.choice(DIRECTORIES) / pick.choice(NAMES)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(pick.choices(WORDS, k=pick.randrange(40))).encode()
    path.write_bytes(pick.choice(ODD_CONTENT) if pick.random() < 0.15 else text)


def change_something(pick, root):
    directory, other = (root / name for name in pick.sample(DIRECTORIES[1:], 2))
    file = directory / pick.choice(NAMES)
    changes = [
        lambda: write_something(pick, root),
        lambda: file.write_bytes(file.read_bytes().swapcase()),
        file.unlink,
        lambda: file.rename(other / file.name),
        lambda: directory.rename(other),
        lambda: shutil.rmtree(directory),
        lambda: (directory / "link").symlink_to(os.path.relpath(other, directory)),
        lambda: (directory / ".ignore").write_text("a*\n"),
    ]
    try:
        pick.choice(changes)()
    except OSError:
        write_something(pick, root)


def some_view(pick, root):
    def folder(at, rules=UNFILTERED, **limits):
        return Mount(at, FolderSource(str(root), rules, **limits))

    choices = [
        [folder("/docs")],
        [folder("/docs")],
        [folder("/docs", excluded=["a/b", "b.md"])],
        [folder("/docs/a", subtree="a", excluded=["a/b/c"]), folder("/docs/z", subtree="b")],
        [folder("/docs"), Mount("/docs/a/b", MemorySource())],
    ]
    return View(pick.choice(choices))


def some_command(pick):
    place = pick.choice([".", "/docs", "a", "a/b/"])
    command = pick.choice([grep, grep, rg, rg, find])
    if command is find:
        return [find, *pick.choice([[], ["-L"]]), place, *pick.choice(FINDS).split()]
    if command is rg and pick.random() < 0.1:
        return [rg, "--files", place]
    flags = pick.sample(FLAGS[command], pick.randrange(4))
    if command is grep:
        flags.append("-r" if "-P" in flags else "-rE")
    return [command, *flags, "-e", pick.choice(PATTERNS), place]


def match_in_bulk(monkeypatch, dense_bytes):
    """As for a large folder, in windows of a few chunks."""
    monkeypatch.setattr(subtree, "_BULK_CHUNKS", 0)
    monkeypatch.setattr(bulk, "_FIRST_WINDOW", 30)
    monkeypatch.setattr(bulk, "_LARGEST_WINDOW", 300)
    monkeypatch.setattr(bulk, "_SHARED_BYTES", 100)
    monkeypatch.setattr(bulk, "_DENSE_BYTES", dense_bytes)


@pytest.mark.parametrize("dense_bytes", [0, 10**6], ids=["slices", "mask"])
@pytest.mark.parametrize("flags", ["-r", "-rn", "-rc", "-rnw", "-rni", "-rhn --include=*.md"])
def test_in_bulk(tmp_path, monkeypatch, dense_bytes, flags):
    monkeypatch.setattr(building, "CHUNK_SIZE", 20)
    match_in_bulk(monkeypatch, dense_bytes)
    pick, root = random.Random(1), tmp_path / "docs"
    for _ in range(40):
        write_something(pick, root)
    runs = [kind * size for kind in "aZ7" for size in (7, 8, 11, 12, 15, 16, 17, 40)]
    (root / "100%d.md").write_text("\n".join(f"{run} 5%s kiwi\n\n" for run in runs))
    host, view = IndexedHost(root, tmp_path / "cache"), view_of(root)
    for pattern in [*PATTERNS, "%", "k", "^$", "[a-z]{12}", "[A-Z]{16,}", "[0-9]{8}", "a{17}"]:
        line = [grep, "-E", *flags.split(), "-e", pattern, "."]
        assert run_command(*line, view=view, host=host) == run_command(*line, view=view), pattern
    host.close()


@pytest.mark.parametrize("seed", range(6))
def test_while_files_change_and_under_any_view(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(building, "CHUNK_SIZE", 20)
    if seed % 3:
        match_in_bulk(monkeypatch, dense_bytes=[0, 10**6][seed % 2])
    if seed > 1:
        # Many segments, whose entries lie between each other's.
        monkeypatch.setattr(updating, "FULL_SEGMENT", 8000)
        monkeypatch.setattr(updating, "SMALL_SEGMENT", 0)
        monkeypatch.setattr(updating, "_LEAST_CURRENT", 0.1)
    pick, root = random.Random(seed), tmp_path / "docs"
    for _ in range(30):
        write_something(pick, root)
    host = IndexedHost(root, tmp_path / "cache", watch=seed % 3 != 0)
    for step in range(250):
        if step % 5 == 4:
            change_something(pick, root)
        if step % 15 == 12:
            host.rebuild()
        view, line = some_view(pick, root), some_command(pick)
        assert run_command(*line, view=view, host=host) == run_command(*line, view=view), line[1:]
    host.close()


@pytest.mark.parametrize("command", [[grep, "-rE"], [rg]], ids=["grep", "rg"])
def test_case_and_words_beyond_ascii(tmp_path, monkeypatch, command):
    """Every word is looked for, and has chunks of its own, so a chunk wrongly ruled out shows."""
    monkeypatch.setattr(building, "CHUNK_SIZE", 1)
    words = [word for word in WORDS if word.strip()] + ["straße", "STRAẞE", "İzmir", "izmir", "ǅx"]
    lines = [form.format(word) for word in words for form in ("{}", "é{}", "«{}»", "{}語 x")]
    (root := tmp_path / "docs").mkdir()
    (root / "words.md").write_text("\n".join(lines))
    host, view = IndexedHost(root, tmp_path / "cache"), view_of(root)
    for word in words:
        for flags in ("-n", "-ni", "-nw", "-niw"):
            line = [*command, flags, "-e", word, "."]
            indexed = run_command(*line, view=view, host=host)
            assert (indexed.status, indexed) == (0, run_command(*line, view=view)), line[1:]
    host.close()


@pytest.fixture
def indexed(tmp_path):
    root = tmp_path / "docs"
    (root / "sub").mkdir(parents=True)
    # Enough chunks for many batches of the bitsets.
    for number in range(5):
        lines = (f"line {line} of part {number} {'x' * 500}\n" for line in range(3000))
        (root / "sub" / f"{number}.md").write_text("".join(lines))
    host = IndexedHost(root, tmp_path / "cache")
    yield root, host
    host.close()


def test_unchanged_files_are_neither_listed_nor_opened(indexed, monkeypatch):
    root, host = indexed
    monkeypatch.setattr(FolderSource, "open", None)
    monkeypatch.setattr(FolderSource, "list", None)
    options = {"view": view_of(root), "host": host}
    found = run_command(grep, "-rno", "line 2999 of part [04]", **options).stdout
    assert found == b"sub/0.md:3000:line 2999 of part 0\nsub/4.md:3000:line 2999 of part 4\n"
    assert run_command(rg, "-c", "part 3", **options).stdout == b"sub/3.md:3000\n"
    assert run_command(find, "-name", "2*", **options).stdout == b"./sub/2.md\n"


def test_a_pack_that_cannot_be_read_is_done_without(indexed):
    root, host = indexed
    next(host.directory.glob("*.segment")).write_bytes(b"rubbish")
    found = run_command(grep, "-rl", "part 2", view=view_of(root, FileRules()), host=host)
    assert (found.stdout, found.stderr) == (b"sub/2.md\n", b"")
