import random
import subprocess

import pytest

from openlore.changes.merging import Overlap, merge, short_diff
from support.programs import require


def edited(lines, chance, name):
    lines = list(lines)
    for number in range(chance.randint(1, 3)):
        at = chance.randrange(len(lines))
        lines[at : at + chance.randint(0, 2)] = [f"{name} {number}\n"] * chance.randint(0, 1)
    return "".join(lines).encode()


def test_whatever_git_merges_gives_the_same_text(tmp_path):
    chance, merged = random.Random(3), 0
    for _ in range(150):
        lines = [f"line {number}\n" for number in range(25)]
        texts = {"mine": edited(lines, chance, "mine"), "base": "".join(lines).encode()}
        texts["theirs"] = edited(lines, chance, "theirs")
        for name, text in texts.items():
            (tmp_path / name).write_bytes(text)
        command = [require("git"), "merge-file", "-p", *texts]
        git = subprocess.run(command, cwd=tmp_path, capture_output=True)
        if git.returncode == 0:
            assert merge(texts["base"], texts["theirs"], texts["mine"]) == git.stdout
            merged += 1
    assert merged > 50


@pytest.mark.parametrize(
    ("base", "theirs", "mine", "result"),
    [
        ("a b c", "A b c", "a B c", "A B c"),
        ("a b c", "a b c d", "a b C", "a b C d"),
        ("a b c", "a X b c", "a X B c", "a X B c"),
        ("a b c", "a b c x", "a b c x y", "a b c x y"),
        ("a b c", "a c", "a c d", "a c d"),
        ("a b c", "a B c", "a X c", None),
        ("a b c", "a c", "a B c", None),
        ("a b c", "a b c x", "a b c y", None),
        ("a b c d", "a d", "a b X c d", None),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_a_real_overlap_is_refused(base, theirs, mine, result, end):
    def text(words):
        return "".join(word + end for word in words.split()).encode()

    for sides in ((theirs, mine), (mine, theirs)):
        if result is None:
            with pytest.raises(Overlap):
                merge(text(base), *map(text, sides))
        else:
            assert merge(text(base), *map(text, sides)) == text(result)


def test_binary_files_and_glued_lines_are_refused():
    for texts in ((b"\0a\nb\n", b"\0A\nb\n", b"\0a\nB\n"), (b"a\nb\n", b"a\nb", b"a\nb\nc\n")):
        with pytest.raises(Overlap):
            merge(*texts)


def test_a_diff_is_short_and_safe_to_show():
    assert short_diff(b"a\nb\n", b"a\n\x1b[2J\n") == "@@ -1,2 +1,2 @@\n a\n-b\n+\\x1b[2J"
    long = short_diff(b"a\n", (b"x" * 5000 + b"\n") * 500)
    assert len(long) < 10_000
    assert long.endswith("and more")
