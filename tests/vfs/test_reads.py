"""Which reads count as whole. The client's output is stood in for by a redirection."""

import pytest

from support.commands import run_script
from support.keepers import FolderKeeper


@pytest.mark.parametrize(
    ("script", "whole"),
    [
        ("cat a.md", [True]),
        ("cat a.md b.md a.md | cat", [True] * 3),
        ("nl a.md", [True]),
        ("head a.md b.md", [True, True]),
        ("sed -n 1,200p a.md", [True]),
        ('echo "$(cat a.md)"', [True]),
        ("cp a.md /tmp/copy", [True]),
        ("cat large.md", [True]),
        ("head -1 a.md", [False]),
        ("head -c 9 a.md", [False]),
        ("tail -1 a.md; seq 50", [False]),
        ("head -1 a.md b.md", [False, False]),
        ("head -1 a.md; cat b.md", [False, True]),
        ("cat a.md | head -1", [False]),
        ("cat a.md | wc -l", [False]),
        ("head large.md", [False]),
        ("grep . a.md", []),
    ],
)
def test_a_read_is_whole_only_if_all_of_it_arrives(tmp_path, script, whole):
    (tmp_path / "a.md").write_text("first\nsecond\n")
    (tmp_path / "b.md").write_bytes(b"third\r\nfourth")
    (tmp_path / "large.md").write_text("a line\n" * 60_000)
    view = FolderKeeper(tmp_path).view()
    assert run_script(f"{{ {script}; }} > /dev/null", view=view).status == 0
    assert [read.whole for read in view.reads.take()] == whole
