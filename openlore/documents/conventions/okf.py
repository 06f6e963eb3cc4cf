"""The Open Knowledge Format: a folder of Markdown files, each of which names its type."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from openlore.documents.conventions.findings import (
    Finding,
    error,
    front_matter_problem,
    line_of,
    utf8_text,
    warning,
)
from openlore.documents.front_matter import FrontMatter
from openlore.documents.model import Document

INDEX, LOG = "index.md", "log.md"
DEFAULT_PATTERNS = ("*.md",)
VERSIONS = ("0.1", "0.2")
NOT_UTF8 = "the file is not valid UTF-8"


def applies_to(name: str, patterns: Iterable[str]) -> bool:
    """Whether a file of this name must be in the format."""
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def concept_problem(name: str, data: bytes) -> str | None:
    """Why a file may not be stored in a bundle. Only its front matter is parsed."""
    if (text := utf8_text(data)) is None:
        return NOT_UTF8
    if name in (INDEX, LOG):
        return None
    front = FrontMatter.of(text)
    if problem := front_matter_problem(front):
        return problem
    return (
        None
        if _is_text(front.as_json().get("type"))
        else "the front matter needs a `type`, as text"
    )


def declared_version(index: bytes) -> str:
    """The version of the format that a bundle's top index names, or else the latest."""
    version = FrontMatter.of(utf8_text(index) or "").get("okf_version")
    return version if version in VERSIONS else VERSIONS[-1]


def check_index(document: Document, is_top: bool) -> Iterator[Finding]:
    """What is wrong with an index.md."""
    front = document.front_matter
    if front.problem:
        yield error("okf/frontmatter", front_matter_problem(front) or "")
    elif front.length and not is_top:
        yield error("okf/index-frontmatter", "only the top index may have front matter")
    elif front.length and not (version := front.get("okf_version")):
        yield error("okf/index-frontmatter", "an index's front matter needs `okf_version`")
    elif front.length and version not in VERSIONS:
        message = f"unknown version {version}; checking as {VERSIONS[-1]}"
        yield warning("okf/version", message, line_of(front, "okf_version"))
    if not document.sections:
        yield error("okf/index-structure", "an index needs a heading")


def check_log(document: Document) -> Iterator[Finding]:
    """What is wrong with a log.md."""
    front = document.front_matter
    if front.problem:
        yield error("okf/frontmatter", front_matter_problem(front) or "")
    elif front.length:
        yield error("okf/log-frontmatter", "a log may not have front matter")
    entries = [section for section in document.sections if section.level == 2]
    if not entries:
        yield error("okf/log-structure", "a log needs a heading such as `## 2026-01-31`")
    for entry in entries:
        if not _is_date(entry.title):
            yield error("okf/log-date", f"'{entry.title}' is not YYYY-MM-DD", entry.start_line)
    for earlier, later in pairwise(entry for entry in entries if _is_date(entry.title)):
        if later.title > earlier.title:
            message = f"{later.title} follows {earlier.title}, but the newest comes first"
            yield error("okf/log-order", message, later.start_line)


def check_optional_fields(front: FrontMatter, version: str) -> Iterator[Finding]:
    """Warnings about the malformed fields of a file that has no `concept_problem`."""
    fields = front.as_json()
    for key, (is_right, expected) in _OPTIONAL[version].items():
        if key in fields and not is_right(fields[key]):
            rule = f"okf/{key.replace('_', '-')}"
            yield warning(rule, f"`{key}` must be {expected}", line_of(front, key))
    is_computation = version != "0.1" and fields["type"] == "Attested Computation"
    if is_computation and not fields.get("runtime"):
        yield warning("okf/computation", "this type needs a `runtime`", line_of(front, "type"))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _parses(value: Any, parse: Callable[[str], object], shape: str) -> bool:
    try:
        return isinstance(value, str) and bool(re.fullmatch(shape, value) and parse(value))
    except ValueError:
        return False


def _is_date(value: Any) -> bool:
    return _parses(value, date.fromisoformat, r"\d{4}-\d\d-\d\d")


def _is_time(value: Any) -> bool:
    return _parses(value, datetime.fromisoformat, r"\d{4}-\d\d-\d\d.*")


def _is_act(value: Any, needs_time: bool) -> bool:
    """Whether `value` says who did something, and when."""
    if not isinstance(value, dict) or not _is_text(value.get("by")):
        return False
    return _is_time(value["at"]) if "at" in value else not needs_time


def _are_sources(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(each, dict) and _is_text(each.get("resource")) for each in value
    )


def _are_verifications(value: Any) -> bool:
    acts = value if isinstance(value, list) else [value]
    return bool(acts) and all(_is_act(each, needs_time=True) for each in acts)


#: By version and key: the test of a value, and what it expects.
_OPTIONAL: dict[str, dict[str, tuple[Callable[[Any], bool], str]]] = {
    "0.1": {"timestamp": (_is_time, "an ISO 8601 time")},
    "0.2": {
        "sources": (_are_sources, "a list whose items each have a `resource`"),
        "generated": (lambda value: _is_act(value, False), "{by: WHO}, and may have an ISO `at`"),
        "verified": (_are_verifications, "one or more of {by: WHO, at: ISO TIME}"),
        "status": (
            lambda value: value in ("draft", "stable", "deprecated"),
            "draft, stable or deprecated",
        ),
        "stale_after": (_is_date, "a date, as YYYY-MM-DD"),
    },
}
