"""Renders reStructuredText with docutils, standing in for Sphinx and a project's own extensions."""

import re
from collections.abc import Callable
from html import escape
from textwrap import dedent
from typing import Any

from docutils import nodes, utils
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives, roles
from docutils.statemachine import StringList
from docutils.transforms import Transform
from docutils.writers import html5_polyglot

from openlore.documents.admonitions import ADMONITIONS, admonition_tags, tab_tags
from openlore.documents.formats import rst
from openlore.documents.model import Link, Resolve, Section
from openlore.documents.safe_html import anchor_link, anchor_marks, code_block, formula
from openlore.documents.text import word_set

_SETTINGS = {
    # No host file is read: not a configuration, an include, a style sheet or an image.
    "_disable_config": True,
    "file_insertion_enabled": False,
    "embed_stylesheet": False,
    "stylesheet_path": None,
    "warning_stream": False,
    "report_level": 5,
    "halt_level": 5,
    "traceback": True,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "footnote_backlinks": False,
    "line_length_limit": 1_000_000,
}
_STANDARD_DIRECTIVES = word_set(
    """compound container csv-table date epigraph figure highlights image line-block list-table
    parsed-literal pull-quote raw replace rubric table unicode"""
)
_STANDARD_ROLES = word_set(
    """code emphasis literal math pep pep-reference rfc rfc-reference strong sub subscript sup
    superscript t title title-reference"""
)
_HIDDEN = word_set(
    """contents cssclass currentmodule default-domain default-role index meta module namespace
    program role rst-class sectnum tabularcolumns target-notes testcleanup testsetup title"""
)
_VERSIONS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
}
_TITLED = ("admonition", "topic", "sidebar", "dropdown")
_PROSE_ROLES = ("ref", "doc", "term", "abbr", "dfn", "guilabel", "menuselection", "index")
_BLOCKS = (nodes.paragraph, nodes.literal_block, nodes.term, nodes.table, nodes.doctest_block)


def render(document: rst.RstDocument, title_of: Resolve) -> str:
    """The document's HTML, not yet sanitised, with the anchors of its model."""
    lines = [""] * document.body_start + document.lines[document.body_start :]
    # docutils also ends lines at these characters, which would shift its line numbers.
    text = re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", "\n".join(lines))
    for name in set(re.findall(r"\.\. +(?:\|[^|\n]+\| +)?([\w.:+-]+?) ?::", text)):
        if name.lower() not in _STANDARD_DIRECTIVES:
            directives.register_directive(name.lower(), _AnyDirective)
    for name in set(re.findall(rst.ROLE, text)):
        if name.lower() not in _STANDARD_ROLES:
            roles.register_local_role(name, _any_role)
    writer = _Writer()
    writer.translator_class = _Translator
    settings = {**_SETTINGS, "page": _Page(document, title_of)}
    return str(publish_parts(text, writer=writer, settings_overrides=settings)["body"])


class _KeepRejectedText(Transform):
    """docutils puts what it cannot parse, such as a crooked table, in a hidden error."""

    default_priority = 100

    def apply(self) -> None:
        for message in list(self.document.findall(nodes.system_message)):
            # A warning's text, such as a title with a short underline, is shown in its place too.
            if message["level"] >= utils.Reporter.ERROR_LEVEL:
                message.parent.replace(message, list(message.findall(nodes.literal_block)))


class _Writer(html5_polyglot.Writer):
    """docutils' HTML5 writer, which also keeps rejected text."""

    def get_transforms(self) -> list[type[Transform]]:
        return [*super().get_transforms(), _KeepRejectedText]


class _Page:
    """What the directives, the roles and the translator share while one document is rendered."""

    def __init__(self, document: rst.RstDocument, title_of: Resolve) -> None:
        self.document = document
        self.title_of = title_of
        self.language = "python"
        self.sections: dict[int, Section] = {
            line: section
            for section in document.sections
            for line in range(section.start_line, section.body_line)
        }

    def link(self, title: str, link: Link, is_code: bool = False) -> str:
        text = escape(title or self.title_of(link) or link.target)
        return (
            f'<a href="{escape(link.as_url())}">{f"<code>{text}</code>" if is_code else text}</a>'
        )


def _html(markup: str, line: int | None = None) -> nodes.raw:
    node = nodes.raw("", markup, format="html", generated=True)
    node.line = line
    return node


def _any_role(
    name: str, source: str, text: str, line: int, inliner: Any, *_: Any, **__: Any
) -> tuple[list[Any], list[Any]]:
    title, link = rst.reference(name, utils.unescape(text))
    is_code = name.rpartition(":")[2] not in _PROSE_ROLES
    if link:
        return [_html(inliner.document.settings.page.link(title, link, is_code))], []
    return [nodes.literal(source, title) if is_code else nodes.emphasis(source, title)], []


class _AnyDirective(Directive):
    """Every directive that docutils lacks, or is stricter about than Sphinx. Content is kept."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        self._page: _Page = self.state.document.settings.page
        name = self.name.lower().rpartition(":")[2]
        first = rst.DIRECTIVE.search(self.block_text.partition("\n")[0].rstrip())
        argument = (first and first[2]) or ""
        section = self._page.sections.get(self.lineno)
        if section and section.is_definition:
            return self._definition(name, section)
        if self.lineno in self._page.document.title_definitions and name != "module":
            # The title shows the name already, but not what follows it.
            term = f"<dt><code>{escape(argument)}</code></dt>"
            signature = f'<dl class="definition">{term}<dd></dd></dl>'
            return [_html(signature, self.lineno)] if re.search(r"[( ]", argument) else []
        options, body = self._split(bool(argument))
        if name == "highlight":
            self._page.language = argument
        if name in (*_HIDDEN, "highlight") or "hidden" in options:
            return self._parsed(body) if name == "module" else []
        if name in rst.VERBATIM and body:
            language = (
                name if name in ("math", "mermaid", "console") else argument.partition(" ")[0]
            )
            code = "\n".join([argument, *body] if name == "math" else body)
            return [self._code(code, language or self._page.language, options.get("caption", ""))]
        if name == "math":
            return [self._code(argument, "math")]
        if name == "toctree":
            return [_html(self._toctree(options.get("caption", ""), body), self.lineno)]
        if tags := self._tags(name, argument):
            # In a note, the text may start on the directive's own line.
            is_prose = name in ADMONITIONS and name not in (*_TITLED, *_VERSIONS) and argument
            content = self._parsed(self.content if is_prose else body)
            return [_html(tags[0], self.lineno), *content, _html(tags[1])]
        if not argument or name in ("only", "ifconfig", "grid", "hlist"):
            return self._parsed(body)
        caption = f"<p><em>{escape(self.name)}:</em> {escape(rst.plain_text(argument))}</p>"
        return [_html(caption, self.lineno), *self._parsed(body)]

    def _split(self, has_argument: bool) -> tuple[dict[str, str], StringList]:
        """The options, and the content without them and the argument."""
        head = self.block_text.partition("\n\n")[0].count("\n") + has_argument
        options, index = {}, int(has_argument)
        while index < min(head, len(self.content)):
            line = self.content[index]
            if option := rst.OPTION.match(line.strip()):
                options[option[1]] = option[2] or ""
            elif not options:
                break
            index += 1
        while index < len(self.content) and not self.content[index].strip():
            index += 1
        return options, self.content[index:]

    def _parsed(self, body: StringList) -> list[nodes.Node]:
        if not body:
            return []
        margin = min(len(line) - len(line.lstrip()) for line in body if line.strip())
        body = StringList([line[margin:] for line in body], items=body.items)
        holder = nodes.Element()
        self.state.nested_parse(body, self.content_offset + len(self.content) - len(body), holder)
        return list(holder.children)

    def _code(self, code: str, language: str, caption: str = "") -> nodes.raw:
        line = self._page.document.file_line(self.lineno)
        return _html(code_block(dedent(code), language, line, rst.plain_text(caption)), self.lineno)

    def _tags(self, name: str, argument: str) -> tuple[str, str] | None:
        title = escape(rst.plain_text(argument))
        if name in _VERSIONS:
            return admonition_tags(name, f"{_VERSIONS[name]} {title}")
        if name in _TITLED:
            return admonition_tags(name, title, False if name == "dropdown" else None)
        if name in ADMONITIONS:
            return admonition_tags(name, "See also" if name == "seealso" else name.capitalize())
        if name in ("tabs", "tab-set"):
            return '<div class="tabs">', "</div>"
        return tab_tags(title) if name in ("tab", "tab-item", "group-tab") else None

    def _definition(self, name: str, section: Section) -> list[nodes.Node]:
        head = section.body_line - section.start_line
        signatures = re.split(r"\n\s*:", "\n".join(self.content[:head]))[0]
        lines = re.sub(r"\\\n\s*", "", signatures).split("\n")
        prefix = f"<em>{name}</em> " if name in ("class", "exception", "classmethod") else ""
        terms = "<br>".join(f"{prefix}<code>{escape(line.strip())}</code>" for line in lines)
        line = self._page.document.file_line(self.lineno)
        opening = (
            f'<dl class="definition" data-line="{line}"><dt id="{escape(section.anchor)}">'
            f"{terms}{anchor_link(section.anchor)}</dt><dd>"
        )
        body = self.content[head:]
        content = self._parsed(body) if any(line.strip() for line in body) else []
        return [_html(opening, self.lineno), *content, _html("</dd></dl>")]

    def _toctree(self, caption: str, body: StringList) -> str:
        entries = [rst.toctree_entry(line.strip()) for line in body if line.strip()]
        items = [self._page.link(title, link) if link else escape(title) for title, link in entries]
        heading = f"<p><strong>{escape(caption)}</strong></p>" if caption else ""
        return f"{heading}<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


class _Translator(html5_polyglot.HTMLTranslator):
    """Writes the classes and anchors that all formats share, in place of docutils' own."""

    def __init__(self, document: nodes.document) -> None:
        super().__init__(document)
        self._page: _Page = document.settings.page
        model = self._page.document
        own = {section.anchor for section in model.sections}
        #: The anchors of labels that are not written yet, with their lines, the last first.
        self._pending = sorted(
            ((line, anchor) for anchor, line in model.anchors.items() if anchor not in own),
            reverse=True,
        )
        self._names = {id_: name for name, id_ in document.nameids.items()}

    def dispatch_visit(self, node: nodes.Node) -> Any:
        if node.line and (isinstance(node, (*_BLOCKS, nodes.title)) or _is_generated(node)):
            due = []
            while self._pending and self._pending[-1][0] <= node.line:
                due.append(self._pending.pop()[1])
            self.body.append(anchor_marks(due))
        return super().dispatch_visit(node)

    def starttag(self, node: Any, tagname: str, *arguments: Any, **attributes: Any) -> str:
        if isinstance(node, nodes.Element):
            node["ids"] = []
            if node.line and isinstance(node, _BLOCKS):
                attributes["data-line"] = self._page.document.file_line(node.line)
        if str(attributes.get("href", "")).startswith("#"):
            attributes["href"] = "#" + self._anchor(attributes["href"][1:])
        return str(super().starttag(node, tagname, *arguments, **attributes))

    def _anchor(self, id_: str) -> str:
        """The model's anchor for one of docutils' ids."""
        return id_ if id_.startswith("footnote-") else rst.rst_slug(self._names.get(id_) or id_)

    def visit_title(self, node: nodes.title) -> None:
        section = self._page.sections.get(node.line or 0)
        if not section or not isinstance(node.parent, nodes.section):
            super().visit_title(node)
            return
        level, line = min(section.level, 6), self._page.document.file_line(section.start_line)
        self.body.append(f'<h{level} id="{escape(section.anchor)}" data-line="{line}">')
        self.context.append(f"{anchor_link(section.anchor)}</h{level}>\n")

    def visit_literal(self, node: nodes.literal) -> None:
        self._replace(f"<code>{escape(node.astext())}</code>")

    def visit_literal_block(self, node: nodes.Element) -> None:
        code = node.astext()
        language = "pycon" if code.startswith(">>>") else self._page.language
        self._replace(code_block(code, language, self._page.document.file_line(node.line or 1)))

    visit_doctest_block: Callable[..., None] = visit_literal_block

    def visit_math(self, node: nodes.math) -> None:
        self._replace(formula(node.astext(), is_block=False))

    def visit_raw(self, node: nodes.raw) -> None:
        self._replace(node.astext() if "html" in node.get("format", "") else "")

    def visit_field_list(self, node: nodes.field_list) -> None:
        # Fields that open the file are metadata.
        if node.parent is self.document and self.document.index(node) == 0:
            raise nodes.SkipNode
        super().visit_field_list(node)

    def _replace(self, markup: str) -> None:
        self.body.append(markup)
        raise nodes.SkipNode


def _is_generated(node: nodes.Node) -> bool:
    return isinstance(node, nodes.raw) and "generated" in node
