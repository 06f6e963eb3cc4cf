"""The document model that every format fills in."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from html import escape
from typing import Literal
from urllib.parse import quote, unquote

import attrs

from openlore.documents.front_matter import FrontMatter
from openlore.documents.text import lines_of

_EXTERNAL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_REFERENCE = re.compile(r"xref:(wiki|doc|name):([^:]*):(.*)", re.S)

LinkKind = Literal["url", "image", "wiki", "doc", "name"]


@attrs.frozen
class Section:
    """A heading or a definition, and the lines that it governs. Lines count from 1."""

    level: int
    #: Without markup.
    title: str
    #: Unique in the document; the id of its element in the HTML.
    anchor: str
    start_line: int
    #: The first line after the heading itself.
    body_line: int
    #: Inclusive, and past its subsections.
    end_line: int = 0
    #: Whether it describes a setting, function, option or the like, instead of being a heading.
    is_definition: bool = False
    #: The names that it defines, in full and in short.
    names: tuple[str, ...] = ()


@attrs.frozen
class Link:
    """A link, image or cross-reference, as the document has it.

    A `url` or `image` target is a URL. A `wiki` target is a page's name, a `doc` target is a path
    without its extension, and a `name` target is a label or a defined name.
    """

    kind: LinkKind
    target: str
    #: 0 for the links that `Document.html` asks about.
    line: int = 0
    #: For a `name`: the Sphinx role, such as `ref` or `meth`.
    role: str = ""

    @classmethod
    def from_url(cls, url: str, is_image: bool = False, line: int = 0) -> "Link":
        """The reverse of `as_url`."""
        if match := _REFERENCE.fullmatch(url):
            kinds: dict[str, LinkKind] = {"wiki": "wiki", "doc": "doc", "name": "name"}
            return cls(kinds[match[1]], unquote(match[3]), line, unquote(match[2]))
        return cls("image" if is_image else "url", url.strip(), line)

    def as_url(self) -> str:
        """What stands for it in HTML until it is resolved."""
        if self.kind in ("url", "image"):
            return self.target
        return f"xref:{self.kind}:{quote(self.role, '')}:{quote(self.target, '')}"

    @property
    def is_external(self) -> bool:
        return self.kind in ("url", "image") and bool(_EXTERNAL.match(self.target))


@attrs.frozen
class Label:
    """Something that other documents can refer to by name."""

    name: str
    #: `ref` for a label, `term` for a glossary entry, or else the directive that defines it.
    kind: str
    anchor: str
    title: str


Resolve = Callable[[Link], str | None]


class Document:
    """A text file, and what is known about its structure. This class itself is plain text.

    Each part is worked out on first use, and none raises. Lines are those of `text`, from 1.
    """

    format = "text"

    def __init__(self, name: str, text: str, is_converted: bool = False) -> None:
        self.name = name
        #: With `\n` ending the lines.
        self.text = text
        #: Whether `text` is the text form of a file, and not the file's own text.
        self.is_converted = is_converted
        #: If includes were expanded: for each line, the line of the file that it stands for.
        self.origins: Sequence[int] | None = None

    @cached_property
    def lines(self) -> list[str]:
        return lines_of(self.text)

    @cached_property
    def front_matter(self) -> FrontMatter:
        return FrontMatter.of(self.text)

    @cached_property
    def body_start(self) -> int:
        """How many lines the front matter takes up."""
        return len(lines_of(self.text[: self.front_matter.length]))

    @cached_property
    def title(self) -> str:
        """From the metadata, or else the first heading; empty if there is neither."""
        titles = (section.title for section in self.sections)
        return self.front_matter.get("title") or next(titles, "")

    @cached_property
    def description(self) -> str:
        return self.front_matter.get("description") or self.front_matter.get("summary")

    @cached_property
    def sections(self) -> list[Section]:
        """In the order of the text."""
        return []

    @cached_property
    def anchors(self) -> dict[str, int]:
        """The line of everything that a URL's fragment can name."""
        return {section.anchor: section.start_line for section in self.sections}

    @cached_property
    def names(self) -> dict[str, int]:
        """The line of each setting, function, option or term that the document defines."""
        return {name: s.start_line for s in reversed(self.sections) for name in s.names}

    @cached_property
    def labels(self) -> list[Label]:
        return []

    @cached_property
    def links(self) -> list[Link]:
        return []

    def file_line(self, line: int) -> int:
        """The line of the file that `line` stands for. They differ only after includes."""
        return self.origins[min(line, len(self.origins)) - 1] if self.origins else line

    def find_anchor(self, fragment: str) -> str | None:
        """The anchor that `fragment` names, allowing for how site generators differ in slugs."""
        if fragment in self.anchors:
            return fragment
        return self._loose_anchors.get(_loosely(fragment))

    def section_at(self, line: int) -> Section | None:
        """The innermost section that holds `line`."""
        holding = (s for s in reversed(self.sections) if s.start_line <= line <= s.end_line)
        return next(holding, None)

    def html(self, resolve: Resolve, title_of: Resolve | None = None) -> str:
        """The body as sanitised HTML.

        `resolve` gives the URL of each link and image, or None to drop it. `title_of` gives the
        text of a cross-reference that has none of its own.
        """
        from openlore.documents.safe_html import sanitise

        try:
            markup = self._render(title_of or (lambda link: None))
        except Exception:
            # A parser's failure on odd input must not hide the text.
            markup = Document._render(self, resolve)
        return sanitise(markup, resolve)

    def _render(self, title_of: Resolve) -> str:
        """The body as HTML that is not yet sanitised, with links as `Link.as_url` gives them."""
        return f"<pre>{escape(self.text)}</pre>"

    @cached_property
    def _loose_anchors(self) -> dict[str, str]:
        return {key: anchor for anchor in reversed(self.anchors) if (key := _loosely(anchor))}


class AnchorSet:
    """Hands out anchors that are unique in one document, numbering repeats as GitHub does."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved = set(reserved)
        self._repeats: dict[str, int] = {}

    def take(self, wanted: str, is_explicit: bool = False) -> str:
        """Only an explicit id, which an author wrote, may be one of the reserved."""
        anchor = wanted = wanted.removeprefix("page:") or "section"
        while anchor in self._repeats or (anchor in self._reserved and not is_explicit):
            self._repeats[wanted] = self._repeats.get(wanted, 0) + 1
            anchor = f"{wanted}-{self._repeats[wanted]}"
        self._repeats.setdefault(anchor, 0)
        return anchor


def slug(title: str) -> str:
    """The anchor that GitHub gives a heading."""
    return re.sub(r"[^\w\- ]", _keep_mark, title.lower()).replace(" ", "-")


def with_ends(sections: Sequence[Section], line_count: int) -> list[Section]:
    """Ends each section that has no end yet where the next of its level or above starts."""
    ends = [line_count] * len(sections)
    unfinished: list[int] = []
    for index, section in enumerate(sections):
        while unfinished and sections[unfinished[-1]].level >= section.level:
            ends[unfinished.pop()] = section.start_line - 1
        unfinished.append(index)
    return [
        attrs.evolve(section, end_line=section.end_line or max(end, section.start_line))
        for section, end in zip(sections, ends, strict=True)
    ]


def names_in(signature: str) -> tuple[str, ...]:
    """What a signature defines: `-a, --all` gives both, and `class a.B(c)` gives `a.B` and `B`."""
    signature = signature.strip()[:500]
    if signature.startswith("-"):
        return tuple(re.findall(r"(?:^|[\s,|])(--?\w[\w-]*)", signature))
    head, bracket, _ = signature.partition("(")
    words = re.split(r"\s[=:]|:\s|[=\[]", head)[0].split()
    if not words:
        return ()
    is_declaration = bracket or words[0] in ("class", "exception", "property", "struct", "type")
    name = words[-1].lstrip("*&@") if is_declaration else " ".join(words)
    return tuple(filter(None, dict.fromkeys((name, name.rpartition(".")[2]))))


def _keep_mark(match: re.Match[str]) -> str:
    return match[0] if unicodedata.category(match[0])[0] == "M" else ""


def _loosely(anchor: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", anchor).casefold())
