import re
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.base.text import encode
from openlore.patterns import Dialect, PatternError, compile_regex, compile_text_regex
from openlore.patterns.engines import build_backtracking

B, E, A, P, F, R, M = Dialect
seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


@pytest.mark.parametrize(
    ("dialect", "pattern", "subject", "found"),
    [
        (B, "run(", "run(x", "run("),
        (B, r"a\{2,3\}", "aaaa", "aaa"),
        (B, r"\(a\|b\)\1", "abba", "bb"),
        (B, "*a", "b*a", "*a"),
        (B, "^*", "*a", "*"),
        (B, "a^b$c", "a^b$c", "a^b$c"),
        (B, r"\<é\w*\>", "caé été", "été"),
        (B, r"a\+b\?", "aab", "aab"),
        (B, r"[\n]*", "\\n\n", "\\n"),
        (B, "[]a-]*", "]-ab", "]-a"),
        (E, "a|ab|abc", "abc", "abc"),
        (E, "a*(ab)?", "aab!", "aab"),
        (E, "(|a)", "ab", "a"),
        (E, "caf.", "café", "café"),
        (E, "a.b", "a\udcffb", None),
        (E, "a\udcffb", "a\udcffb", "a\udcffb"),
        (E, "[^a]", "\udcff", None),
        (E, "[[:upper:]]+", "été ÉTÉ", "ÉTÉ"),
        (E, "a{,2}", "aaa", "aa"),
        (E, "a$", "a\n", None),
        (E, "a.b", "a\nb", "a\nb"),
        (E, "x{1500}", "x" * 1501, "x" * 1500),
        (A, r"[\t\]]+\/\101", "\t]/A", "\t]/A"),
        (A, r"\yb\y", "ab b", "b"),
        (A, r"\303\251+", "éé", "éé"),
        (A, "a{", "a{", "a{"),
        (F, "a.*", "ab a.*", "a.*"),
        (M, r"\(a\|b\)+{2}", "ab{2}", "ab{2}"),
        (P, "a|ab", "ab", "a"),
        (P, r"k=\K\d+?(?=0)", "k=1200", "12"),
        (P, r"(?<n>a)(?i)\k<n>B", "aAb", "aAb"),
        (P, r"\((?:[^()]++|(?R))*\)", "x(a(b))y", "(a(b))"),
        (P, r"\Qa.\E+", "a..", "a.."),
        (P, r"(a)?(?(1)b|c)", "ab", "ab"),
        (P, r"\w+", "été", "t"),
        (P, r"(?x) a \  b # c", "a b", "a b"),
        (R, r"\w+", "été", "été"),
        (R, r"[\w&&[^a-c]]+", "abdé", "dé"),
        (R, r"\p{Greek}+", "a αβ", "αβ"),
        (R, r"(?i)k", "\u212a", "\u212a"),
        (R, r"[^\W\d]+", "1é2", "é"),
    ],
)
def test_dialects(dialect, pattern, subject, found):
    match = compile_text_regex(pattern, dialect).search(subject)
    assert (match and match.group()) == found
    match = compile_regex(encode(pattern), dialect).search(encode(subject))
    assert (match and match.group()) == (found and encode(found))


@pytest.mark.parametrize(
    ("dialect", "pattern", "message"),
    [
        (B, r"\(a", "Unmatched ( or \\("),
        (B, r"a\)", "Unmatched ) or \\)"),
        (B, r"a\{1", "Unmatched \\{"),
        (B, "a\\", "Trailing backslash"),
        (B, r"\1", "Invalid back reference"),
        (E, "[a", "Unmatched [, [^, [:, [., or [="),
        (E, "[z-a]", "Invalid range end"),
        (E, "[[:nope:]]", "Invalid character class name"),
        (E, "a{2,1}", "Invalid content of \\{\\}"),
        (E, "*a", "Invalid preceding regular expression"),
        (E, "((a{1000}){1000}){1000}", "Regular expression too big"),
        (E, "(" * 5000, "Regular expression too big"),
        (E, "a" + "*" * 5000, "Regular expression too big"),
        (P, "(?<=a+)b", "lookbehind assertion is not fixed length"),
        (R, r"(a)\1", "backreferences are not supported"),
    ],
)
def test_errors(dialect, pattern, message):
    with pytest.raises(PatternError) as raised:
        compile_text_regex(pattern, dialect)
    assert str(raised.value) == message


def test_flags():
    assert compile_text_regex("ÉTÉ[^a]", E, ignore_case=True).fullmatch("étéb")
    assert not compile_text_regex("[^a]", E, ignore_case=True).search("A")
    assert compile_text_regex("^b$", E, multiline=True).search("a\nb\nc").span() == (2, 3)


def test_empty_matches_step_over_whole_characters():
    assert compile_regex(b"b*", B).subn(b"-", "abé".encode()) == ("-a-é-".encode(), 3)
    assert compile_text_regex(" *", E).split("a  é") == ["a", "é"]


def test_nested_repeats_take_linear_time():
    assert compile_regex(b"(a*)*b", E).search(b"a" * 100_000) is None
    assert compile_regex(rb"\b(a|aa)+b", E).search(b"a" * 100_000) is None


def test_a_signal_stops_a_runaway_back_reference():
    def interrupt(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(TimeoutError):
            compile_regex(rb"^(a|aa)+(a*)*\1\2b", E).search(b"a" * 5000 + b"cb")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


PIECES = [
    *"ab()[]{}|*+?.^$\\-,:<>=!#&~ 1é\n\udcff",
    *["(?", "(?P<n>", "[:alpha:]", "[^", "{1,2}", r"\(", r"\)", r"\{", r"\}", r"\b", r"\w", r"\1"],
    *[r"\x", r"\p", r"\K", r"\Q", r"\g", "(?i)", "(?x)", "(?R)", "(?(1)", "(?<=", "(?|", "[.", "L"],
]


@settings(seeded, max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=7), st.sampled_from(Dialect), st.booleans())
def test_any_pattern_gives_a_result_or_a_clean_error(pieces, dialect, ignore_case):
    try:
        compiled = compile_text_regex("".join(pieces), dialect, ignore_case=ignore_case)
        for subject in ("ab a1", "é\udcffab\n"):
            assert all(m.group() in subject for m in compiled.finditer(subject))
    except PatternError as error:
        assert str(error)


expressions = st.recursive(
    st.sampled_from(["a", "b", "ab", "é", ".", "[ab]", "[^a]", r"\w", " "]),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("({}|{})".format, inner, inner),
        st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{1,2}"])),
    ),
    max_leaves=6,
)


@seeded
@given(expressions, st.text("abé ", max_size=7))
def test_the_match_is_the_leftmost_longest(pattern, subject):
    compiled = compile_text_regex(pattern, E)
    whole = build_backtracking(compiled.syntax.root, longest=False).fullmatch
    size = len(subject)
    spans = ((a, b) for a in range(size + 1) for b in range(size, a - 1, -1))
    expected = next((span for span in spans if whole(subject, *span)), None)
    found = compiled.search(subject)
    assert (found and found.span()) == expected
    in_bytes = compile_regex(encode(pattern), E).finditer(encode(subject))
    assert [m.group() for m in in_bytes] == [encode(m.group()) for m in compiled.finditer(subject)]


@seeded
@given(st.lists(st.text("abc", max_size=3), min_size=13, max_size=60), st.text("abc", max_size=6))
def test_factoring_keeps_the_order_of_preference(words, subject):
    pattern = "|".join(words).replace("c", "[bc]")
    engine = build_backtracking(compile_text_regex(pattern, P).syntax.root, longest=False)
    ours, plain = engine.search(subject), re.search(pattern, subject)
    assert (ours and ours.span()) == (plain and plain.span())
