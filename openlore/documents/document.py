"""A file taken apart."""

import attrs

from openlore.documents.front_matter import FrontMatter
from openlore.documents.headings import Heading, headings_of
from openlore.documents.text import lines_of


@attrs.frozen
class Document:
    lines: list[str]
    front_matter: FrontMatter
    #: How many lines the front matter takes up.
    body_start: int
    headings: list[Heading]

    @classmethod
    def of(cls, name: str, text: str) -> "Document":
        lines, front_matter = lines_of(text), FrontMatter.of(text)
        body_start = len(lines_of(text[: front_matter.length]))
        return cls(lines, front_matter, body_start, headings_of(name, lines, body_start))
