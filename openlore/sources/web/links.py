"""Finding and replacing the targets of links in Markdown, leaving all other text as it is."""

import re
from collections.abc import Callable

_PIECE = re.compile(
    r"""
    ^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n (?s:.*?) (?:^[ \t>]*+(?P=fence)[`~]*+[ \t]*+$|\Z)
    | (?P<ticks>`++) [^\n]{0,500}? (?<!`)(?P=ticks)(?!`)
    | (?P<opening>\]\([ \t]*+|^[ ]{0,3}\[[^\]^\n][^\]\n]{0,200}+\]:[ \t]++)
      (?:<(?P<bracketed>[^<>\n]*+)>|(?P<bare>(?:[^\s()]|\([^\s()]*+\))++))
    """,
    re.MULTILINE | re.VERBOSE,
)


def link_targets(markdown: str) -> list[str]:
    """The targets of the links, images and link definitions that are not in code."""
    targets = (piece["bracketed"] or piece["bare"] for piece in _PIECE.finditer(markdown))
    return list(filter(None, targets))


def replace_targets(markdown: str, replace: Callable[[str], str]) -> str:
    """`markdown` with each of its `link_targets` passed through `replace`."""

    def rewrite(piece: re.Match[str]) -> str:
        if piece["bracketed"]:
            return f"{piece['opening']}<{replace(piece['bracketed'])}>"
        return piece["opening"] + replace(piece["bare"]) if piece["bare"] else piece[0]

    return _PIECE.sub(rewrite, markdown)
