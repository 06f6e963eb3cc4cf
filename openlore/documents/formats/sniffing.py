"""Tells a format by the content of a file whose name does not."""

import json
import re

_OPENAPI_KEY = re.compile(r"""["']?(?:openapi|swagger)["']?\s*:\s*["']?[23]\.\d""")
_OPENAPI_CONTENT = ("paths", "components", "webhooks")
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
    """Whether YAML or JSON has OpenAPI's keys at its top level. Damaged JSON is only data."""
    if not ("openapi" in text or "swagger" in text) or not _OPENAPI_KEY.search(text):
        return False
    if text.lstrip().startswith("{"):
        try:
            keys = set(json.loads(text))
        except (ValueError, RecursionError):
            return False
    else:
        keys = set(re.findall(r"""^["']?(\w+)["']? *:""", text, re.M))
    return not (keys.isdisjoint(("openapi", "swagger")) or keys.isdisjoint(_OPENAPI_CONTENT))
