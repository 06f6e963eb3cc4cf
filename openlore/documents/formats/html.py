"""HTML as Markdown: the main content, with its ids, and without navigation."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from openlore.base.text import encoding_of
from openlore.documents.errors import NotText
from openlore.documents.formats import writing
from openlore.documents.model import slug
from openlore.documents.text import text_of, word_set

DESCRIPTION = "HTML"

# The first that matches one element with text is the main content.
_MAIN = ("main article", "[role=main] article", "[role=main]", "main", "article", "#main-content")
_NEVER_SHOWN = "script,style,template,svg,iframe,object,select,textarea,dialog,noscript"
_NAVIGATION = (
    "nav,[role=navigation],[role=search],[role=banner],[role=contentinfo],.navheader,.navfooter,"
    ".navbar,.breadcrumb,.breadcrumbs,.sphinxsidebar,.headerlink,.hash-link,.header-anchor,"
    ".skip-link,.sr-only,.visually-hidden,.linenos,.lineno,.viewcode-link,.md-source-file,"
    ".md-content__button,.theme-edit-this-page,.prev-next-area,.mw-editsection"
)
# Where no element is marked as the main content, these are around it.
_SURROUNDINGS = (
    "body>header,body>footer,body>aside,body>div>footer,body>div>aside,#footer,.footer,#sidebar,"
    "body>.sidebar,body>div>.sidebar,#nav,#navigation,#menu,body>.nav,body>.menu"
)
_CONTENTS = "div.toc,#toc,.table-of-contents"
_CONTAINERS = word_set(
    """address article aside body center dd details div fieldset figcaption figure footer form
    header hgroup legend li main p section summary caption tbody td tfoot th thead tr"""
)
_ADMONITIONS = word_set(
    "admonition admonitionblock theme-admonition markdown-alert note tip important warning caution"
)
_CODE = frozenset(("code", "kbd", "samp", "tt"))
_EMPHASIS = {"b": "**", "strong": "**", "em": "*", "i": "*", "del": "~~", "s": "~~"}
_GENERATED_ID = re.compile(r"(?:id[mp]?-?|index-|ftn\.id-|cb|__\w+|_Toc|_Hlk)[\d.-]*")
_UNUSABLE_ID = re.compile(r"^:|[\s{}\"'<>]")
_CHARSET = re.compile(rb"""<meta[^<>]+charset=["']?([\w-]+)""", re.I)
_NOT_TRUSTED = ("iso8859-1", "utf-16", "utf-7")
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight-source|highlight|sourceCode)[- ]([\w+#]+)")
_SPACE = re.compile(r"[ \t\n\r\f\xa0]+")
_BREAK = "\x00"
_MAX_SPAN = 100
_MAX_DEPTH = 150


def convert(data: bytes) -> str:
    """The text form of the file whose bytes are `data`."""
    declared = _CHARSET.search(data, 0, 2048)
    if declared and not (encoding_of(data) or "utf").startswith("utf"):
        # As in browsers, Latin-1 stands for Windows-1252, which detection gives.
        with suppress(LookupError, UnicodeError):
            if (name := codecs.lookup(declared[1].decode()).name) not in _NOT_TRUSTED:
                return to_markdown(data.decode(name))
    if (text := text_of(data)) is None:
        raise NotText
    return to_markdown(text)


def to_markdown(html: str, base_url: str = "") -> str:
    """The page's main content, after front matter with its title and description.

    With `base_url`, links are made absolute.
    """
    page = LexborHTMLParser(html)
    title = page.css_first("head>title")
    description = page.css_first("meta[name=description]")
    metadata = {
        "title": title.text() if title else None,
        "description": description.attributes.get("content") if description else None,
    }
    main = _main_content(page)
    return writing.document(_Writer(base_url).blocks(main) if main else [], **metadata)


def fragment_blocks(html: str) -> list[str]:
    """All of a piece of HTML, as blocks of Markdown."""
    body = LexborHTMLParser(html).body
    if body is None:
        return []
    _remove(body, _NEVER_SHOWN)
    return _Writer("").blocks(body)


def _main_content(page: LexborHTMLParser) -> LexborNode | None:
    if (main := page.body) is None:
        return None
    _remove(main, _NEVER_SHOWN)
    for selector in _MAIN if main.css_first(",".join(_MAIN)) else ():
        found = main.css(selector)
        # A lone article that is a small part of its page is a teaser.
        share = 0.5 if selector.endswith("article") else 0.0
        around = main.css_first("main,[role=main]") or main if found else main
        if len(found) == 1 and len(found[0].text(strip=True)) > share * len(
            around.text(strip=True)
        ):
            main = found[0]
            break
    else:
        _remove(main, _SURROUNDINGS, spares_content=True)
    _remove(main, _NAVIGATION, spares_content=True)
    # A table of contents is the content of a page that has little else.
    contents = main.css(_CONTENTS)
    if contents and all(
        "#" in (link.attributes.get("href") or "") for link in contents[0].css("a")
    ):
        _remove(main, _CONTENTS)
    return main


def _remove(root: LexborNode, selector: str, spares_content: bool = False) -> None:
    """With `spares_content`, an element with most of the paragraphs stays, despite its name."""
    for node in reversed(root.css(selector)):
        paragraphs = len(node.css("p")) if spares_content else 0
        if paragraphs > 2 and paragraphs > 0.8 * len(root.css("p")) and not node.css_first("li>a"):
            continue
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)


def _indented(blocks: list[str], marker: str) -> str:
    """Blocks as the content of a list item or a description."""
    text = blocks[0] if blocks else ""
    for block in blocks[1:]:
        text += ("\n" if block.startswith(("- ", "1. ")) else "\n\n") + block
    return marker + re.sub(r"\n(?=.)", "\n" + " " * len(marker), text)


class _Writer:
    """Turns elements into blocks of Markdown."""

    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        self._blocks: list[str] = []
        #: The pieces of the paragraph that is being written.
        self._inline: list[str] = []
        #: Ids that wait for the next block.
        self._ids: list[str] = []
        #: An id that a generator made up. It is kept only for a heading that has no other.
        self._generated_id = ""
        self._level = 0
        self._depth = 0
        self._in_cell = False
        self._in_admonition = False
        self._handlers: dict[str, Callable[[LexborNode], None]] = {
            **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), self._heading),
            **dict.fromkeys(("ul", "ol", "menu"), self._list),
            "pre": self._preformatted,
            "dl": self._descriptions,
            "table": self._table,
            "blockquote": self._quotation,
            "div": self._division,
            "hr": lambda node: None,
        }

    def blocks(self, node: LexborNode) -> list[str]:
        """The content of `node`, apart from what is being written."""
        saved = self._blocks, self._inline
        self._blocks, self._inline = [], []
        self._children(node)
        self._end_paragraph()
        found = self._blocks
        self._blocks, self._inline = saved
        return found

    def _line(self, node: LexborNode) -> str:
        """The content of `node` on one line. Its ids are left waiting."""
        saved, self._in_cell = self._in_cell, True
        text = " ".join(" ".join(self.blocks(node)).split())
        self._in_cell = saved
        return text

    def _add(self, block: str) -> None:
        if self._ids and not self._in_cell:
            self._blocks.append(self._take_ids())
        self._blocks.append(block)
        self._generated_id = self._generated_id if self._in_cell else ""

    def _take_ids(self) -> str:
        marks = "".join(f'<a id="{id_}"></a>' for id_ in dict.fromkeys(self._ids))
        self._ids = []
        return marks

    def _end_paragraph(self) -> None:
        if not self._inline:
            return
        text = " ".join("".join(self._inline).split()).strip(" " + _BREAK)
        self._inline = []
        if _BREAK in text:
            lines = filter(None, (line.strip() for line in text.split(_BREAK)))
            text = ("\n" if self._in_cell else "  \n").join(lines)
        if text:
            self._add(text if self._in_cell else writing.escape_blocks(text))

    def _note_id(self, id_: str | None) -> None:
        if id_ and not (_GENERATED_ID.fullmatch(id_) or _UNUSABLE_ID.search(id_)):
            self._ids.append(id_)
        elif id_ and not self._in_cell and not _UNUSABLE_ID.search(id_):
            self._generated_id = id_

    def _children(self, parent: LexborNode) -> None:
        if self._depth > _MAX_DEPTH:
            self._inline.append(writing.escape_tags(parent.text(separator=" ")))
            return
        self._depth += 1
        node = parent.first_child
        while node is not None:
            tag = node.tag or ""
            if tag == "-text":
                text = node.text_content or ""
                if self._inline or not text.isspace():
                    self._inline.append(writing.escape_tags(text) if "<" in text else text)
            elif tag in _CONTAINERS or tag in self._handlers:
                self._end_paragraph()
                self._note_id(node.id)
                self._handlers.get(tag, self._children)(node)
                self._end_paragraph()
            else:
                self._phrase(tag, node)
            node = node.next
        self._depth -= 1

    def _phrase(self, tag: str, node: LexborNode) -> None:
        self._note_id(node.id)
        if tag in _CODE:
            text = node.text()
            if (
                self._inline
                and self._inline[-1][-1:] == "`" == self._inline[-1][:1]
                and "`" not in text
            ):
                # Two spans in a row would read as one with a backtick in it.
                text = self._inline.pop().strip("`") + text
            self._inline.append(_around(text, writing.code_span))
        elif tag == "a":
            self._link(node)
        elif tag in _EMPHASIS:
            mark = _EMPHASIS[tag]
            self._wrap(node, lambda text: text if text[0] in "`*" else f"{mark}{text}{mark}")
        elif tag == "br":
            self._inline.append(_BREAK)
        elif tag == "img":
            alt = _SPACE.sub(" ", node.attributes.get("alt") or "").replace("]", "\\]")
            url = self._url(node.attributes.get("src"))
            self._inline.append(f"![{alt}]({url})" if url else writing.escape_tags(alt))
        elif tag == "math" and (source := node.css_first("annotation")):
            self._inline.append(f"$`{source.text().strip()}`$")
        elif tag == "button":
            # One that opens a panel has the panel's title.
            if "aria-controls" in node.attributes or self._in_cell:
                self._children(node)
        elif tag == "sup":
            self._wrap(node, lambda text: text if text[0] == "[" else f"^{text}")
        else:
            self._children(node)

    def _wrap(self, node: LexborNode, decorate: Callable[[str], str]) -> None:
        """Writes the content of `node`, decorated unless it holds blocks."""
        pieces, start = self._inline, len(self._inline)
        self._inline.append("")
        self._children(node)
        if self._inline is pieces:
            pieces[start:] = [_around("".join(pieces[start:]), decorate)]

    def _link(self, node: LexborNode) -> None:
        attributes = node.attributes
        self._note_id(attributes.get("name"))
        url = self._url(attributes.get("href"))
        if not url:
            self._children(node)
        elif not url.startswith("#") or node.text(strip=True) not in (
            "#",
            "¶",
            "§",
            "🔗",
            "\u200b",
        ):
            self._wrap(node, lambda text: f"[{text}]({url})")

    def _url(self, url: str | None) -> str:
        url = (url or "").strip()
        if url.lower().startswith(("data:", "javascript:")):
            return ""
        if self._base_url and url and not url.startswith("#"):
            try:
                url = urljoin(self._base_url, url)
            except ValueError:
                return ""
        return re.sub(r"[\s()<>]", lambda match: f"%{ord(match[0]) & 0xFF:02X}", url)

    def _heading(self, node: LexborNode) -> None:
        level = int((node.tag or "h1")[1])
        self._level = self._level if self._in_admonition else level
        self._add_heading(level, self._line(node))

    def _add_heading(self, level: int, title: str, *classes: str) -> None:
        title = re.sub(r"\[([^\[\]]*)\]\(#[^()]*\)", r"\1", title)
        if self._in_cell:
            self._add(title)
        elif title and self._in_admonition:
            self._add(f"**{title}**")
        elif title:
            ids, self._ids = (
                list(dict.fromkeys(self._ids or filter(None, [self._generated_id]))),
                [],
            )
            ids = [] if ids == [slug(title)] else ids
            self._add(writing.heading(level, title, [*(f"#{id_}" for id_ in ids), *classes]))

    def _preformatted(self, node: LexborNode) -> None:
        for line_break in node.css("br"):
            line_break.replace_with("\n")
        if not (code := node.text()).strip():
            return
        if self._in_cell:
            self._add(
                "\n".join(writing.code_span(x.strip()) for x in code.split("\n") if x.strip())
            )
            return
        parent = node.parent
        around = (node.css_first("code"), node, parent, parent and parent.parent)
        classes = " ".join(each.attributes.get("class") or "" for each in around if each)
        language = next(
            (x for x in _LANGUAGE.findall(classes) if x not in ("default", "highlight")), ""
        )
        self._add(writing.fenced(code, language))

    def _division(self, node: LexborNode) -> None:
        """A note or a warning becomes a quotation, whose title starts no section."""
        if self._in_admonition or _ADMONITIONS.isdisjoint((node.attrs.get("class") or "").split()):
            self._children(node)
            return
        if self._ids and not self._in_cell:
            self._blocks.append(self._take_ids())
        self._in_admonition = True
        self._quotation(node)
        self._in_admonition = False

    def _quotation(self, node: LexborNode) -> None:
        if text := "\n\n".join(self.blocks(node)):
            self._add(
                text
                if self._in_cell
                else "> " + re.sub(r"\n(?=.)", "\n ", text).replace("\n", "\n>")
            )

    def _list(self, node: LexborNode) -> None:
        start = node.attributes.get("start") or ""
        number = int(start) if start.isdecimal() and len(start) < 9 else 1
        if self._ids and not self._in_cell:
            self._blocks.append(self._take_ids())
        items: list[str] = []
        for child in node.iter():
            self._note_id(child.id)
            if child.tag in ("ul", "ol") and items:
                items[-1] += "\n" + _indented(self._captured(self._list, child), "   ")
            elif blocks := self.blocks(child):
                if blocks[1:] and blocks[0].startswith("<a id="):
                    blocks[:2] = [
                        blocks[0] + ("\n\n" if blocks[1][0] in "`|#>-" else "") + blocks[1]
                    ]
                items.append(_indented(blocks, f"{number}. " if node.tag == "ol" else "- "))
                number += 1
        if items:
            self._add("\n".join(items))

    def _captured(self, write: Callable[[LexborNode], None], node: LexborNode) -> list[str]:
        saved, self._blocks = self._blocks, []
        write(node)
        found, self._blocks = self._blocks, saved
        return found

    def _descriptions(self, node: LexborNode) -> None:
        """A term with an id becomes a section, and any other stays a term."""
        level, is_section = self._level, False
        for child in node.iter():
            if child.tag == "div":
                self._descriptions(child)
            elif child.tag == "dt":
                waiting = len(self._ids)
                self._note_id(child.id)
                is_signature = "sig" in (child.attributes.get("class") or "").split()
                if is_signature and not self._in_cell:
                    term = writing.code_span(" ".join(child.text().split()))
                else:
                    term = self._line(child)
                is_section = len(self._ids) > waiting and not self._in_cell
                if is_section:
                    self._add_heading(level + 1, term, ".definition")
                elif term:
                    self._add(writing.escape_blocks(term))
            else:
                self._note_id(child.id)
                self._level = level + is_section
                blocks = self.blocks(child)
                self._level = level
                if is_section or self._in_cell or not self._blocks:
                    self._blocks += blocks
                elif blocks:
                    self._blocks[-1] += "\n" + _indented(blocks, ": ")

    def _table(self, node: LexborNode) -> None:
        groups = [node, *(x for x in node.iter() if x.tag in ("thead", "tbody", "tfoot"))]
        rows = [[*row.iter()] for group in groups for row in group.iter() if row.tag == "tr"]
        is_layout = node.css_first("h1,h2,h3,td table") or (
            not node.css_first("th") and (len(rows) < 2 or node.css_first("pre"))
        )
        if is_layout or self._in_cell or max(map(len, rows), default=0) < 2:
            self._children(node)
            return
        for caption in (x for x in node.iter() if x.tag == "caption"):
            self._add(writing.escape_blocks(self._line(caption)))
        if self._ids:
            self._blocks.append(self._take_ids())
        self._in_cell = True
        grid = self._grid(rows)
        self._in_cell = False
        self._add(writing.table([row for row in grid if any(row)]))

    def _grid(self, rows: list[list[LexborNode]]) -> list[list[str]]:
        """The text of each cell. One that spans rows is repeated, so each line stands alone."""
        grid = []
        spanning: dict[int, tuple[str, int]] = {}
        for number, cells in enumerate(rows):
            row: list[str] = []
            if cells and cells[0].parent:
                self._note_id(cells[0].parent.id)
            for cell in (*cells, None):
                while (above := spanning.get(len(row))) and above[1] > number:
                    row.append(above[0])
                if cell is None:
                    break
                self._note_id(cell.id)
                text = "\n".join(self.blocks(cell))
                spanning[len(row)] = text[:200], number + _span(cell, "rowspan")
                row += [self._take_ids() + text, *[""] * (_span(cell, "colspan") - 1)]
            grid.append(row)
        return grid


def _span(cell: LexborNode, attribute: str) -> int:
    value = (cell.attributes.get(attribute) or "").strip()[:4]
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1


def _around(text: str, decorate: Callable[[str], str]) -> str:
    """Decorates `text`, leaving the spaces at its ends outside."""
    core = text.strip(" \t\n\r\xa0" + _BREAK)
    if not core or core == text:
        return decorate(core) if core else text
    start = text.find(core)
    return text[:start] + decorate(core) + text[start + len(core) :]
