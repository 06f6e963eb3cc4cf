"""AsciiDoc, translated to Markdown line by line.

The Python parsers of AsciiDoc are copyleft or unfinished. This covers the syntax that manuals use;
anything else stays as text.
"""

import csv
import re
from collections.abc import Sequence
from functools import cached_property
from html import escape

import attrs

from openlore.documents.admonitions import ADMONITIONS, admonition_tags
from openlore.documents.formats import writing
from openlore.documents.formats.commonmark import render_inline
from openlore.documents.formats.markdown import MarkdownDocument
from openlore.documents.formats.markdown_dialects import MAX_TERMS, CommonMark
from openlore.documents.front_matter import FrontMatter

_ATTRIBUTE = re.compile(r":(!?)([\w-]+)(!?):(?:\s+(.*))?")
_TITLE = re.compile(r"(={1,6}|#{1,6}) +(\S.*?)(?: +=+)?")
_ANCHOR = re.compile(r"\[\[([\w:.-]+)(?:,[^\]]*)?\]\]")
_DELIMITER = re.compile(r"([-.=*_/+])\1{3,}|--|[|,]={3,}|```.*")
_ITEM = re.compile(r"\s*(\*{1,5}|-|\.{1,5}|\d{1,9}\.|<(?:\d{1,3}|\.)>)\s+(\S.*)")
_TERM = re.compile(r"\s*(\S.{0,200}?)(:{2,4}|;;)(?:\s+(.*))?")
_CONDITION = re.compile(r"(ifdef|ifndef|ifeval|endif)::([^\[]*)\[(.*)\]")
_LABELLED = re.compile(r"(NOTE|TIP|IMPORTANT|WARNING|CAUTION): +(.*)")
_CELL = re.compile(
    r"(?:(?:^|(?<=\s))(?:(\d{1,2})?(?:\.\d+)?[+*])?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|"
)
_INLINE = re.compile(
    r"(?P<code>``[^`]+``|`[^`]+`)"
    r"|\+\+\+(?P<raw>.+?)\+\+\+|(?<![\w+])\+{1,2}(?P<plain>[^\s+](?:[^+]*[^\s+])?)\+{1,2}(?![\w+])"
    r"|<<(?P<to>[^\s,<>][^,<>]*)(?:,\s*(?P<label>[^<>]*))?>>"
    r"|\[\[(?P<id>[\w:.-]+)(?:,[^\]]*)?\]\]"
    r"|\b(?P<macro>https?|mailto|link\w*|xref|image|kbd|btn|menu|footnote|stem|latexmath|pass|anchor)"
    r":(?P<target>[^\s\[]{0,500})\[(?P<text>[^\]]{0,1000})\]"
    r"|(?<![\w*])\*(?P<bold>[^\s*](?:[^*]*[^\s*])?)\*(?![\w*])"
    r"|(?:\[[.\w-]+\])?(?<![\w#])#(?P<marked>[^\s#](?:[^#]*[^\s#])?)#(?![\w#])"
    r"|(?P<special><(?=[A-Za-z/!?])|\$(?=\S.*\$))"
)
_UNDERLINES = "=-~^+"
_BUILT_IN = {"nbsp": "\xa0", "sp": " ", "empty": "", "plus": "+", "vbar": "|", "amp": "&"}
_METADATA = ("description", "keywords", "author", "revnumber", "revdate")
_MAX_VALUE = 2000
_MAX_DEPTH = 20


class AsciiDocDocument(MarkdownDocument):
    """An AsciiDoc file. Its lines are its own; its structure is that of its translation."""

    format = "asciidoc"

    @cached_property
    def front_matter(self) -> FrontMatter:
        """A YAML block, or else the header's attributes that describe the page."""
        if (block := FrontMatter.of(self.text)).fields:
            return block
        header = self.text[:8192].lstrip().partition("\n\n")[0].split("\n")
        found = (match for line in header if (match := _ATTRIBUTE.fullmatch(line)) and match[4])
        kept = (match for match in found if match[2] in _METADATA or match[2].startswith("page-"))
        return FrontMatter(fields={match[2]: match[4] for match in kept})

    @cached_property
    def _source(self) -> CommonMark:
        return _Translator(self.lines, self.body_start).run()


@attrs.define
class _Style:
    """What the lines above a block say about it."""

    #: The positional attributes, such as `source` and a language.
    words: list[str] = attrs.Factory(list)
    text: str = ""
    title: str = ""
    ids: list[str] = attrs.Factory(list)

    def word(self, index: int) -> str:
        return self.words[index] if index < len(self.words) else ""


class _Translator:
    """Goes through the lines once, keeping the open blocks and lists, and the attributes."""

    def __init__(self, lines: Sequence[str], start: int) -> None:
        self._lines = lines
        #: The number of the present line, and so the index of the next.
        self._number = start
        self._result = CommonMark()
        self._values = dict(_BUILT_IN)
        self._style = _Style()
        #: For each open block: its delimiter, its closing HTML, and the lists around it.
        self._blocks: list[tuple[str, str, list[str]]] = []
        #: The marker of each open list. An item's content is indented by four for each.
        self._lists: list[str] = []
        self._conditions: list[bool] = []
        self._in_paragraph = False
        self._terms = 0
        #: Whether a `+`, or a term alone, attaches the next block to the list.
        self._is_attached = False
        #: The HTML that ends with the present paragraph.
        self._paragraph_end = ""
        self._ids: dict[str, int] = {}

    def run(self) -> CommonMark:
        while self._number < len(self._lines):
            line = self._lines[self._number].rstrip()
            self._number += 1
            if not self._is_skipped(line):
                self._line(line)
        self._end_paragraph()
        return self._result

    def _emit(self, text: str, outdent: int = 0) -> None:
        depth = len(self._lists) + sum(len(lists) for _, _, lists in self._blocks) - outdent
        for line in text.split("\n"):
            self._result.lines.append("    " * depth + line if line else "")
            self._result.origins.append(self._number)

    def _emit_html(self, html: str) -> None:
        self._result.markup.append((self._number, html))
        self._emit(f"\n{html}\n")

    def _end_paragraph(self) -> None:
        self._emit(f"\n{self._paragraph_end}\n" if self._paragraph_end else "")
        self._in_paragraph, self._paragraph_end = False, ""

    def _is_skipped(self, line: str) -> bool:
        """Handles comments, conditions and attribute entries."""
        if "::" in line and (match := _CONDITION.fullmatch(line)):
            kind, names, text = match.groups()
            holds = kind == "ifeval" or self._holds(kind == "ifdef", names)
            if kind == "endif":
                self._conditions = self._conditions[:-1]
            elif not text or kind == "ifeval":
                self._conditions.append(holds)
            elif holds and all(self._conditions) and not self._sets_attribute(text):
                self._line(text)
            return True
        is_comment = line.startswith("//") and not line.startswith("///")
        return not all(self._conditions) or is_comment or self._sets_attribute(line)

    def _holds(self, wants_defined: bool, names: str) -> bool:
        """A build may define any attribute, so text for one that the page does not set is shown."""
        listed = re.split("[,+]", names)
        is_defined = (all if "+" in names else any)(name in self._values for name in listed)
        is_for_output = all(name.startswith(("env", "backend", "basebackend")) for name in listed)
        return is_defined == wants_defined or (wants_defined and not is_for_output)

    def _sets_attribute(self, line: str) -> bool:
        if not line.startswith(":") or not (match := _ATTRIBUTE.fullmatch(line)):
            return False
        if match[1] or match[3]:
            self._values.pop(match[2], None)
        else:
            self._values[match[2]] = self._substituted(match[4] or "")[:_MAX_VALUE]
        return True

    def _substituted(self, text: str) -> str:
        if "{" not in text:
            return text
        return re.sub(r"(?<!\\)\{([\w-]+)\}", lambda m: self._values.get(m[1], m[0]), text)

    def _line(self, line: str) -> None:
        if not line or (line == "+" and self._lists):
            self._end_paragraph()
            self._is_attached = self._is_attached or bool(line)
        elif self._blocks and line == self._blocks[-1][0]:
            self._end_paragraph()
            self._lists = []
            self._emit_html(self._blocks[-1][1])
            self._lists = self._blocks.pop()[2]
        elif line[0] == "[" and line[-1] == "]" and self._reads_style(line):
            pass
        elif _DELIMITER.fullmatch(line) and len(self._blocks) < _MAX_DEPTH:
            self._delimited(line)
        elif (self._lists or not self._in_paragraph) and self._item(line):
            pass
        elif self._in_paragraph:
            self._emit(self._text(line))
        elif re.match(r"\.[^\s.]", line):
            self._style.title = line[1:]
        elif not self._title(line):
            self._paragraph(line)

    def _reads_style(self, line: str) -> bool:
        if anchor := _ANCHOR.fullmatch(line):
            self._style.ids.append(anchor[1])
        elif "]" in line[:-1] or line[1] == " " or (self._in_paragraph and "," not in line):
            return False
        else:
            words = [word.strip() for word in line[1:-1].split(",")]
            self._style.ids += re.findall(r"(?:^[\w.%-]*#|\bid=\"?)([\w:-]+)", line[1:])
            self._style.words = [re.split("[#.%]", words[0])[0], *words[1:]]
            self._style.text += line
        return True

    def _start_block(self, shows_title: bool = True) -> _Style:
        """Takes the style, and leaves any list that the block is not attached to."""
        self._end_paragraph()
        if not self._is_attached:
            self._lists = []
        style, self._style, self._is_attached = self._style, _Style(), False
        if style.ids:
            self._emit_html("".join(f'<a id="{id_}"></a>' for id_ in style.ids))
        if style.title and shows_title:
            self._emit(f"**{self._inline(style.title)}**\n")
        return style

    def _title(self, line: str) -> bool:
        under = self._lines[self._number].rstrip() if self._number < len(self._lines) else ""
        is_underlined = (
            len(under) > 1
            and under[0] in _UNDERLINES
            and not under.strip(under[0])
            and abs(len(under) - len(line)) <= 2
            and not line[0].isspace()
            and not (self._blocks and under == self._blocks[-1][0])
        )
        if match := _TITLE.fullmatch(line):
            level, title, is_underlined = len(match[1]), match[2], False
        elif is_underlined:
            level, title = _UNDERLINES.index(under[0]) + 1, line
        else:
            return False
        ids = [*self._style.ids, *_ANCHOR.findall(title)]
        title = self._substituted(_ANCHOR.sub("", title))
        self._style, self._lists, self._is_attached = _Style(), [], False
        self._result.attributes[self._number] = [f"#{id_}" for id_ in ids or [self._id(title)]]
        self._emit(f"\n{writing.heading(level, self._inline(title))}")
        self._number += is_underlined
        return True

    def _id(self, title: str) -> str:
        """The id that Asciidoctor makes from a title."""
        separator = self._values.get("idseparator", "_")[:1]
        words = re.split(r"[ ._-]+", re.sub(r"[^\w .-]", "", title.lower()))
        id_ = self._values.get("idprefix", "_") + separator.join(filter(None, words))
        count = self._ids[id_] = self._ids.get(id_, 0) + 1
        return id_ if count == 1 else f"{id_}{separator}{count}"

    def _item(self, line: str) -> bool:
        if item := _ITEM.fullmatch(line):
            marker = re.sub(r"\d+", "1", item[1])
        elif ("::" in line or ";;" in line) and (item := _TERM.fullmatch(line)):
            marker = item[2]
        else:
            return False
        if self._style.ids or self._style.title or self._paragraph_end:
            self._is_attached = True
            self._start_block()
        self._style = _Style()
        depth = (
            self._lists.index(marker)
            if marker in self._lists
            else min(len(self._lists), _MAX_DEPTH)
        )
        self._lists = [*self._lists[:depth], marker]
        if item.re is _TERM:
            text = self._text(item[3] or "")
            self._terms += 1
            if not self._terms % MAX_TERMS:
                self._emit("\n<!-- -->", outdent=1)
            self._emit(f"\n{self._text(item[1])}\n:   {text or '<!-- -->'}", outdent=1)
        else:
            text = self._text(item[2])
            self._emit(("-   " if marker[0] in "*-" else "1.  ") + text, outdent=1)
        self._in_paragraph, self._is_attached = bool(text), not text
        return True

    def _paragraph(self, line: str) -> None:
        is_literal = line[0].isspace() and not self._is_attached
        labelled = _LABELLED.fullmatch(line)
        style = self._start_block()
        kind = labelled[1] if labelled else style.word(0)
        if is_literal or kind in ("source", "literal", "listing", "verse"):
            self._number -= 1
            self._code("", style.word(1) if kind == "source" else "")
        elif line in ("'''", "<<<", "toc::[]"):
            self._emit("***" if line == "'''" else "")
        else:
            if kind.isupper() and kind.lower() in ADMONITIONS:
                opening, self._paragraph_end = admonition_tags(kind, kind.capitalize())
                self._emit_html(opening)
            self._emit(self._text(labelled[2] if labelled else line.replace("image::", "image:")))
            self._in_paragraph = True

    def _until(self, delimiter: str) -> list[str]:
        """The lines before the next that is `delimiter`. The caller moves past them."""
        end = self._number
        while end < len(self._lines) and self._lines[end].rstrip() != delimiter:
            if not delimiter and self._blocks and self._lines[end] == self._blocks[-1][0]:
                break
            end += 1
        return list(self._lines[self._number : end])

    def _code(self, delimiter: str, language: str) -> None:
        lines = self._until(delimiter)
        self._emit(writing.fenced("\n".join(lines), re.sub(r"[^\w+#-].*", "", language)))
        self._number = min(self._number + len(lines) + bool(delimiter), len(self._lines))

    def _delimited(self, delimiter: str) -> None:
        mark = delimiter[0]
        is_container = mark in "=*_" or delimiter == "--"
        style = self._start_block(shows_title=not is_container)
        kind = style.word(0)
        if kind in ("stem", "latexmath", "mermaid"):
            self._code(delimiter, "mermaid" if kind == "mermaid" else "math")
        elif mark == "`":
            self._code("```", delimiter[3:])
        elif kind in ("source", "listing") or (mark in "-." and not is_container):
            self._code(delimiter, style.word(1) or self._values.get("source-language", ""))
        elif is_container:
            opening, closing = self._container(mark, style)
            self._emit_html(opening)
            self._blocks.append((delimiter, closing, self._lists))
            self._lists = []
        else:
            lines = self._until(delimiter)
            if mark == "+":
                self._emit_html("\n".join(lines))
            elif mark != "/":
                self._emit(self._table(lines, style, mark == "," or "csv" in style.text) + "\n")
            self._number = min(self._number + len(lines) + 1, len(self._lines))

    def _container(self, mark: str, style: _Style) -> tuple[str, str]:
        kind, title = style.word(0), render_inline(self._inline(style.title))
        if "collapsible" in style.text:
            return admonition_tags("note", title or "Details", "%open" in style.text)
        if kind.lower() in ADMONITIONS and kind != "quote":
            return admonition_tags(kind, title or escape(kind.capitalize()))
        caption = f"<p><strong>{title}</strong></p>" if title else ""
        if mark == "_":
            credit = escape(", ".join(style.words[1:]))
            return f"<blockquote>{caption}", f"{credit and f'<p>— {credit}</p>'}</blockquote>"
        return admonition_tags("note", title) if mark == "*" else (f"<div>{caption}", "</div>")

    def _table(self, lines: list[str], style: _Style, is_csv: bool) -> str:
        if is_csv:
            rows = [next(csv.reader([line[:100_000]])) for line in lines if line.strip()]
        else:
            text = "\n".join(lines).strip()
            parts = _CELL.split(text)[1:]
            cells = [
                each
                for span, cell in zip(parts[::2], parts[1::2], strict=True)
                for each in (cell.replace("\\|", "|"), *[""] * (int(span or 1) - 1))
            ]
            width = sum(int(span or 1) for span in _CELL.findall(text.partition("\n")[0]))
            if columns := re.search(r'cols="([^"]*)"|cols=([^,\]]*)', style.text):
                specs = re.split("[,;]", columns[1] or columns[2] or "")
                # `3*` repeats a column, and so does a lone `3`. Other numbers are widths.
                repeat = r"\s*(\d{1,3})\*" if specs[1:] else r"\s*(\d{1,3})"
                repeats = (re.match(repeat, spec) for spec in specs)
                width = sum(int(match[1]) if match else 1 for match in repeats)
            rows = [cells[at : at + max(width, 1)] for at in range(0, len(cells), max(width, 1))]
        return writing.table([[self._cell(cell) for cell in row] for row in rows])

    def _cell(self, text: str) -> str:
        paragraphs = (" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
        return "\n".join(map(self._inline, paragraphs))

    def _text(self, line: str) -> str:
        text = writing.escape_blocks(self._inline(line.strip().removesuffix(" +")))
        return text + "  " * line.endswith(" +")

    def _inline(self, text: str) -> str:
        return _INLINE.sub(self._span, self._substituted(text))

    def _span(self, match: re.Match[str]) -> str:
        if code := match["code"]:
            return re.sub(r"^`\+(.+)\+`$", r"`\1`", code)
        if match["to"]:
            return _cross_reference(match["to"].strip(), match["label"] or "")
        if match["id"] or match["macro"] == "anchor":
            mark = f'<a id="{escape(match["id"] or match["target"])}"></a>'
            self._result.markup.append((self._number, mark))
            return mark
        if match["macro"]:
            return self._macro(match["macro"], match["target"], match["text"])
        if match["bold"]:
            return f"**{_INLINE.sub(self._span, match['bold'])}**"
        if match["marked"]:
            return f"<mark>{_INLINE.sub(self._span, match['marked'])}</mark>"
        if match["plain"]:
            return re.sub(r"[*_`<\[\\$]", r"\\\g<0>", match["plain"])
        return match["raw"] or "\\" + match["special"]

    def _macro(self, name: str, target: str, text: str) -> str:
        label = re.sub(r"(?:^|,)\s*[\w-]+=.*|\^$", "", text).strip('"')
        if name == "xref":
            return _cross_reference(target, label)
        if name == "image":
            folder = "" if "://" in target or target[:1] == "/" else self._values.get("imagesdir")
            return f"![{label.partition(',')[0]}](<{f'{folder}/' if folder else ''}{target}>)"
        if name in ("http", "https", "mailto", "link"):
            url = target if name == "link" else f"{name}:{target}"
            return f"[{writing.escape_tags(label) or url}](<{url}>)"
        if name.startswith("link"):
            # A project's own macro for a manual page, such as `linkgit:git-add[1]`.
            return f"[{target}({text})](<{target}>)"
        shown = {
            "kbd": f"<kbd>{escape(text)}</kbd>",
            "btn": f"**{text}**",
            "menu": f"**{target} > {text}**",
            "footnote": f" ({text})",
            "pass": text,
        }
        return shown.get(name, f"$`{text}`$")


def _cross_reference(target: str, label: str) -> str:
    url = target if "#" in target or target.endswith(".adoc") else f"#{target}"
    return f"[{label or target.strip('#')}](<{url}>)"
