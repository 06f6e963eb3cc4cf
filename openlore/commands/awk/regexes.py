"""awk's regular expressions."""

import re
from collections.abc import Callable
from functools import lru_cache

from openlore.commands.awk.errors import FatalError
from openlore.patterns import Dialect, PatternError, Regex, compile_text_regex

Pattern = Regex[str]

_ESCAPE = re.compile(r"\\.")
_MEANINGFUL = "abfnrtvx01234567<>`'BywWsS{}()|*+?.^$\\[]/-"
_ANCHORED_LITERAL = re.compile(r"\^([^][\\^$.|?*+(){}]*)(\$?)")
_BOTH_ENDS = re.compile(r"\^([ \"]|\\[st]|\[(?:\[:\w+:\]|[^][])+\])\+\|\1\+\$")


@lru_cache(maxsize=2048)
def compile_pattern(source: str, ignore_case: bool) -> Pattern:
    try:
        return compile_text_regex(source, Dialect.AWK, ignore_case=ignore_case)
    except PatternError as error:
        raise FatalError(f"invalid regexp: {error}: /{source}/") from None


@lru_cache(maxsize=256)
def unknown_escapes(source: str) -> tuple[str, ...]:
    """Find the escapes, such as `\\d`, that only match their own character. gawk warns of them."""
    return tuple(escape for escape in _ESCAPE.findall(source) if escape[1] not in _MEANINGFUL)


def separators(pattern: Pattern, text: str) -> list[tuple[int, int]]:
    """The spans of the matches that are not empty."""
    return [match.span() for match in pattern.finditer(text) if match.end() > match.start()]


def anchored_literal(source: str) -> tuple[str, bool] | None:
    """For `^text` and `^text$`: the text, and whether it must be all of the subject."""
    match = _ANCHORED_LITERAL.fullmatch(source)
    return (match[1], bool(match[2])) if match else None


@lru_cache(maxsize=64)
def trimmer(source: str) -> Callable[[str], tuple[str, int]] | None:
    """Return a fast replacement for gsub with a pattern like `^ +| +$`, or None for others.

    It is valid for ASCII text only. Such a gsub is awk's only way to trim, and this is ten times as
    fast as a regex engine.
    """
    match = _BOTH_ENDS.fullmatch(source)
    if match is None:
        return None
    characters = "".join(filter(compile_pattern(match[1], False).matches, map(chr, range(128))))

    def trim(text: str) -> tuple[str, int]:
        rest = text.lstrip(characters)
        middle = rest.rstrip(characters)
        return middle, (len(rest) < len(text)) + (len(middle) < len(rest))

    return trim
