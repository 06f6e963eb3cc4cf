"""Syntax highlighting, in the few classes that our style sheet colours."""

import functools
from html import escape

from pygments import token
from pygments.lexers import get_all_lexers, get_lexer_by_name

# Pygments' own look-ups scan every installed package for plugins whenever they miss.
_KNOWN = [(aliases, patterns) for _, aliases, patterns, _ in get_all_lexers(False) if aliases]
_LANGUAGES = {
    **{pattern.removeprefix("*."): names[0] for names, patterns in _KNOWN for pattern in patterns},
    **{alias: alias for aliases, _ in _KNOWN for alias in aliases},
    "jsonc": "json",
    "jsonl": "json",
    "mdx": "markdown",
    "svg": "xml",
    "txt": "text",
}

# The first that fits wins.
_CLASSES = [
    (token.Comment.Preproc, "hl-keyword"),
    (token.Comment, "hl-comment"),
    (token.Keyword.Constant, "hl-number"),
    (token.Keyword, "hl-keyword"),
    (token.Operator.Word, "hl-keyword"),
    (token.String, "hl-string"),
    (token.Number, "hl-number"),
    (token.Name.Attribute, "hl-name"),
    (token.Name.Builtin, "hl-name"),
    (token.Name.Class, "hl-name"),
    (token.Name.Decorator, "hl-name"),
    (token.Name.Function, "hl-name"),
    (token.Name.Tag, "hl-name"),
    (token.Name.Variable, "hl-number"),
    (token.Generic.Heading, "hl-heading"),
    (token.Generic.Subheading, "hl-heading"),
    (token.Generic.Prompt, "hl-comment"),
    (token.Generic.Inserted, "hl-added"),
    (token.Generic.Deleted, "hl-removed"),
]
CLASS_NAMES = {name for _, name in _CLASSES}

# Lexing takes about a second for this much; longer text is shown plain.
MAX_HIGHLIGHTED = 256 * 1024


def language_of(file_name: str) -> str:
    """The language to highlight a file in: its extension."""
    # Sphinx publishes its sources as NAME.rst.txt.
    return file_name.lower().replace(".rst.txt", ".rst").rpartition(".")[2]


def highlight_lines(text: str, language: str) -> list[str]:
    """The HTML of each line of `text`, whose lines end in LF."""
    text = text.removesuffix("\n")
    plain = [escape(line, quote=False) for line in text.split("\n")]
    known = _LANGUAGES.get(language.lower())
    if known is None or len(text) > MAX_HIGHLIGHTED:
        return plain
    tokens = list(get_lexer_by_name(known, stripnl=False).get_tokens(text + "\n"))
    if "".join(value for _, value in tokens) != text + "\n":
        # Some lexers drop or rewrite what they do not expect. The text matters more than colour.
        return plain
    lines: list[list[str]] = [[]]
    for kind, value in tokens:
        name = _class_of(kind)
        for index, piece in enumerate(escape(value, quote=False).split("\n")):
            if index:
                lines.append([])
            lines[-1].append(f'<span class="{name}">{piece}</span>' if name and piece else piece)
    return ["".join(pieces) for pieces in lines[:-1]]


@functools.cache
def _class_of(kind: token._TokenType) -> str:
    return next((name for family, name in _CLASSES if token.is_token_subtype(kind, family)), "")
