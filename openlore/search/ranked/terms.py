"""From text to terms. A term is the 32-bit hash of a word's stem, without case or accents."""

import unicodedata
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import regex
from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

_LONGEST_WORD = 80
_MOST_REMEMBERED = 100_000
# Scripts that put no spaces between words, or join particles to them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"([{_UNSPACED}]+)|[[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}]]+|\p{{Emoji_Presentation}}",
    regex.V1,
)
_PART_BREAK = regex.compile(r"_+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})", regex.V1)
_ACCENTS = dict.fromkeys([*range(0x300, 0x370), *range(0xFE00, 0xFE10)])
_SPACES = bytes(b if b > 127 or chr(b).isalnum() or b == 95 else 32 for b in range(256))
_STEMMER = (
    TextAnalyzerBuilder(Tokenizer.raw())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)

_STOP_WORDS = """
a about after also am an and another any are as at be because been before being between both but
by can could did do does doing for from had has have having he her here him his how i if in into
is it its me my no nor not of on or our s she should so such t than that the their them then there
these they this those to was we were what when where whether which while who whom whose why will
with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def words_of(text: str) -> Iterator[list[str]]:
    """Each word, followed by its parts if it is written like `snake_case` or `camelCase`."""
    for match in _WORD.finditer(unicodedata.normalize("NFKC", text)):
        word = match[0]
        if match[1]:
            # Every character, and every two in a row.
            yield from ([word[i : i + 2], word[i]] for i in range(len(word) - 1))
            yield [word[-1]]
        elif word[1:].islower() and word.isalnum():
            yield [word]
        elif parts := list(filter(None, _PART_BREAK.split(word[:_LONGEST_WORD]))):
            yield [word, *parts] if len(parts) > 1 else parts


@lru_cache(maxsize=4096)
def term_of(word: str) -> int:
    plain = word[:_LONGEST_WORD].replace("_", "").casefold()
    if not plain.isascii():
        plain = unicodedata.normalize("NFD", plain).translate(_ACCENTS)
    return zlib.crc32("".join(_STEMMER.analyze(plain)).encode())


class _Lexicon(dict[bytes, tuple[int, ...]]):
    """Most words have been met before, and a lookup costs far less than stemming."""

    def __missing__(self, piece: bytes) -> tuple[int, ...]:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        text = piece.decode("utf-8", "replace")
        is_simple = piece.isalnum() and (piece[1:].islower() or piece.isupper() or piece.isdigit())
        terms = tuple(map(term_of, [text] if is_simple else chain.from_iterable(words_of(text))))
        if len(piece) <= _LONGEST_WORD:
            self[piece] = terms
        return terms


_lexicon = _Lexicon()


def terms_of(text: str) -> Iterator[int]:
    """The term of each of `words_of(text)`, in order."""
    pieces = text.encode("utf-8", "replace").translate(_SPACES).split()
    return chain.from_iterable(map(_lexicon.__getitem__, pieces))


STOP_TERMS = frozenset(map(term_of, STOP_WORDS))
