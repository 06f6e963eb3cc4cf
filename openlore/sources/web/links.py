"""Finding and replacing the targets of links in Markdown, leaving all other text as it is."""

import re
from collections.abc import Callable, Iterator

# Each alternative starts with a fixed character, which lets the engine skip plain text quickly.
_PIECE = re.compile(
    r"""
    \n[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+(?s:.*?)(?:\n[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)
    | `(?P<ticks>`*+) [^\n]{0,500}? (?<!`)`(?P=ticks)(?!`)
    | \]\([ \t]*+ (?:<(?P<a>[^<>\n]*+)>|(?P<b>(?:[^\s()]++|\([^\s()]*+\))++))
    | \n[ ]{0,3}\[[^\]^\n][^\]\n]{0,200}+\]:[ \t]++ (?:<(?P<c>[^<>\n]*+)>|(?P<d>\S++))
    """,
    re.MULTILINE | re.VERBOSE,
)
_TARGET_GROUPS = ("a", "b", "c", "d")


def link_targets(markdown: str) -> list[str]:
    """The targets of the links, images and link definitions that are not in code."""
    return [markdown[start:end] for start, end in _target_spans(markdown)]


def replace_targets(markdown: str, replace: Callable[[str], str]) -> str:
    """`markdown` with each of its `link_targets` passed through `replace`."""
    pieces: list[str] = []
    copied = 0
    for start, end in _target_spans(markdown):
        pieces += markdown[copied:start], replace(markdown[start:end])
        copied = end
    return "".join(pieces) + markdown[copied:]


def _target_spans(markdown: str) -> Iterator[tuple[int, int]]:
    for piece in _PIECE.finditer(f"\n{markdown}"):
        if (group := piece.lastgroup) in _TARGET_GROUPS:
            yield piece.start(group or 0) - 1, piece.end(group or 0) - 1
