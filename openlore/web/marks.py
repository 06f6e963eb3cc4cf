"""Marks a search hit's passage and words in a page's HTML."""

import re
from html import escape, unescape

_MAX_WORDS = 30
# Sanitised HTML quotes every attribute with `"`, and escapes each `<` of its text.
_TAG = re.compile(r'(<(?:[^">]|"[^"]*")*>)')
_LINE = re.compile(r' (?:data-line="|id="L)([0-9]+)"')
# These scripts put no spaces between words.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_IN_WORD = rf"[^\W_{_UNSPACED}]"


def word_pattern(words: list[str]) -> re.Pattern[str] | None:
    """Matches any of `words` as a whole word, in any letter case. The match is its one group."""
    kept = sorted({word for word in words[:_MAX_WORDS] if word}, key=len, reverse=True)
    choices = [
        re.escape(word)
        if re.search(f"[{_UNSPACED}]", word)
        else f"(?<!{_IN_WORD}){re.escape(word)}(?!{_IN_WORD})"
        for word in kept
    ]
    return re.compile(f"({'|'.join(choices)})", re.I) if choices else None


def with_marks(html: str, words: list[str], first_line: int, last_line: int) -> str:
    """`html` with `words` marked in the blocks that hold those lines, or anywhere if none does.

    The first mark gets the id `L` and `first_line`, unless a line has that id already.
    """
    pattern, pieces = word_pattern(words), _TAG.split(html)
    if pattern is None:
        return html
    numbered = [
        (index, int(found[1]))
        for index in range(1, len(pieces), 2)
        if (found := _LINE.search(pieces[index]))
    ]
    nearest = max((line for _, line in numbered if line <= first_line), default=0)
    start = next((index + 1 for index, line in numbered if line == nearest), 0)
    end = next((index for index, line in numbered if index > start and line > last_line), None)
    for indexes in (range(start, end or len(pieces), 2), range(0, len(pieces), 2)):
        if any([_mark(pieces, index, pattern) for index in indexes]):  # noqa: C419
            break
    marked, target = "".join(pieces), f'id="L{first_line}"'
    return marked if target in marked else marked.replace("<mark>", f"<mark {target}>", 1)


def _mark(pieces: list[str], index: int, pattern: re.Pattern[str]) -> bool:
    """Mark the words of one piece of text, and tell whether it had any."""
    parts = [escape(part, quote=False) for part in pattern.split(unescape(pieces[index]))]
    if len(parts) > 1:
        pieces[index] = "".join(f"<mark>{p}</mark>" if i % 2 else p for i, p in enumerate(parts))
    return len(parts) > 1
