"""Markdown and MDX. Sections, links and HTML all come from one rendering, so they agree."""

import re
from collections.abc import Iterator
from functools import cached_property
from html import escape, unescape
from urllib.parse import unquote

import attrs

from openlore.documents.formats import commonmark, format_of
from openlore.documents.formats.markdown_dialects import CommonMark, to_commonmark
from openlore.documents.formats.writing import ELEMENTS
from openlore.documents.model import (
    AnchorSet,
    Document,
    Label,
    Link,
    Resolve,
    Section,
    names_in,
    slug,
    with_ends,
)

_AT = r'data-sourcepos="(\d{1,9}):\d+-(\d{1,9}):\d+"'
_HEADING = re.compile(rf"<h([1-6]) {_AT}([^<>]*)>((?:[^<]++|<(?!/?[hH][1-6]))*+)</[hH]\1>")
_CELL = re.compile(r'\n<td data-sourcepos="[^"]*"')
_TERM = re.compile(rf"<dt {_AT}>((?:[^<]++|<(?!/?d[tdl]))*+)</dt>")
_LINK = re.compile(rf'<(a|img) {_AT} (?:href|src)="([^"]*)"( data-wikilink)?')
_FOOTNOTE = re.compile(rf'<(?:li|sup) {_AT}(?: class="footnote-ref"><a href="[^"]*")? id="([^"]*)"')
_RAW_ID = re.compile(r"""<(?:\w[^<>]*?\sid|a\s(?:[^<>]*?\s)?name)=["']([^"'<>]+)["']""", re.I)
_RAW_LINK = re.compile(r"""<(?:a|(img))\s(?:[^<>]*?\s)?(?:href|src)=["']([^"'<>]+)["']""", re.I)
_ONLY_ANCHORS = re.compile(r"\s*(?:(?:</?(?:a|span|div)\b[^<>]*>|\([\w.:/-]+\)=|\[[\[#].*\])\s*)*")
_CODE_SPAN = re.compile(r"(`+).*?\1|<!--.*?-->")
_ONLY_CODE = re.compile(r"<code [^>]*>[^<]*</code>")
_TAG = re.compile(r"<(/?)([A-Za-z][\w.:-]*+)([^<>]*)>|<!--.*?-->")
_ICON = r":(?:material|octicons|fontawesome|simple)-[\w-]+:(?:\{[^{}<]*\})? ?"
_CODE_TITLE = re.compile(r"""(?:title|filename)=["']([^"']*)["']|\[([^\]]*)\]""")
# The parts of comrak's HTML that are rewritten for display. Code comes first, so that it is kept.
_REWRITTEN = re.compile(
    r"(?=[<:{])(?:"
    r'(?P<block><pre data-sourcepos="(?P<line>\d{1,9})[^"]*">'
    r"<code(?P<info>[^<>]*)>(?P<code>[^<]*)</code></pre>)"
    r'|(?P<math><(?:span|code) [^<>]*?data-math-style="(?P<style>\w+)"[^<>]*>'
    r"(?P<latex>[^<]*)</\w+>)"
    r"|(?P<kept><code[^<>]*>[^<]*</code>)"
    r'|(?P<wiki><a [^<>]*?href="(?P<page>[^"]*)" data-wikilink="true">)'
    rf"|(?P<dropped>{_ICON}|(?:(?<=</a>)|(?<=/>))\{{:? ?[.#\w][^{{}}<]*\}})"
    r"|(?P<tag></?(?!(?:t[dhr]|p|li|a|em|strong)[ >])[A-Za-z][^<>]*>))"
)
_BLOCK_POSITION = re.compile(
    r'(<(?:p|ul|ol|li|dl|table|tr|blockquote|div|hr)\b[^<>]*?) data-sourcepos="(\d{1,9})[^"]*"'
)
_POSITION = re.compile(r' data-sourcepos="[^"]*"')


@attrs.frozen
class _Heading:
    """A section, and where its heading is in the rendered HTML."""

    section: Section
    #: Further ids that the author gave it.
    aliases: list[str]
    match: re.Match[str]


class MarkdownDocument(Document):
    """A Markdown or MDX file, or a text form."""

    format = "markdown"

    @cached_property
    def sections(self) -> list[Section]:
        found = sorted((each.section for each in self._headings), key=lambda s: s.start_line)
        return with_ends(found, len(self.lines))

    @cached_property
    def anchors(self) -> dict[str, int]:
        found = {match[3]: self._line(match[1]) for match in _FOOTNOTE.finditer(self._html)}
        starts = {section.start_line for section in self.sections}
        for anchor, line in self._raw_ids.items():
            # An anchor just above a heading stands for that heading.
            after = line
            while after < min(line + 20, len(self.lines)) and self._is_only_anchors(after):
                after += 1
            found[anchor] = after if after in starts else line
        for heading in self._headings:
            section = heading.section
            found |= dict.fromkeys((section.anchor, *heading.aliases), section.start_line)
        return found

    @cached_property
    def names(self) -> dict[str, int]:
        found = {
            name: self._line(term[1])
            for term in _TERM.finditer(self._html)
            for name in names_in(self._plain(term[3]))
        }
        return found | {name: s.start_line for s in reversed(self.sections) for name in s.names}

    @cached_property
    def labels(self) -> list[Label]:
        titles = {section.start_line: section.title for section in self.sections}
        return [
            Label(anchor.lower(), "ref", anchor, titles.get(self.anchors[anchor], ""))
            for anchor in self._raw_ids
        ]

    @cached_property
    def links(self) -> list[Link]:
        found = [
            Link("wiki", unquote(unescape(url)), self._line(line))
            if is_wiki
            else Link.from_url(unescape(url), tag == "img", self._line(line))
            for tag, line, _, url, is_wiki in _LINK.findall(self._html)
        ]
        found += [
            Link.from_url(unescape(match[2]), bool(match[1]), line)
            for line, match in self._in_raw_html(_RAW_LINK)
        ]
        return sorted(found, key=lambda link: link.line)

    @cached_property
    def _source(self) -> CommonMark:
        return to_commonmark(self.lines, self.body_start, self.name.lower().endswith(".mdx"))

    @cached_property
    def _html(self) -> str:
        original = self.name.lower().removesuffix(".md")
        is_written = format_of(original) in ("text", "markdown", "notebook")
        html = commonmark.render("\n".join(self._source.lines) + "\n", is_written)
        # In a large table, the cells' positions and line breaks would be most of the memory.
        return _CELL.sub("<td", html) if "<table" in html else html

    @cached_property
    def _raw_ids(self) -> dict[str, int]:
        return {unescape(match[1]): line for line, match in self._in_raw_html(_RAW_ID)}

    @cached_property
    def _closed_tags(self) -> set[str]:
        return set(re.findall(r"(?<!\\)</([\w.:-]+)", self.text))

    @cached_property
    def _headings(self) -> list[_Heading]:
        attributes = self._source.attributes
        explicit = [word[1:] for words in attributes.values() for word in words if word[0] == "#"]
        anchors = AnchorSet([*explicit, *self._raw_ids])
        found = []
        for match in _HEADING.finditer(self._html):
            level, first, last, raw_attributes, content = match.groups()
            start, end = self._line(first), self._line(last)
            words = attributes.get(start) or attributes.get(max(end - 1, start), [])
            ids = [word[1:] for word in words if word.startswith("#")]
            ids += _RAW_ID.findall(f"<h{raw_attributes}>") if raw_attributes else []
            title = self._plain(content)
            own = [unescape(each) for each in _RAW_ID.findall(content)] if "<" in content else []
            anchor = anchors.take(ids[0] if ids else slug(title), bool(ids) or slug(title) in own)
            is_definition = ".definition" in words
            names = names_in(title) if is_definition or _ONLY_CODE.fullmatch(content) else ()
            section = Section(int(level), title, anchor, start, end + 1, 0, is_definition, names)
            found.append(_Heading(section, ids[1:], match))
        return found

    def _line(self, position: str) -> int:
        """The source line for a line of the CommonMark. Raw HTML can claim any position."""
        origins = self._source.origins
        return origins[min(max(int(position), 1), len(origins)) - 1]

    def _is_only_anchors(self, line: int) -> bool:
        text = self.lines[line - 1]
        return len(text) < 500 and bool(_ONLY_ANCHORS.fullmatch(text))

    def _in_raw_html(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        for line, text in self._source.markup:
            if "=" in text:
                yield from ((line, each) for each in pattern.finditer(_CODE_SPAN.sub("", text)))

    def _is_placeholder(self, tag: re.Match[str]) -> bool:
        """Whether what looks like a tag is text, as in `<branch>` or `List<String>`."""
        name = tag[2]
        is_element = not name or name.lower() in ELEMENTS or name in self._closed_tags
        return not is_element and not tag[3].endswith("/")

    def _plain(self, html: str) -> str:
        if "<" in html:
            html = _TAG.sub(lambda tag: escape(tag[0]) if self._is_placeholder(tag) else "", html)
        return " ".join(unescape(re.sub(_ICON, "", html) if ":" in html else html).split())

    def _render(self, title_of: Resolve) -> str:
        from openlore.documents.safe_html import anchor_link, anchor_marks

        pieces, position = [], 0
        for heading in self._headings:
            section, match = heading.section, heading.match
            line = self.file_line(section.start_line)
            align = re.search(r' align="\w+"', match[4])
            pieces += [
                self._html[position : match.start()],
                f'<h{section.level} id="{escape(section.anchor)}" data-line="{line}"',
                f"{align[0] if align else ''}>{anchor_marks(heading.aliases)}{match[5]}",
                f"{anchor_link(section.anchor)}</h{section.level}>",
            ]
            position = match.end()
        html = _REWRITTEN.sub(self._rewrite, "".join([*pieces, self._html[position:]]))
        html = _BLOCK_POSITION.sub(
            lambda match: f'{match[1]} data-line="{self.file_line(self._line(match[2]))}"', html
        )
        return _POSITION.sub("", html)

    def _rewrite(self, match: re.Match[str]) -> str:
        from openlore.documents.safe_html import code_block, formula

        if match["block"]:
            # comrak writes the two attributes in either order.
            given = dict(re.findall(r'(class|data-meta)="(?:language-)?([^"]*)', match["info"]))
            info = unescape(f"{given.get('class', '')} {given.get('data-meta', '')}")
            language = re.match(r"[{\s.]*([\w+#-]*)", info)
            title = _CODE_TITLE.search(info)
            return code_block(
                unescape(match["code"]),
                language[1] if language else "",
                self.file_line(self._line(match["line"])),
                title[1] or title[2] or "" if title else "",
            )
        if match["math"]:
            return formula(unescape(match["latex"]), match["style"] == "display")
        if match["wiki"]:
            return f'<a href="{Link("wiki", unquote(unescape(match["page"]))).as_url()}">'
        if match["tag"] and (tag := _TAG.fullmatch(match[0])):
            return self._rewrite_tag(tag)
        return "" if match["dropped"] else match[0]

    def _rewrite_tag(self, tag: re.Match[str]) -> str:
        closes, name, attributes = tag.groups()
        if name == "Link":
            return f"<{closes}a{attributes.replace(' to=', ' href=')}>"
        if self._is_placeholder(tag):
            return escape(tag[0])
        if name[0].isupper() and not name.isupper() and name.lower() not in ("script", "style"):
            # A component. Its name may be that of an element which would hide its content.
            label = re.search(r'\s(?:text|label)="([^"]*)"', attributes)
            return f"<small>{label[1]}</small>" if label else ""
        return tag[0]
