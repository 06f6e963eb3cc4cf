import fnmatch
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.patterns import compile_glob, escape, has_magic
from support import programs

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
PIECES = ["a", "b", "*", "?", "[ab]", "[!a]", "@(a|bb)", "*(ab)", "+(a|b)", "?(b)", "!(a*)"]
patterns = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
texts = st.text("abc", max_size=6)


@pytest.mark.parametrize(
    ("pattern", "text", "options", "expected"),
    [
        ("*.md", "a/b.md", {}, True),
        ("*.md", "a/b.md", {"pathname": True}, False),
        ("a[!x]b", "a/b", {"pathname": True}, False),
        ("É?[A-C]", "éxb", {"ignore_case": True}, True),
        ("?", "\udcff", {}, True),
        ("[!a]*", "\udcff\n", {}, True),
        ("[[:alpha:]]", "é", {}, True),
        ("[z-a]", "m", {}, False),
        ("@(a|b)", "@(a|b)", {}, True),
        ("@(a", "@(a", {"extglob": True}, True),
        ("*a" * 40 + "b", "a" * 500, {}, False),
        ("*(*(*(a)))b", "a" * 60, {"extglob": True}, False),
    ],
)
def test_matching(pattern, text, options, expected):
    assert compile_glob(pattern, **options).matches(text) is expected


def test_magic():
    assert all(map(has_magic, ["*", "a?", "[a]", r"\\*"]))
    assert not any(map(has_magic, ["a", r"\*", "[", "[]", "+(a)"]))
    assert has_magic("+(a)", extglob=True)


def test_agrees_with_bash():
    globs = [*PIECES, "[]]", "[a-]", r"[\]]", "[", "[^]a]", r"\a", "[[:digit:]-]", "!(a)b", "*(a|)"]
    pairs = [(g, t) for g in globs for t in ["", "a", "b", "ab", "bb", "abab", "]", "-", "["]]
    script = "while (($#)); do [[ $2 == $1 ]]; echo -n $?; shift 2; done"
    words = [word for pair in pairs for word in pair]
    real = subprocess.check_output([programs.require("bash"), "-c", script, "_", *words], text=True)
    ours = [compile_glob(glob, extglob=True).matches(text) for glob, text in pairs]
    assert [p for p, a, b in zip(pairs, real, ours, strict=True) if (a == "0") != b] == []


@seeded
@given(st.lists(st.sampled_from(PIECES[:6]), max_size=6).map("".join), texts)
def test_plain_globs_agree_with_fnmatch(pattern, text):
    assert compile_glob(pattern).matches(text) == fnmatch.fnmatchcase(text, pattern)


@seeded
@given(patterns, texts, st.booleans())
def test_partial_matches_follow_from_whole_ones(pattern, text, longest):
    glob, cuts = compile_glob(pattern, extglob=True), range(len(text) + 1)
    ends = [cut for cut in cuts if glob.matches(text[:cut])]
    starts = [cut for cut in cuts if glob.matches(text[cut:])]
    spans = [(a, b) for a in cuts for b in reversed(cuts[a:]) if glob.matches(text[a:b])]
    assert glob.prefix(text, longest=longest) == (max if longest else min)(ends, default=None)
    assert glob.suffix(text, longest=longest) == (min if longest else max)(starts, default=None)
    assert glob.find(text) == next(iter(spans), None)


@seeded
@given(st.text("a*?[]()|!@+^-\\:.é", max_size=10))
def test_any_text_is_a_glob_and_can_be_quoted(text):
    assert compile_glob(text, extglob=True).matches("a]") in (True, False)
    assert compile_glob(escape(text), extglob=True).literal == text
