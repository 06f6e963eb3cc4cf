"""Splits text in any script into words, and words into terms, which are what a search compares.

A term is the 32-bit hash of a word's English stem, without letter case, accents or vowel marks.
"""

import unicodedata
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import regex
from Stemmer import Stemmer

_LONGEST_WORD = 80
_MOST_CACHED = 200_000
# Scripts that put no spaces between words, or join particles to them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ATOM = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}]]+"
_WORD = regex.compile(
    rf"([{_UNSPACED}]+)"
    r"|([A-Za-z](?:\+\+|#)(?![A-Za-z+#]))"
    rf"|{_ATOM}(?:[-.‐]{_ATOM})*"
    r"|\p{Emoji_Presentation}",
    regex.V1,
)
_JOINER = regex.compile(r"[-.‐]")
_PART_BREAK = regex.compile(r"_+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})", regex.V1)
# Between digits a separator tells 7.3.12 from 73.1.2.
_NOT_SPELLING = regex.compile(r"(?<!\d)[-._‐]+|[-._‐]+(?!\d)|^v(?=\d+\.\d)")
_HEBREW_MARKS, _ARABIC_MARKS = range(0x591, 0x5C8), (0x640, *range(0x64B, 0x660), 0x670)
_PLAIN_LETTERS = {
    **dict.fromkeys([*range(0x300, 0x370), *range(0xFE00, 0xFE10), *_HEBREW_MARKS, *_ARABIC_MARKS]),
    **dict(zip(map(ord, "øłđıæœ"), ("o", "l", "d", "i", "ae", "oe"), strict=True)),
}
_SPACES = bytes(b if b > 127 or chr(b).isalnum() or b in b"_-.+#" else 32 for b in range(256))
_STEMMER = Stemmer("english", 0)

_STOP_WORDS = """
a about after also am an and another any are as at be because been before being between both but
by can could did do does doing for from had has have having he her here him his how i if in into
is it its me my no nor not of on or our s she should so such t than that the their them then there
these they this those to was we were what when where whether which while who whom whose why will
with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def words_of(text: str) -> Iterator[list[str]]:
    """Each word, followed by its parts if it is like `snake_case`, `camelCase`, `a-b` or `a.b`.

    In a script without spaces, any two characters in a row are a word, whose part is the first.
    """
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text)):
        word = match[0]
        if match[1]:
            yield from ([word[i : i + 2], word[i]] for i in range(len(word) - 1))
            yield [word[-1]]
        elif match[2] or (word[1:].islower() and word.isalnum()):
            yield [word]
        elif len(atoms := _JOINER.split(word)) > 1:
            yield [word, *chain.from_iterable(map(_with_parts, atoms))]
        elif parts := _with_parts(word):
            yield parts


def _with_parts(word: str) -> list[str]:
    parts = list(filter(None, _PART_BREAK.split(word[:_LONGEST_WORD])))
    return [word, *parts] if len(parts) > 1 else parts


def folded(word: str) -> str:
    """A word without case, accents or joiners: `Wi-Fi`, `wi_fi` and `wifi` give the same."""
    plain = word[:_LONGEST_WORD].casefold()
    if not plain.isalpha():
        plain = _NOT_SPELLING.sub("", plain).replace("-", ".").replace("_", ".")
    if not plain.isascii():
        plain = unicodedata.normalize("NFD", plain).translate(_PLAIN_LETTERS)
    return plain


@lru_cache(maxsize=4096)
def term_of(word: str) -> int:
    """The term of one word."""
    return zlib.crc32(_STEMMER.stemWord(folded(word)).encode())


class _TermCache(dict[bytes, tuple[int, ...]]):
    """The terms of each run of text between spaces. A lookup costs far less than stemming."""

    def __missing__(self, piece: bytes) -> tuple[int, ...]:
        if len(self) >= _MOST_CACHED:
            self.clear()
        text = piece.decode("utf-8", "replace")
        is_simple = piece.isalnum() and (piece[1:].islower() or piece.isupper() or piece.isdigit())
        terms = tuple(map(term_of, [text] if is_simple else chain.from_iterable(words_of(text))))
        if len(piece) <= _LONGEST_WORD:
            self[piece] = terms
        return terms


_term_cache = _TermCache()


def terms_of(text: str) -> Iterator[int]:
    """The term of each word and part of `words_of(text)`, in order."""
    pieces = text.encode("utf-8", "replace").translate(_SPACES).split()
    return chain.from_iterable(map(_term_cache.__getitem__, pieces))


STOP_TERMS = frozenset(map(term_of, STOP_WORDS))
