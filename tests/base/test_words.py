from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.base.words import term_of, terms_of, words_of


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("wifi", "the Wi-Fi."),
        ("expiring", "It expires"),
        ("izmir", "İzmir"),
        ("lodz", "Łódź"),
        ("كتاب", "كِتَابٌ"),
        ("שלום", "שָׁלוֹם"),
        ("凌晨", "数据库每天凌晨自动备份。"),
        ("7.3.12", "in v7.3.12,"),
        ("select_related", "QuerySet.select_related()"),
        ("C++", "C/C++17"),
    ],
)
def test_other_spellings_have_the_same_term(query, text):
    assert term_of(query) in terms_of(text)


@pytest.mark.parametrize(
    ("query", "text"), [("C", "C# and C++"), ("C#", "C++"), ("7.3.12", "73.1.2"), ("दिन", "दान")]
)
def test_other_words_have_other_terms(query, text):
    assert term_of(query) not in terms_of(text)


@given(st.text("abC1_-.+# é設,\n", max_size=30))
def test_the_fast_path_gives_the_terms_of_the_words(text):
    assert list(terms_of(text)) == list(map(term_of, chain.from_iterable(words_of(text))))
