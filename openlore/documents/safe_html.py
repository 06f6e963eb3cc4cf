"""The HTML that all formats share (code, maths, admonitions), and the sanitiser that ends each."""

import re
from collections.abc import Iterable
from html import escape

import nh3

from openlore.documents.highlight import CLASS_NAMES, highlight_lines
from openlore.documents.model import Link, Resolve
from openlore.documents.text import word_set

_MAX_FORMULA = 10_000
_MATHML = word_set(
    """math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot
    mrow ms mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
)
_MATHML_ATTRIBUTES = word_set(
    """accent accentunder columnalign display displaystyle fence form linethickness lspace
    mathvariant maxsize minsize movablelimits notation rspace scriptlevel separator stretchy
    width"""
)
_TAGS = (nh3.ALLOWED_TAGS | {"input", "section", "tfoot", *_MATHML}) - {"area", "map", "nav"}
_ATTRIBUTES = {
    "*": {"id", "title", "lang", "dir", "align", "data-line"},
    "a": {"href", "name", "aria-label"},
    "img": {"src", "alt", "width", "height"},
    "input": {"checked"},
    "details": {"open"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
    **{tag: set(_MATHML_ATTRIBUTES) for tag in _MATHML},
}
_KINDS = ("note", "tip", "important", "warning", "caution")
_ALERTS = {"markdown-alert", *(f"markdown-alert-{kind}" for kind in _KINDS)}
# Any other class would let a document dress up as the reader's own controls.
_CLASSES = {
    "a": {"anchor"},
    "span": CLASS_NAMES,
    "div": {"tabs", "tab", *_ALERTS},
    "details": _ALERTS,
    "summary": {"markdown-alert-title"},
    "p": {"markdown-alert-title", "tab-title", "code-title"},
    "pre": {"mermaid"},
    "dl": {"definition"},
    "li": {"task-list-item"},
    "section": {"footnotes"},
}


def sanitise(markup: str, resolve: Resolve) -> str:
    """`markup` with only harmless tags, attributes and classes, and with its links resolved."""

    errors: list[BaseException] = []

    def adjust(tag: str, attribute: str, value: str) -> str | None:
        if attribute not in ("href", "src"):
            # The reader's own ids start so.
            return None if attribute in ("id", "name") and value.startswith("page:") else value
        try:
            url = None if errors else resolve(Link.from_url(value, tag == "img"))
        except BaseException as error:
            # nh3 would ignore it, even a deadline, and keep the URL as it was written.
            errors.append(error)
            return None
        return None if url is None or url.startswith("xref:") else url

    html = nh3.clean(
        markup,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        allowed_classes=_CLASSES,
        attribute_filter=adjust,
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        url_schemes={"http", "https", "mailto", "tel", "data", "xref"},
    )
    if errors:
        raise errors[0]
    return html


def code_block(code: str, language: str, line: int, title: str = "") -> str:
    """Highlighted code. `math` gives a formula, and `mermaid` a diagram's source."""
    if language == "math":
        return f'<div data-line="{line}">{formula(code, is_block=True)}</div>'
    if language == "mermaid":
        return f'<pre class="mermaid" data-line="{line}">{escape(code)}</pre>'
    caption = f'<p class="code-title">{escape(title)}</p>' if title else ""
    body = "\n".join(highlight_lines(code, language))
    return f'{caption}<pre data-line="{line}"><code>{body}</code></pre>'


def formula(latex: str, is_block: bool) -> str:
    """MathML, or the source as code if it does not convert."""
    from latex2mathml.converter import convert

    try:
        if len(latex) <= _MAX_FORMULA:
            # The converter knows `align` but not its inner forms.
            known = re.sub(r"(\\(?:begin|end))\{aligned\}", r"\1{align*}", latex.strip())
            return convert(known, display="block" if is_block else "inline")
    except Exception:
        # Its errors share no base class.
        pass
    return f"<code>{escape(latex)}</code>"


def anchor_link(anchor: str) -> str:
    """The link that a heading has to itself."""
    return f'<a class="anchor" href="#{escape(anchor)}" aria-label="Link to this section"></a>'


def anchor_marks(anchors: Iterable[str]) -> str:
    """Empty elements for a URL's fragment to land on."""
    return "".join(f'<span id="{escape(anchor)}"></span>' for anchor in anchors)
