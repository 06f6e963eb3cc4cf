"""awk's regular expressions."""

from functools import lru_cache

from openlore.commands.awk.errors import FatalError
from openlore.patterns import Dialect, PatternError, Regex, compile_text_regex

Pattern = Regex[str]


@lru_cache(maxsize=2048)
def compile_pattern(source: str, ignore_case: bool) -> Pattern:
    try:
        return compile_text_regex(source, Dialect.AWK, ignore_case=ignore_case)
    except PatternError as error:
        raise FatalError(f"invalid regexp: {error}: /{source}/") from None


def separators(pattern: Pattern, text: str) -> list[tuple[int, int]]:
    """The spans of the matches that are not empty."""
    return [match.span() for match in pattern.finditer(text) if match.end() > match.start()]
