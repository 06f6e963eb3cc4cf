"""Tells a format by the content of a file whose name does not."""

import re

# The keys that make a file OpenAPI: at the margin in YAML, and anywhere in JSON.
_OPENAPI = [
    re.compile(rf"""(?:^["']?|[{{,]\s*["'])(?:{keys})["']?\s*:{value}""", re.M)
    for keys, value in (
        ("openapi|swagger", r"""\s*["']?[23]\.\d"""),
        ("paths|components|webhooks", ""),
    )
]
# How much of a file is looked at for signs: the second length only if the first leaves doubt.
_SNIFFED = (3 * 1024, 64 * 1024)
# What marks each format in a file whose name does not tell. The first wins a tie.
_SIGNS = {
    "rst": re.compile(r"^ *\.\. (?:[\w:-]+::|_\S)|:[a-z]:?[a-z]+:`|`_\b|\w``\W|::\n\n  ", re.M),
    "markdown": re.compile(r"^(?:# \S.*\n(?:\n|\Z)|#{2,6} \w|```\w*$)|\]\((?:http|\S+\.md)", re.M),
    "asciidoc": re.compile(
        r"^(?:={1,5} \w[^=\n]*$|\[(?:source|verse|NOTE|TIP|\[)|(?:include|ifn?def|image)::\S|"
        r"\|===|\+$|[^\s.].*::\n\t)|\b(?:link\w*|xref):\S+\[",
        re.M,
    ),
}
# All three can underline a title, so this is only a little evidence for reStructuredText.
_UNDERLINE = re.compile(r"\S *\n([=\-~^\"*#+])\1{2,} *$", re.M)


def markup_of(text: str) -> str:
    """`rst`, `markdown`, `asciidoc`, or `text` if there is no sign of any."""
    if text.startswith(("#!", "{", "<?xml")):
        return "text"
    for length in _SNIFFED:
        scores = {name: len(sign.findall(text, 0, length)) for name, sign in _SIGNS.items()}
        scores["rst"] += bool(_UNDERLINE.search(text, 0, length))
        best = max(scores, key=scores.__getitem__)
        if len(text) <= length or scores[best] == sum(scores.values()) >= 3:
            break
    return best if scores[best] else "text"


def is_openapi(text: str) -> bool:
    """For the text of a YAML or JSON file."""
    return ("openapi" in text or "swagger" in text) and all(key.search(text) for key in _OPENAPI)
