"""Tells release notes, indexes and navigation from the pages that explain something."""

import re
from collections.abc import Collection
from enum import IntEnum

from openlore.search.ranked.file_terms import Heading

_RELEASE_PATH = re.compile(
    r"(?:^|/)(?:change[-_ ]?logs?|changes|release[-_ ]?notes?|releases|rel[-_]?notes"
    r"|what[-_ ]?s[-_ ]?new|release[-_ ]v?\d[^/]*)(?:[/.]|$)|(?:^|/)(?-i:NEWS|HISTORY)(?:\.|$)",
    re.I,
)
_NAVIGATION_PATH = re.compile(
    r"(?:^|/)(?:genindex[^/]*|bookindex|py-modindex|sitemap|searchindex|search_index|toc"
    r"|_sidebar|_navbar|(?-i:SUMMARY))\.[^/]*$",
    re.I,
)
_VERSION_HEADING = re.compile(
    r"\W*(?:(?:version|release) |v)?\d+\.\d+(?:\.\d+)?\S*(?:$| ?[-–(/])", re.I
)
# A line that holds little but a link, or a document's name in a Sphinx table of contents.
_LINK_LINE = re.compile(
    r"^[ \t>*+|\d.-]*(?:\[[^\n]{1,200}\]\([^\n)]*\)|:(?:doc|ref):`[^\n`]*`)[^\n]{0,40}$", re.M
)
_TABLE_OF_CONTENTS = re.compile(r"^\.\. toctree::.*(?:\n[ \t].*|\n$)*", re.M)
_ASKS_FOR_RELEASES = re.compile(
    r"\b(?:releas|change ?log|what.?s new|deprecat|changed in|new in|v?\d+\.\d+)", re.I
)
_MOST_READ = 50_000


class PageKind(IntEnum):
    """What a page is for."""

    ORDINARY = 0
    RELEASE_NOTES = 1
    NAVIGATION = 2


def kind_of_content(text: str, headings: Collection[Heading]) -> PageKind:
    """A page is release notes if its headings are versions, and navigation if it is links."""
    versions = sum(bool(_VERSION_HEADING.match(heading.title)) for heading in headings)
    if versions >= max(3, len(headings) / 5):
        return PageKind.RELEASE_NOTES
    text = text[:_MOST_READ]
    links = _LINK_LINE.findall(text) if "](" in text or ":`" in text or ":doc:" in text else []
    links += _TABLE_OF_CONTENTS.findall(text) if ".. toctree::" in text else []
    return PageKind.NAVIGATION if sum(map(len, links)) > 0.6 * len(text) else PageKind.ORDINARY


def kind_of_path(path: str) -> PageKind:
    """By the names that such pages and their folders usually have."""
    if _RELEASE_PATH.search(path):
        return PageKind.RELEASE_NOTES
    return PageKind.NAVIGATION if _NAVIGATION_PATH.search(path) else PageKind.ORDINARY


def asks_for_releases(query: str) -> bool:
    """Whether a query names a version or asks what has changed."""
    return bool(_ASKS_FOR_RELEASES.search(query))
