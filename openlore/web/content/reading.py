"""Text as people save it: with any BOM and line ending, perhaps with front matter."""

import codecs
import re

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from openlore.vfs.tree import Node

MAX_FACTS = 100
MAX_FACT_LENGTH = 2000
_BINARY_SHARE = 0.05
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?!\n)(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S | re.M)

Facts = list[tuple[str, str]]


def read_text(node: Node, limit: int) -> tuple[str | None, bool]:
    """The text of up to `limit` bytes (None for a binary file), and whether there is more."""
    data = bytearray()
    with node.open() as reader:
        while len(data) <= limit and (chunk := reader.read(limit + 1 - len(data))):
            data += chunk
    cut = len(data) > limit
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
    if "\0" in text:
        # A stray NUL does not make a document binary.
        text = text.replace("\0", "\ufffd")
        if text.count("\ufffd") > len(text) * _BINARY_SHARE:
            return None, cut
    text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    if cut:
        text = text[: text.rfind("\n") + 1] or text
    return text, cut


def split_front_matter(text: str) -> tuple[Facts, str]:
    """The front matter's fields as they were written, and the rest of the text."""
    match = _FRONT_MATTER.match(text)
    if match is None:
        return [], text
    source, rest = match[1], text[match.end() :]
    try:
        # Nodes and not values: nothing is constructed, and aliases are never expanded.
        root = YAML(typ="safe", pure=True).compose(source)
    except (YAMLError, RecursionError):
        return [("front matter (not valid YAML)", source.strip()[:MAX_FACT_LENGTH])], rest
    if root is None:
        return [], rest
    if not isinstance(root, MappingNode):
        # Prose between two horizontal rules.
        return [], text
    return [(_show(k, source), _show(v, source)) for k, v in root.value[:MAX_FACTS]], rest


def _show(node: ScalarNode | SequenceNode | MappingNode, source: str) -> str:
    if isinstance(node, ScalarNode):
        text = str(node.value)
    elif isinstance(node, SequenceNode) and all(isinstance(n, ScalarNode) for n in node.value):
        text = ", ".join(item.value[:MAX_FACT_LENGTH] for item in node.value[:MAX_FACTS])
    else:
        written = source[node.start_mark.index : node.end_mark.index]
        text = written.replace("\n" + " " * node.start_mark.column, "\n")
    return text.strip()[:MAX_FACT_LENGTH]
