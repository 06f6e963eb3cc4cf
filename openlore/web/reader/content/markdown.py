"""Markdown as GitHub shows it, made safe: the sanitiser has the last word on all of the HTML."""

import re
from collections.abc import Callable, Sequence
from html import escape

import attrs
import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.gfm import gfm_plugin

from openlore.web.reader.content.highlight import CLASS_NAMES, highlight_lines

Relink = Callable[[str, bool], str | None]
"""Given a URL in a document and whether it is an image's, the URL to use; None drops it."""

MAX_OUTLINE = 300
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_ALERTS = {f"markdown-alert-{kind}" for kind in ("note", "tip", "important", "warning", "caution")}
_TAGS = (nh3.ALLOWED_TAGS | {"input", "section", "tfoot"}) - {"area", "map", "nav"}
_ATTRIBUTES = {
    "*": {"id", "title", "lang", "dir", "align", "data-line"},
    "a": {"href", "name", "aria-label"},
    "img": {"src", "alt", "width", "height"},
    "input": {"checked"},
    "details": {"open"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
# Any other class would let a document dress up as the reader's own controls.
_CLASSES = {
    "a": {"anchor"},
    "span": CLASS_NAMES,
    "div": {"markdown-alert", *_ALERTS},
    "p": {"markdown-alert-title"},
    "li": {"task-list-item"},
    "section": {"footnotes"},
}


@attrs.frozen
class Heading:
    level: int
    text: str
    anchor: str


@attrs.frozen
class Rendered:
    html: str
    headings: list[Heading]

    def outline(self) -> list[dict[str, object]]:
        """Three levels of headings, without a lone title above them."""
        headings = self.headings
        if headings and all(other.level > headings[0].level for other in headings[1:]):
            headings = headings[1:]
        top = min((heading.level for heading in headings), default=0)
        return [
            {"depth": heading.level - top, "text": heading.text, "anchor": heading.anchor}
            for heading in headings
            if heading.level - top < 3
        ][:MAX_OUTLINE]


def _highlight(code: str, language: str, _attributes: str) -> str:
    return "\n".join(highlight_lines(code, language))


_PARSER = MarkdownIt("commonmark", {"html": True, "highlight": _highlight}).use(gfm_plugin)


def render(text: str, relink: Relink, first_line: int = 1) -> Rendered:
    environment: dict[str, object] = {}
    tokens = _PARSER.parse(text, environment)
    for token in tokens:
        if token.level == 0 and token.map and token.nesting >= 0:
            token.attrSet("data-line", token.map[0] + first_line)
        # Style attributes are stripped, and the page's policy would ignore them.
        if token.type in ("th_open", "td_open") and (style := token.attrGet("style")):
            token.attrSet("align", str(style).removeprefix("text-align:"))
    headings = _anchor_headings(tokens)
    html = _PARSER.renderer.render(tokens, _PARSER.options, environment)
    return Rendered(_sanitise(html, relink), headings)


def _anchor_headings(tokens: Sequence[Token]) -> list[Heading]:
    """Give each heading the id that GitHub would, so that existing links keep working."""
    headings = []
    repeats: dict[str, int] = {}
    for index, opening in enumerate(tokens):
        if opening.type != "heading_open":
            continue
        children = tokens[index + 1].children or []
        text = "".join(c.content for c in children if c.type in ("text", "code_inline")).strip()
        anchor = slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") or "section"
        while anchor in repeats:
            repeats[slug] += 1
            anchor = f"{slug}-{repeats[slug]}"
        repeats[anchor] = 0
        opening.attrSet("id", anchor)
        link = f'<a class="anchor" href="#{escape(anchor)}" aria-label="Link to this section"></a>'
        children.append(Token("html_inline", "", 0, content=link))
        headings.append(Heading(_HEADINGS.index(opening.tag) + 1, text, anchor))
    return headings


def _sanitise(html: str, relink: Relink) -> str:
    def adjust(tag: str, attribute: str, value: str) -> str | None:
        if attribute in ("href", "src"):
            return relink(value, tag == "img")
        # The page's own ids hold a colon.
        return None if attribute in ("id", "name") and value.startswith("page:") else value

    return nh3.clean(
        html,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        allowed_classes=_CLASSES,
        attribute_filter=adjust,
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        url_schemes={"http", "https", "mailto", "tel", "data"},
    )
