"""Rewrites the block syntax of MkDocs, Docusaurus, VitePress, MyST and MDX as CommonMark.

Admonitions, tabs and components become HTML blocks around their content. Each line of the result
knows the line that it came from.
"""

import re
from collections.abc import Sequence
from html import escape, unescape

import attrs

from openlore.documents.admonitions import ADMONITIONS, admonition_tags, tab_tags
from openlore.documents.formats.commonmark import render_inline
from openlore.documents.formats.writing import code_span

_FENCE = re.compile(r"((?:[-*+] +|\d+[.)] +)?)(`{3,}(?!.*`)|~{3,})\s*(.*)")
_LIST_ITEM = re.compile(r"(?:[-*+:]|\d{1,9}[.)])\s")
_HEADING = re.compile(r"(?:>\s*|[-*+]\s+|\d+[.)]\s+)*+#{1,6}\s")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-+)\s*")
_ATTRIBUTES = re.compile(
    r"\\?\{(?::|/\*)?\s*((?:[#.][^\s{}]+\s*|[\w-]+=(?:\"[^\"]*\"|[^\s{}\"]+)\s*)++)(?:\*/)?\\?\}"
)
_INDENTED = re.compile(
    r"(!!!|\?\?\?\+?|===[!+]{0,2})\s*([\w-]*)((?: +[\w-]+)*+)\s*(?:\"(.*)\")?\s*"
)
_FENCED = re.compile(r"(:{3,}|/{3,})\s*\{?([A-Za-z][\w-]*)\}?(?![\w.])\s*(.*)")
_MYST_LABEL = re.compile(r"\(([\w.:/-]+)\)=\s*")
_OPTION = re.compile(r"\s*:[\w-]+:(?:\s|$)|    (?:type|open|select|new|attrs):\s")
_RAW = re.compile(r"<(?:!--|(pre|script|style|textarea)\b)", re.I)
_WITH_MARKDOWN = re.compile(r"<(\w+)\s(?:[^<>]*\s)?markdown(?:[\s=][^<>]*)?>\s*")
_HTML_CONTAINER = re.compile(r"(?:</?(?:div|details|section|figure)\b[^<>]*|.*</summary)>\s*")
_RAW_HEADING = re.compile(r"<[hH]([1-6])(?=[\s>])")
_IMPORT = re.compile(r"import\s+(?:['\"]|[\w*{][\w\s,{}*]*\sfrom\s+['\"]|\{\s*$)")
_EXPORT = re.compile(r"export\s+(?:const|default|function|let|var|async|\{)")
_COMPONENT = re.compile(r"<([A-Z][a-z][\w.]*)(?=[\s/>]|$)")
_TAG_PART = re.compile(r"\"[^\"]*\"|'[^'\n]*'|`[^`]*`|[{}>]")
_PROPERTY = re.compile(r"([\w-]+)=\{?\s*(?:\"([^\"]*)\"|'([^']*)')")
_EXPRESSION = re.compile(r"(\s[\w-]+)=\{(?:\{[^{}]*\}|[^{}'\"]*(?:['\"]([^'\"]*)['\"][^{}]*)?)\}")
_COMMENT = re.compile(r"(`+).*?\1|\{/\*.*?\*/\}")
_GROUPS = ("tabs", "code-group", "codegroup", "tab-set")
_TABS = ("tab", "tabitem", "tab-item")
_COLLAPSED = ("details", "accordion", "dropdown", "expandable")
_CODE_DIRECTIVES = ("code", "code-block", "code-cell", "sourcecode", "math", "mermaid")
# The properties of a component that hold content, and not styling.
_TITLE_PROPERTIES = (
    "label",
    "title",
    "summary",
    "caption",
    "text",
    "name",
    "path",
    "body",
    "query",
)
_FACT_PROPERTIES = ("type", "default", "version", "since")
#: comrak's time grows with the square of a description list's length, so a longer one is split.
MAX_TERMS = 200
_MAX_TAG_LINES = 60
_MAX_DEPTH = 40


@attrs.define
class CommonMark:
    """The rewritten text."""

    lines: list[str] = attrs.Factory(list)
    #: For each line, the number of the source line.
    origins: list[int] = attrs.Factory(list)
    #: By source line: the `#id` and `.class` words that were taken off a heading.
    attributes: dict[int, list[str]] = attrs.Factory(dict)
    #: The number and text of each source line outside code that may hold raw HTML.
    markup: list[tuple[int, str]] = attrs.Factory(list)


@attrs.define
class _Block:
    """An open admonition, tab or component."""

    name: str
    closing_html: str
    #: The opener's indentation, in the result.
    margin: int
    #: The line or tag that ends it. If empty, it ends where its indentation does.
    closer: str = ""
    #: How many columns to take off its content. None until a component's first line tells.
    dedent: int | None = 0
    #: Whether it is a group of tabs that nothing but its first tab opened.
    is_implied: bool = False


def to_commonmark(lines: Sequence[str], start: int, is_mdx: bool) -> CommonMark:
    """Rewrites `lines` from the index `start`."""
    return _Rewriter(lines, start, is_mdx).run()


class _Rewriter:
    """Goes through the lines once, keeping a stack of the blocks that are open."""

    def __init__(self, lines: Sequence[str], start: int, is_mdx: bool) -> None:
        self._lines = lines
        #: The number of the present line, and so the index of the next.
        self._number = start
        self._is_mdx = is_mdx
        self._result = CommonMark()
        self._blocks: list[_Block] = []
        self._in_list = False
        self._descriptions = 0
        #: No `import` or `export` that starts up to this line has an end.
        self._no_script_until = 0
        self._last_closer = {
            line.strip(): number
            for number, line in enumerate(lines, 1)
            if line.endswith((":::", "///", "$$"))
        }

    def run(self) -> CommonMark:
        lines, result = self._lines, self._result
        while self._number < len(lines):
            line = lines[self._number]
            self._number += 1
            if not line or (line[0].isalpha() and not self._blocks and not _is_notable(line)):
                self._in_list = self._in_list and not line
                result.lines.append(line)
                result.origins.append(self._number)
            else:
                self._line(self._dedented(line))
        self._close_from(0)
        return result

    def _count_description(self) -> None:
        lines = self._result.lines
        self._descriptions += 1
        if self._descriptions > MAX_TERMS and lines[-1] and not lines[-2]:
            self._descriptions = 0
            lines[-1:-1] = ["<!-- -->", ""]
            self._result.origins += self._result.origins[-1:] * 2

    def _emit(self, line: str) -> None:
        self._result.lines.append(line)
        self._result.origins.append(self._number)

    def _emit_html(self, html: str, margin: int) -> None:
        for line in ("", " " * margin + html, ""):
            self._emit(line)

    def _dedented(self, line: str, in_code: bool = False) -> str:
        """`line` without the indentation of the open blocks. Closes those that it lies outside."""
        text = line.lstrip(" \t")
        if not self._blocks or not text:
            return line
        written = indent = len(line[: len(line) - len(text)].expandtabs(4))
        for depth, block in enumerate(self._blocks):
            if block.dedent is None:
                block.dedent = max(indent - block.margin, 0)
            if not (block.closer or in_code or block.is_implied) and indent < block.margin + 2:
                self._close_from(depth)
                break
            indent = max(indent - block.dedent, min(indent, block.margin))
        return line if indent == written else " " * indent + text

    def _close_from(self, depth: int) -> None:
        while len(self._blocks) > depth:
            block = self._blocks.pop()
            self._emit_html(block.closing_html, block.margin)

    def _line(self, line: str) -> None:
        text = line.lstrip(" \t")
        margin = len(line[: len(line) - len(text)].expandtabs(4))
        if not text:
            self._emit(line)
            return
        if self._blocks and self._blocks[-1].is_implied and not self._is_tab(text):
            self._close_from(len(self._blocks) - 1)
        if line.startswith(": "):
            self._count_description()
        if margin < 4:
            self._in_list = bool(_LIST_ITEM.match(text)) or (self._in_list and margin > 0)
        elif not self._in_list:
            if not self._is_mdx:
                self._text(line, text if text[0] == "<" and self._follows_text() else "")
                return
            line, margin = text, 0
        if not (self._closes(text, margin) or self._opens(text, margin)):
            self._text(line, text)

    def _follows_text(self) -> bool:
        return bool(self._result.lines and self._result.lines[-1].strip())

    def _is_tab(self, text: str) -> bool:
        if match := _FENCED.match(text):
            return match[2] in _TABS
        return text.startswith("===") and not text.startswith("===!") and '"' in text

    def _closes(self, text: str, margin: int) -> bool:
        text = text.rstrip()
        for depth in reversed(range(len(self._blocks))):
            closer = self._blocks[depth].closer
            is_tag = closer.startswith("<")
            if is_tag and text.endswith(closer) and f"<{closer[2:-1]}" not in text:
                if rest := text.removesuffix(closer):
                    self._text(" " * margin + rest, rest)
            elif not closer or is_tag or not text.startswith(closer) or text.strip(closer[0]):
                continue
            self._close_from(depth)
            return True
        return False

    def _opens(self, text: str, margin: int) -> bool:
        """Handles a line that starts code, a block, or something that is not shown."""
        first = text[0]
        if ("```" in text or "~~~" in text) and (match := _FENCE.match(text)):
            self._fence(match, margin)
        elif first in "!?=" and (match := _INDENTED.fullmatch(text)):
            return self._indented_block(match, margin)
        elif first in ":/" and (match := _FENCED.match(text)):
            return self._fenced_block(match[1], match[2].lower(), match[3], margin)
        elif first == "<":
            return self._raw_html(text, margin) or self._component(text, margin)
        elif text.rstrip() == "$$" and self._last_closer.get("$$", 0) > self._number:
            self._code(" " * margin + "```math", margin, "$$", "```")
        elif first == "(" and (match := _MYST_LABEL.fullmatch(text)):
            self._emit_html(mark := f'<a id="{match[1]}"></a>', margin)
            self._result.markup.append((self._number, mark))
        elif not margin and (_IMPORT.match(text) or (self._is_mdx and _EXPORT.match(text))):
            self._skip_script(text)
        elif self._is_mdx and text.startswith("{/*") and "*/" not in text:
            self._copy_until("*/}", keep=False)
        else:
            return text.rstrip().lower() in ("[toc]", "[[toc]]", "[[_toc_]]")
        return True

    def _text(self, line: str, text: str) -> None:
        """An ordinary line. `text` is the line without its indentation, or empty for code."""
        if text.startswith("#") and "#\xa0" in text:
            # Some keyboards type a no-break space when the key for `#` is still held.
            line = re.sub("^( *#{1,6})\xa0", r"\1 ", line)
        if "![[" in text:
            # An embedded page or picture becomes a link to it.
            line = re.sub(r"(`+).*?\1|!(?=\[\[[^\[\]]+\]\])", lambda m: m[0] if m[1] else "", line)
        if "}" in text:
            line = self._without_attributes(line, text)
            if self._is_mdx or text[0] == "<":
                line = _COMMENT.sub(lambda match: match[0] if match[1] else "", line)
            if text[0] == "<":
                line = _EXPRESSION.sub(lambda m: f'{m[1]}="{m[2]}"' if m[2] else "", line)
        if "<" in text:
            self._result.markup.append((self._number, line))
            if text[0] == "<":
                at = len(self._result.lines) + 1
                line = _RAW_HEADING.sub(rf'<h\1 data-sourcepos="{at}:1-{at}:1"', line)
        self._emit(line)
        if self._is_mdx and _HTML_CONTAINER.fullmatch(text):
            # In MDX, Markdown goes on inside an element without a blank line.
            self._emit("")

    def _without_attributes(self, line: str, text: str) -> str:
        following = self._lines[self._number] if self._number < len(self._lines) else ""
        if not (_HEADING.match(text) or _UNDERLINE.fullmatch(following)):
            return line
        bare = line.rstrip().rstrip("#").rstrip()
        start = bare.rfind("{")
        start -= bare[start - 1 : start] == "\\"
        if start < 0 or not (match := _ATTRIBUTES.fullmatch(bare, start)):
            return line
        self._result.attributes[self._number] = match[1].removesuffix("*/").rstrip("\\").split()
        return bare[:start]

    def _fence(self, match: re.Match[str], margin: int) -> None:
        item, fence, info = match.groups()
        directive = re.match(r"\{([\w-]+)\}\s*(.*)", info)
        if info.strip() == "mdx-code-block":
            self._push(_Block("", "", margin, fence), "")
        elif directive and directive[1] in (*ADMONITIONS, *_GROUPS, *_TABS, *_COLLAPSED):
            self._fenced_block(fence, directive[1], directive[2], margin)
        else:
            if directive and directive[1] in _CODE_DIRECTIVES:
                info = directive[2] or directive[1]
            in_group = bool(self._blocks) and self._blocks[-1].name in ("code-group", "codegroup")
            if in_group:
                language, _, rest = info.partition(" ")
                label = re.search(r"\[(.*)\]", info)
                opening, closing = tab_tags(escape(label[1] if label else rest or language))
                self._emit_html(opening, margin)
                info = language.partition("[")[0]
            self._code(f"{' ' * margin}{item}{fence}{info}", margin + len(item), fence, fence)
            if in_group:
                self._emit_html(closing, margin)

    def _code(self, opening: str, margin: int, closer: str, fence: str) -> None:
        """Copies a fenced block through its last line."""
        self._emit(opening)
        lines = self._lines
        is_contained = (margin and self._in_list) or any(not b.closer for b in self._blocks)
        while self._number < len(lines):
            line = lines[self._number]
            if is_contained and line[:1].strip() and not line.startswith(closer):
                break
            self._number += 1
            if self._blocks:
                line = self._dedented(line, in_code=True)
            at = line.find(closer)
            if 0 <= at < margin + 4 + 8 * self._is_mdx and not line.strip().strip(closer[0]):
                break
            self._emit(line)
        self._emit(" " * margin + fence)

    def _raw_html(self, text: str, margin: int) -> bool:
        if (match := _WITH_MARKDOWN.fullmatch(text)) and len(self._blocks) <= _MAX_DEPTH:
            closer = f"</{match[1]}>"
            self._result.markup.append((self._number, text))
            self._push(_Block("", closer, margin, closer, dedent=None), text)
            return True
        match = _RAW.match(text)
        if not match or (end := f"</{match[1].lower()}>" if match[1] else "-->") in text.lower():
            return False
        self._emit(" " * margin + text)
        self._copy_until(end, keep=True)
        return True

    def _copy_until(self, end: str, keep: bool) -> None:
        while self._number < len(self._lines):
            line = self._lines[self._number]
            self._number += 1
            if keep:
                self._emit(self._dedented(line, in_code=True))
            if end in line.lower():
                break

    def _skip_script(self, text: str) -> None:
        """Passes over an `import` or `export` statement."""
        depth = 0
        end = min(self._number + 500, len(self._lines) + 1)
        for number in range(self._number, end) if self._number > self._no_script_until else ():
            line = self._lines[number - 1]
            depth += sum(map(line.count, "({[")) - sum(map(line.count, ")}]"))
            if depth <= 0 and not line.rstrip().endswith(("=", "=>")):
                self._number = number
                return
            self._no_script_until = number if number == end - 1 else self._no_script_until
        self._emit(text)

    def _push(self, block: _Block, opening_html: str) -> None:
        self._emit_html(opening_html, block.margin)
        self._blocks.append(block)

    def _open(self, block: _Block, title: str | None, is_open: bool | None = None) -> None:
        """Starts `block` as what its name stands for. `title` is Markdown, if any."""
        name = block.name
        heading = render_inline(title or "")
        if name in _GROUPS:
            opening, closing = '<div class="tabs">', "</div>"
        elif name in _TABS:
            if not (self._blocks and self._blocks[-1].name in _GROUPS):
                group = _Block(
                    "tabs", "</div>", block.margin, is_implied=not block.closer.startswith("<")
                )
                if group.is_implied:
                    self._push(group, '<div class="tabs">')
            opening, closing = tab_tags(heading)
        elif name in _COLLAPSED:
            opening, closing = admonition_tags(name, heading or "Details", bool(is_open))
        elif name in ADMONITIONS or not block.closer:
            default = escape(name.capitalize()) if title is None else ""
            opening, closing = admonition_tags(name, heading or default, is_open)
        else:
            opening, closing = (
                f"<div><p><strong>{heading}</strong></p>" if heading else "<div>",
                "</div>",
            )
        block.closing_html = closing
        self._push(block, opening)

    def _indented_block(self, match: re.Match[str], margin: int) -> bool:
        marker, name, words, title = match.groups()
        is_tab = marker.startswith("=")
        if len(self._blocks) > _MAX_DEPTH or (title is None or name if is_tab else not name):
            return False
        if title is None and words and words.split()[0] not in ("inline", *ADMONITIONS):
            title = words
        is_open = {"???": False, "???+": True}.get(marker)
        self._open(_Block("tab" if is_tab else name.lower(), "", margin, dedent=4), title, is_open)
        return True

    def _fenced_block(self, marker: str, name: str, rest: str, margin: int) -> bool:
        is_closed = self._last_closer.get(marker, 0) > self._number
        if len(self._blocks) > _MAX_DEPTH or not (
            is_closed or name in ADMONITIONS or marker[0] in "`~"
        ):
            return False
        title = re.sub(r"\{[^{}]*\}$", "", rest.strip()).removeprefix("|").strip()
        if title.startswith("[") and title.endswith("]"):
            title = title[1:-1]
        while self._number < len(self._lines) and _OPTION.match(self._lines[self._number]):
            self._number += 1
        self._open(_Block(name, "", margin, marker), title or None)
        return True

    def _component(self, text: str, margin: int) -> bool:
        """Handles a JSX or Vue component that stands as a block."""
        match = _COMPONENT.match(text)
        if not match or len(self._blocks) > _MAX_DEPTH:
            return False
        whole = "\n".join([text, *self._lines[self._number : self._number + _MAX_TAG_LINES]])
        if (end := _tag_end(whole)) is None:
            return False
        tag, rest = whole[:end], whole[end:].partition("\n")[0].strip()
        name, closer = match[1].lower(), f"</{match[1]}>"
        is_known = name in (*ADMONITIONS, *_GROUPS, *_TABS, *_COLLAPSED, "aside")
        if not is_known and (rest or not (tag.endswith("/>") or self._is_mdx or closer in whole)):
            return False
        self._number += tag.count("\n")
        given = {m[1]: unescape(m[2] or m[3] or "") for m in reversed([*_PROPERTY.finditer(tag)])}
        if name in ("admonition", "callout", "aside"):
            name = given.get("type", "") if given.get("type") in ADMONITIONS else "note"
        keys = (*_TITLE_PROPERTIES, *["value"] * (name in _TABS))
        title = next((given[key] for key in keys if given.get(key)), None)
        if title and (url := given.get("href") or given.get("to")):
            title = f"[{title}](<{url}>)"
        depth = len(self._blocks)
        self._open(_Block(name, "", margin, closer, dedent=None), title)
        facts = [f"{key}: {code_span(given[key])}" for key in _FACT_PROPERTIES if given.get(key)]
        facts += ["required"] * bool(re.search(r"\srequired(?:\s|/?>|=\{true)", tag))
        for paragraph in (given.get("description"), not is_known and ", ".join(facts)):
            if paragraph:
                self._emit(" " * margin + paragraph)
                self._emit("")
        if source := given.get("src"):
            self._emit(f"{' ' * margin}![{given.get('alt', '')}](<{source}>)")
        if tag.endswith("/>"):
            self._close_from(depth)
        if rest and not self._closes(rest, margin):
            self._text(" " * margin + rest, rest)
        return True


def _is_notable(line: str) -> bool:
    """Whether a line that starts with a letter may be more than prose."""
    return "<" in line or "}" in line or "![[" in line or line.startswith(("import", "export"))


def _tag_end(text: str) -> int | None:
    """The index after the `>` of the tag that starts `text`, passing over strings and braces."""
    depth = 0
    for part in _TAG_PART.finditer(text):
        depth += (part[0] == "{") - (part[0] == "}")
        if part[0] == ">" and not depth:
            return part.end()
    return None
