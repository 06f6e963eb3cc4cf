"""What a check of a file reports, and the strict reading that the checks share."""

import re
from typing import Literal

from attrs import frozen

from openlore.documents.front_matter import FrontMatter


@frozen(order=True)
class Finding:
    """One broken rule. Lines and columns count from 1."""

    line: int
    column: int
    severity: Literal["error", "warning"]
    rule: str
    message: str


def error(rule: str, message: str, line: int = 1, column: int = 1) -> Finding:
    """A finding that makes the file invalid."""
    return Finding(line, column, "error", rule, message)


def warning(rule: str, message: str, line: int = 1, column: int = 1) -> Finding:
    """A finding that leaves the file valid."""
    return Finding(line, column, "warning", rule, message)


def utf8_text(data: bytes) -> str | None:
    """`data` without a BOM and with LF line ends, or None if it is not UTF-8."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return None


def front_matter_problem(front: FrontMatter) -> str | None:
    """Why this is not usable YAML front matter."""
    if not front.length or front.language != "YAML":
        return "the file must start with YAML front matter, between two lines of ---"
    return front.problem and f"the front matter is not valid YAML: {front.problem}"


def line_of(front: FrontMatter, key: str) -> int:
    """The line of the file on which a top-level `key` is set, or else the first."""
    found = re.search(rf"""^["']?{re.escape(key)}["']?\s*:""", front.source, re.MULTILINE)
    return front.source.count("\n", 0, found.start()) + 2 if found else 1
