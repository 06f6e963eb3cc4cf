"""What recorded cases cannot show: links, packed files, terminals and the SSH client's input."""

import gzip
import lzma
import tracemalloc

import pytest

from openlore.commands.searching.grep import grep
from openlore.commands.searching.rg import rg
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from support.commands import run_command, view_of
from support.daemon import Daemon
from support.documents import docx, one_line_pdf
from support.indexed import IndexedHost


@pytest.fixture
def linked(tmp_path):
    (tmp_path / "docs" / "d").mkdir(parents=True)
    (tmp_path / "docs" / "d" / "a.md").write_text("kiwi\n")
    (tmp_path / "outside.md").write_text("kiwi\n")
    for name, target in {"alias": "d", "d/up": "..", "out.md": "../outside.md"}.items():
        (tmp_path / "docs" / name).symlink_to(target)
    return view_of(tmp_path / "docs")


@pytest.mark.parametrize(("command", "flags"), [(grep, "-rl"), (rg, "-l")])
def test_links_are_followed_only_when_named(linked, command, flags):
    assert run_command(command, flags, "kiwi", view=linked).stdout == b"d/a.md\n"
    assert run_command(command, flags, "kiwi", "alias", view=linked).stdout == b"alias/a.md\n"


@pytest.mark.parametrize(("command", "flags", "status"), [(grep, "-Rl", 0), (rg, "-Ll", 2)])
def test_following_links_stays_in_the_view_and_reports_loops(linked, command, flags, status):
    outcome = run_command(command, flags, "kiwi", view=linked)
    assert (outcome.stdout, outcome.status) == (b"alias/a.md\nd/a.md\n", status)
    assert outcome.stderr.count(b"loop") == 2


def test_rg_searches_compressed_files(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"kiwi 1\n"))
    (tmp_path / "b.xz").write_bytes(lzma.compress(b"kiwi 2\n"))
    (tmp_path / "c.gz").write_bytes(b"not packed")
    outcome = run_command(rg, "-z", "kiwi", view=view_of(tmp_path))
    assert (outcome.stdout, outcome.status) == (b"a.gz:kiwi 1\nb.xz:kiwi 2\n", 2)
    assert outcome.stderr.startswith(b"c.gz: cannot unpack")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    docs = tmp_path_factory.mktemp("docs")
    (docs / "a.md").write_text("rate limit\n")
    with Daemon(tmp_path_factory.mktemp("home"), docs) as daemon:
        yield daemon


def test_quotes_lost_on_the_way_earn_a_hint(daemon):
    result = daemon.ssh("grep", "-r", "rate limit", "/docs")
    assert (result.stdout, result.returncode) == (b"/docs/a.md:rate limit\n", 2)
    missing, hint = result.stderr.decode().splitlines()
    assert missing == "grep: limit: No such file or directory"
    assert "quote the whole command" in hint


def test_rg_searches_the_directory_unless_the_client_sends_input(daemon):
    assert daemon.ssh("rg rate").stdout == b"a.md:rate limit\n"
    assert daemon.ssh("sleep 0.5; rg rate", input=b"first rate\n").stdout == b"first rate\n"


def test_rg_on_a_terminal_shows_headings_and_numbers(daemon):
    result = daemon.ssh("rg --color never rate", flags=["-tt"])
    assert result.stdout.split() == [b"a.md", b"1:rate", b"limit"]


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("command", [[grep, "-r"], [rg]], ids=["grep", "rg"])
def test_a_word_only_in_a_pdf_is_found_or_the_file_is_named(tmp_path, command, indexed):
    (root := tmp_path / "docs" / "sub").mkdir(parents=True)
    (root / "a b.docx").write_bytes(docx())
    (root / "guide.pdf").write_bytes(one_line_pdf("The \\153iwi is ripe"))
    (root / "page.html").write_text("<p>&#107;iwi</p>")
    host = IndexedHost(root.parent, tmp_path / "cache") if indexed else None
    outcome = run_command(*command, "kiwi", view=view_of(root.parent), host=host)
    assert (outcome.stdout, outcome.stderr) == (b"sub/guide.pdf.md:The kiwi is ripe\n", b"")
    writable = View([Mount("/docs", FolderSource(str(root.parent), UNFILTERED), writable=True)])
    outcome = run_command(*command, "kiwi", view=writable, host=host)
    assert (outcome.stdout, outcome.status) == (b"", 1)
    assert b"passed over the text of sub/a b.docx and 1 more" in outcome.stderr
    assert b"PATTERN 'sub/a b.docx.md'" in outcome.stderr


@pytest.mark.parametrize("command", [[grep, "-rI"], [rg]], ids=["grep", "rg"])
def test_a_huge_binary_file_without_line_ends_is_left_at_its_first_nul(tmp_path, command):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(1 << 28)
    (tmp_path / "small.md").write_text("kiwi\n")
    tracemalloc.start()
    outcome = run_command(*command, "k.*i", view=view_of(tmp_path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.stdout == b"small.md:kiwi\n" and peak < 1 << 24


@pytest.mark.parametrize("command", [[grep, "-r"], [rg]], ids=["grep", "rg"])
def test_a_damaged_pdf_is_named_but_fails_a_search_only_as_an_operand(tmp_path, command):
    (tmp_path / "a.md").write_text("kiwi\n")
    (tmp_path / "bad.pdf").write_bytes(b"%PDF-1.4 fig")
    outcome = run_command(*command, "kiwi", view=view_of(tmp_path))
    assert (outcome.stdout, outcome.status) == (b"a.md:kiwi\n", 0)
    assert outcome.stderr.count(b"bad.pdf.md: ") == 1
    assert run_command(*command, "kiwi", "bad.pdf.md", view=view_of(tmp_path)).status == 2
