"""What cannot be recorded from bash: links, times, terminals, owners and huge files."""

import os
import struct
import time
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.base.text import decode, encode
from openlore.commands.files._magic import identify
from openlore.commands.files._quoting import quoted, quoted_if_needed
from openlore.commands.files._sizes import human
from openlore.commands.files.cat import cat
from openlore.commands.files.head import head
from openlore.commands.files.ls import ls
from openlore.commands.files.tail import tail
from openlore.commands.files.wc import wc
from openlore.shell.call import Call, Host, Streams
from openlore.vfs.streams import BufferWriter, EmptyReader, NullWriter, Reader
from support.commands import BareRuntime, run_command, run_script, view_of

NEW_YEAR_2020 = 1577836800


@pytest.fixture
def folder(tmp_path):
    docs = tmp_path / "docs"
    (docs / "sub").mkdir(parents=True)
    (docs / "a.md").write_text("alpha\n")
    (docs / "sub/b.md").write_text("beta\n")
    (docs / "sub/up").symlink_to("..")
    (docs / "to-file").symlink_to("a.md")
    (docs / "to-sub").symlink_to("sub")
    (tmp_path / "outside").write_text("hidden\n")
    (docs / "escape").symlink_to(tmp_path / "outside")
    for path in docs.rglob("*"):
        os.utime(path, (NEW_YEAR_2020, NEW_YEAR_2020), follow_symlinks=False)
    return docs


def output(script, folder):
    outcome = run_script(script, view=view_of(folder))
    assert (outcome.stderr, outcome.status) == (b"", 0)
    return decode(outcome.stdout)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "ls -lF",
            "total 8\n"
            "-r--r--r-- 1 lore lore    6 Jan  1  2020 a.md\n"
            "dr-xr-xr-x 2 lore lore 4096 Jan  1  2020 sub/\n"
            "lrwxrwxrwx 1 lore lore    4 Jan  1  2020 to-file -> a.md\n"
            "lrwxrwxrwx 1 lore lore    3 Jan  1  2020 to-sub -> sub/\n",
        ),
        ("ls -F", "a.md\nsub/\nto-file@\nto-sub@\n"),
        ("ls -FL", "a.md\nsub/\nto-file\nto-sub/\n"),
        ("ls to-sub; ls -F to-sub; ls -d to-sub", "b.md\nup\nto-sub@\nto-sub\n"),
        ("ls -R sub", "sub:\nb.md\nup\n"),
        ("TZ=EST5 ls -n a.md", "-r--r--r-- 1 1000 1000 6 Dec 31  2019 a.md\n"),
        ("readlink to-file; readlink -f to-sub/b.md", "a.md\n/docs/sub/b.md\n"),
        ("realpath sub/up/..; realpath -L sub/up/..", "/\n/docs/sub\n"),
        ("realpath -s to-sub/b.md", "/docs/to-sub/b.md\n"),
        ("stat -c '%N %F' to-file", "'to-file' -> 'a.md' symbolic link\n"),
        ("stat -Lc '%N %F %s %U' to-file", "'to-file' regular file 6 lore\n"),
        ("file -b to-file; file -bL to-file", "symbolic link to a.md\nASCII text\n"),
        ("wc -c to-file to-sub/b.md", " 6 to-file\n 5 to-sub/b.md\n11 total\n"),
        ("du; du -sb; du -sbL", "8\t./sub\n16\t.\n8212\t.\n8203\t.\n"),
        ("du -S", "8\t./sub\n8\t.\n"),
        (
            "tree -il",
            ".\na.md\nsub\nb.md\nup -> ..  [recursive, not followed]\nto-file -> a.md\n"
            "to-sub -> sub  [recursive, not followed]\n\n4 directories, 3 files\n",
        ),
        (
            "tree --du -L 1 sub",
            "[       4103]  sub\n├── [          5]  b.md\n└── [          2]  up -> ..\n\n"
            "           7 bytes used in 2 directories, 1 file\n",
        ),
    ],
)
def test_links_owners_and_sizes(script, expected, folder):
    assert output(script, folder) == expected


def test_stat_in_full(folder):
    inode = zlib.crc32(b"/docs/a.md")
    moment = "2020-01-01 00:00:00.000000000 +0000"
    assert output("stat a.md", folder) == (
        "  File: a.md\n"
        "  Size: 6         \tBlocks: 8          IO Block: 4096   regular file\n"
        f"Device: 0,1\tInode: {inode:<11} Links: 1\n"
        "Access: (0444/-r--r--r--)  Uid: ( 1000/    lore)   Gid: ( 1000/    lore)\n"
        f"Access: {moment}\nModify: {moment}\nChange: {moment}\n Birth: -\n"
    )


def test_a_recent_file_shows_its_time_of_day(folder):
    yesterday = time.time() - 86400
    os.utime(folder / "a.md", (yesterday, yesterday))
    assert time.strftime("%H:%M a.md", time.gmtime(yesterday)) in output("ls -l a.md", folder)


def test_listing_through_a_loop_ends(folder):
    outcome = run_script("ls -RL sub", view=view_of(folder))
    assert outcome.status == 2
    assert b"sub/up/sub: not listing already-listed directory" in outcome.stderr


@pytest.mark.parametrize(
    "name", ["cat", "head", "tail", "wc", "ls", "stat", "du", "readlink\t-v", "realpath\t-e"]
)
def test_a_link_out_of_the_tree_is_absent(name, folder):
    outcome = run_script(f"{name} escape", view=view_of(folder))
    assert outcome.stdout == b""
    assert outcome.stderr.endswith(b": No such file or directory\n")


def test_names_that_are_not_utf8():
    script = (
        r"cd /tmp; echo x > $'a\xff'; ls; ls -b; wc -l a*; tree -i --noreport; find . -name 'a?'"
    )
    assert run_script(script).stdout == b"a\xff\na\\377\n1 a\xff\n.\na\\377\n./a\xff\n"


def test_a_terminal_gets_columns_and_quotes():
    screen = BufferWriter()
    screen.is_terminal = True
    streams = Streams.standard(EmptyReader(), screen, screen)
    assert ls(Call(["ls", "guides"], streams, BareRuntime(view_of(), Host()))) == 0
    assert screen.value() == b"'Team Setup Notes.md'   advanced   install.md   quickstart.md\n"


def test_tail_follows_growth_and_truncation():
    script = """echo 1 > /tmp/f
        timeout 0.6 tail -f -s 0.01 /tmp/f |
        { read a; echo two >> /tmp/f; read b; echo 3 > /tmp/f; read c; echo $a $b $c; }"""
    outcome = run_script(script)
    assert (outcome.stdout, outcome.stderr) == (b"1 two 3\n", b"tail: /tmp/f: file truncated\n")


class Trickle(Reader):
    def __init__(self, chunks):
        super().__init__()
        self._chunks = filter(None, chunks)

    def _fill(self):
        return next(self._chunks, b"")


def feed(command, arguments, chunks, stdout):
    streams = Streams.standard(Trickle(chunks), stdout, stdout)
    assert command(Call([command.name, *arguments], streams, BareRuntime(view_of(), Host()))) == 0


STREAMING = [
    (cat, "-ns"),
    (cat, "-bE"),
    (head, "-n -2"),
    (head, "-c -3"),
    (head, "-n 3"),
    (tail, "-n 2"),
    (tail, "-c 3"),
    (tail, "-n +3"),
    (wc, "-lwmcL"),
]


@pytest.mark.parametrize(("command", "flags"), STREAMING)
@given(text=st.text("ab \t\r\n\n\né日\u3000", max_size=30), size=st.integers(1, 5))
def test_where_chunks_end_makes_no_difference(command, flags, text, size):
    data, stdout = encode(text), BufferWriter()
    feed(command, flags.split(), [data[n : n + size] for n in range(0, len(data), size)], stdout)
    assert stdout.value() == run_command(command, *flags.split(), stdin=data).stdout


def test_the_long_end_of_a_file_is_not_kept(tmp_path):
    (tmp_path / "big").write_bytes((b"x" * 1023 + b"\n") * 16384)
    script, view = "tail -n 16000 big | wc -c", view_of(tmp_path)
    assert run_script(script, view=view).stdout == b"16384000\n"
    tracemalloc.start()
    try:
        run_script(script, view=view)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("command", "flags"), [*STREAMING[2:8], (cat, "-u"), (wc, "-lwmc")])
def test_input_is_not_kept(command, flags):
    chunks = (b"%1023d\n" % number * 128 for number in range(160))
    tracemalloc.start()
    try:
        feed(command, flags.split(), chunks, NullWriter())
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


@given(st.text(st.sampled_from("a '\"\\$~#{}*\n\t\x01é\udcff"), max_size=6))
def test_a_quoted_name_can_be_pasted_into_the_shell(name):
    script = f"printf '%s|' {quoted(name)} {quoted_if_needed(name)}"
    assert decode(run_script(script).stdout) == f"{name}|{name}|"


def test_human_sizes_round_up():
    sizes = [1023, 1024, 1025, 10137, 10138, 10241, 1047552, 1047553, 2**30]
    assert " ".join(map(human, sizes)) == "1023 1.0K 1.1K 9.9K 10K 11K 1023K 1.0M 1.0G"


@pytest.mark.parametrize(
    ("data", "description"),
    [
        (
            b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II5B", 1, 2, 8, 6, 0, 0, 0),
            "PNG image data, 1 x 2, 8-bit/color RGBA, non-interlaced",
        ),
        (b"\x89PNG\r\n\x1a\n\0", "data"),
        (b"GIF89a\1\0\2\0\0", "GIF image data, version 89a, 1 x 2"),
        (b"%PDF-1.4\n\xe2\xe3", "PDF document, version 1.4"),
        (b"\xef\xbb\xbfhi\n", "Unicode text, UTF-8 (with BOM) text"),
        (b"\xff\xfeh\0i\0\n\0", "Unicode text, UTF-16, little-endian text"),
        (b'<?xml version="1.0"?>\n<svg></svg>', "SVG Scalable Vector Graphics image"),
        (b"#!/opt/x y\n", "a /opt/x y script, ASCII text executable"),
        (b"[\n" * 100_000, "ASCII text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_kinds_of_content(data, description):
    assert identify(data).description == description
