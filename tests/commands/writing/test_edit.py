import pytest

from support.commands import run_script
from support.keepers import FolderKeeper


@pytest.fixture
def edit(tmp_path):
    def run(content, arguments, rival=None):
        (tmp_path / "a.md").write_bytes(content)
        outcome = run_script(f"edit {arguments}", view=FolderKeeper(tmp_path, rival).view())
        assert bool(outcome.stderr) == bool(outcome.status)
        if outcome.status:
            assert (tmp_path / "a.md").read_bytes() == content
            return outcome.stderr.decode()
        return (tmp_path / "a.md").read_bytes()

    return run


@pytest.mark.parametrize(
    ("before", "arguments", "after"),
    [
        (b"a.c abc", r"a.md --old a.c --new '\1&'", rb"\1& abc"),
        (b"a\nb\nc\n", r"a.md --old $'a\nb' --new $'x\ny\nz'", b"x\ny\nz\nc\n"),
        (b"a\r\nb\r\nc", r"a.md --old $'a\nb' --new $'x\ny'", b"x\r\ny\r\nc"),
        (b"a\r\nb", r"a.md --old b --new $'b\nc'", b"a\r\nb\r\nc"),
        (b"a\nb\r\nc\n", r"a.md --old $'\nc' --new ''", b"a\nb\n"),
        (b"x x x", "a.md --old x --new xx --all", b"xx xx xx"),
        (b"- [ ] task", "a.md --old '- [ ]' --new='- [x]'", b"- [x] task"),
        (b"use --all here", "a.md --old --all --new --new", b"use --new here"),
        (b"two old words", "a.md --old old words --new new ones", b"two new ones"),
        (b"old", "--old old --new new a.md", b"new"),
    ],
)
def test_it_replaces_exactly(edit, before, arguments, after):
    assert edit(before, arguments) == after


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_keeps_the_encoding(edit, encoding):
    text = "Le café coûte 5 €, et le thé à la menthe coûte très peu.\r\n"
    edited = edit(text.encode(encoding), "a.md --old 'café coûte' --new 'dîner coûtait'")
    assert edited == text.replace("café coûte", "dîner coûtait").encode(encoding)


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (b"x\ny\nx\n", "a.md --old x --new z", "2 matches (lines 1, 3)"),
        (b"aaa", "a.md --old aa --new b", "2 matches"),
        (b"a\nThe limit is 30.\n", "a.md --old 'limit is 60' --new x", "is:\n2:The limit is 30."),
        (b"if a:\n\tb()\n", r"a.md --old $'if a:\n  b()' --new x", "white space:\n1:if a:\n2:\tb"),
        (b"a", "a.md --old '' --new x", "--old is empty"),
        (b"a", "a.md --old a", "both --old and --new"),
        (b"a", "b.md --old a --new b", "No such file"),
        (b"a", "a.md --old a --new b a.md", "exactly one file"),
        (b"a\0\1\2\xff", "a.md --old a --new b", "binary"),
        ("Le café coûte très peu".encode("cp1252"), "a.md --old peu --new 少し", "has no '少'"),
    ],
)
def test_a_failure_names_the_cause_and_changes_nothing(edit, content, arguments, cause):
    assert cause in edit(content, arguments)


def test_an_edit_elsewhere_in_the_meantime_stays(edit, tmp_path):
    def rival():
        (tmp_path / "a.md").write_bytes(b"a\nB\n")

    assert edit(b"a\nb\n", "a.md --old a --new A", rival) == b"A\nB\n"
