"""Expands the lines by which one document takes in another file, or a part of it.

Covers MkDocs snippets, `{* … *}`, VitePress, Docusaurus partials, MyST, Sphinx and AsciiDoc.
"""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from textwrap import dedent

import attrs

from openlore.documents.formats import parse_text, writing
from openlore.documents.front_matter import FrontMatter
from openlore.documents.model import Document
from openlore.documents.text import lines_of

MAX_DEPTH = 16
MAX_INCLUDES = 2000
MAX_ADDED = 8 * 1024 * 1024

#: Given the including file's path and a target as written, the target's path and text.
#: None if the caller cannot read such a file, for whatever reason.
ReadTarget = Callable[[str, str], tuple[str, str] | None]

_SIGNS = ("8<-", "{* ", "{!", "<<<", "include", '.md"', ".md'", '.mdx"', ".mdx'")
_SNIPPET = re.compile(r"-+8<-+(?:\s+([\"'])(.+)\1)?")
_MARKER = re.compile(r"-+8<-+\s+\[\s*(start|end)\s*:\s*([\w-]+)\s*\]")
_CODE_INCLUDE = re.compile(r"\{\*\s+(\S+)(.*)\*\}")
_BANG_INCLUDE = re.compile(r"\{!>?\+?-?\s*([^\s!\[]+)(.*?)!(?:\s*lines=([\d\s-]+))?\}")
_MACRO = re.compile(r"\{%-?\s*include(?:-markdown)?\s+[\"']([^\"']+)[\"'](.*?)-?%\}")
_VITEPRESS = re.compile(
    r"(?:(<<<)|<!--\s*@include:)\s*([^\s#{\[]+?)(?:#([\w-]+))?(?:\s*\{([^}]*)\})?\s*(\[.*\])?(?:\s*-->)?"
)
_PARTIAL = re.compile(r"^import\s+(\w+)\s+from\s+['\"]([^'\"]+\.mdx?)['\"]", re.M)
_MYST = re.compile(r"(`{3,}|:{3,})\{(include|literalinclude)\}\s+(\S+)")
_SPHINX = re.compile(r"\.\. +(include|literalinclude):: *([^<\s].*)")
_ASCIIDOC = re.compile(r"include::([^\[]+)\[(.*)\]")
_OPTION = re.compile(r"\s*:([\w-]+):\s*(.*)")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")


@attrs.frozen
class _Include:
    """What one include asks for."""

    target: str
    #: How many lines it is written on.
    length: int = 1
    #: Which lines to take, in Sphinx's options, and `region`.
    options: dict[str, str] = attrs.Factory(dict)
    #: If the target is shown as code, what follows the opening fence.
    language: str | None = None


class _NotIncluded(Exception):
    """The message is the note that the reader gets."""


def expand(document: Document, read: ReadTarget) -> Document:
    """The document with its includes in place; itself if it has none. Its `name` is its path.

    An include that cannot be expanded stays as it is, followed by a note.
    """
    if document.is_converted or document.format == "text" or not _has_signs(document.text):
        return document
    numbered = [*_Expander(document, read).lines(document.lines, (document.name,))]
    lines = [line for _, line in numbered]
    if lines == document.lines:
        return document
    expanded = type(document)(document.name, "\n".join(lines) + "\n")
    expanded.origins = [number for number, _ in numbered]
    return expanded


def _has_signs(text: str) -> bool:
    return any(sign in text for sign in _SIGNS)


class _Expander:
    """Expands the includes of one page, and counts them against the limits."""

    def __init__(self, document: Document, read: ReadTarget) -> None:
        self._format = document.format
        self._read = read
        self._room = MAX_ADDED
        self._count = 0
        self._attributes = dict(re.findall(r"^:([\w-]+): +(.*\S)", document.text, re.M))

    def lines(self, lines: Sequence[str], chain: tuple[str, ...]) -> Iterator[tuple[int, str]]:
        """Each resulting line, with its source line's number. `chain` ends in their file."""
        find = {"rst": _in_rst, "asciidoc": self._in_asciidoc}.get(self._format, _in_markdown)
        position = 0
        for index, include, in_code in find(lines):
            yield from enumerate(lines[position:index], position + 1)
            position = index + include.length
            indent = lines[index][: -len(lines[index].lstrip())]
            try:
                found = self._included(include, chain)
            except _NotIncluded as reason:
                yield from enumerate(lines[index:position], index + 1)
                note = f"(not included: {reason})"
                found = [note] if in_code else ["", note, ""]
                index = position - 1
            yield from ((index + 1, indent + line if line else "") for line in found)
        yield from enumerate(lines[position:], position + 1)

    def _included(self, include: _Include, chain: tuple[str, ...]) -> list[str]:
        self._count += 1
        if len(chain) > MAX_DEPTH or self._count > MAX_INCLUDES or self._room < 0:
            raise _NotIncluded("this page is past the limits on includes")
        if not include.target:
            return []
        if (found := self._read(chain[-1], include.target)) is None:
            raise _NotIncluded("no such file is served")
        path, text = found
        self._room -= len(text)
        if include.language is None and not include.options and path.endswith((".md", ".mdx")):
            text = text[FrontMatter.of(text).length :]
        lines = _selected(lines_of(text), include.options, path)
        if include.language is not None:
            language = include.language or posixpath.splitext(path)[1][1:]
            return self._as_code(lines, language, include.options.get("caption"))
        # A file may take in a part of itself.
        place = path if not include.options else f"{include.options}\0{path}"
        if place in chain:
            raise _NotIncluded(f"{include.target} includes itself, directly or through others")
        if _has_signs(text):
            lines = [line for _, line in self.lines(lines, (*chain[:-1], chain[-1], place, path))]
        return _shifted(lines, include.options.get("leveloffset", ""))

    def _as_code(self, lines: list[str], language: str, caption: str | None) -> list[str]:
        if self._format != "rst":
            return writing.fenced("\n".join(lines), language).split("\n")
        options = [f"   :caption: {caption}"] if caption else []
        return [f".. code-block:: {language}", *options, "", *(x and f"   {x}" for x in lines)]

    def _in_asciidoc(self, lines: Sequence[str]) -> Iterator[tuple[int, _Include, bool]]:
        for index, line in enumerate(lines):
            if line.startswith("include::") and (match := _ASCIIDOC.fullmatch(line.rstrip())):
                target = re.sub(
                    r"\{([\w-]+)\}", lambda m: self._attributes.get(m[1], "."), match[1]
                )
                # Antora names a family of files, which is a folder of the module.
                target = re.sub(r"^(partial|example|page)\$", r"\1s/", target)
                given = re.findall(r"(\w+)=(?:\"([^\"]*)\"|([^,]*))", match[2])
                options = {key: quoted or bare for key, quoted, bare in given}
                if tags := options.get("tags") or options.get("tag"):
                    options["region"] = tags
                if "lines" in options:
                    options["lines"] = options["lines"].replace("..-1", "..").replace("..", "-")
                yield index, _Include(target, 1, options), True


def _in_markdown(lines: Sequence[str]) -> Iterator[tuple[int, _Include, bool]]:
    """The index of each include, what it asks for, and whether it lies in a code block."""
    partials = dict(_PARTIAL.findall("\n".join(lines)))
    fence, in_block, free = "", False, 0
    for index, line in enumerate(lines):
        if index < free or not (text := line.strip()) or len(text) > 1000:
            continue
        include = None
        if snippet := _SNIPPET.fullmatch(text):
            in_block ^= not snippet[2]
            include = _snippet(snippet[2] or "")
        elif in_block:
            include = _snippet("" if text.startswith(";") else text)
        elif bang := _BANG_INCLUDE.fullmatch(text):
            include = _Include(bang[1], 1, _line_ranges(bang[2], bang[3]))
        elif macro := _MACRO.fullmatch(text):
            bounds = re.findall(r"\b(start|end)=[\"'](.*?)[\"']", macro[2])
            names = {"start": "start-after", "end": "end-before"}
            include = _Include(macro[1], 1, {names[key]: value for key, value in bounds})
        elif fence:
            fence = "" if text.startswith(fence) and not text.strip(fence[0]) else fence
        elif myst := _MYST.fullmatch(text):
            include = _directive(myst[2], myst[3], lines, index)
            is_closed = "".join(lines[index + include.length :][:1]).strip() == myst[1]
            include = attrs.evolve(include, length=include.length + is_closed)
        elif opening := _FENCE.match(text):
            fence = opening[0]
        else:
            include = _outside_code(text, partials)
        if include:
            free = index + include.length
            yield index, include, bool(fence)


def _outside_code(text: str, partials: dict[str, str]) -> _Include | None:
    if match := _CODE_INCLUDE.fullmatch(text):
        return _Include(match[1], 1, _line_ranges(match[2]), "")
    if match := _VITEPRESS.fullmatch(text):
        is_code, target, region, braces, title = match.groups()
        options = {"region": region} if region else {}
        if not is_code:
            return _Include(
                target, 1, options | ({"lines": braces.replace(",", "-")} if braces else {})
            )
        # Here the braces hold lines to highlight, and a language.
        named = re.search(r"[a-z][\w#+]*", braces or "")
        language = named[0] if named else posixpath.splitext(target)[1][1:]
        return _Include(
            target, 1, options, f"{language} {title or f'[{posixpath.basename(target)}]'}"
        )
    if (match := re.fullmatch(r"<(\w+)(?:\s[^<>]*)?/>", text)) and match[1] in partials:
        return _Include(partials[match[1]])
    return None


def _snippet(text: str) -> _Include:
    """`file`, `file:2:5,8:9` or `file:name`."""
    target, _, part = text.partition(":")
    if re.fullmatch(r"[\d:,]+", part):
        spans = (span if ":" in span else f"{span}:" for span in part.split(","))
        return _Include(target, 1, {"lines": ",".join(spans).replace(":", "-")})
    return _Include(target, 1, {"region": part} if part else {})


def _line_ranges(text: str, plain: str | None = None) -> dict[str, str]:
    match = re.search(r"\bln[\[:]([\d:,\s-]+)", text)
    ranges = match[1].replace(":", "-") if match else plain
    return {"lines": ranges} if ranges else {}


def _in_rst(lines: Sequence[str]) -> Iterator[tuple[int, _Include, bool]]:
    from openlore.documents.formats.rst import verbatim_ranges

    examples = verbatim_ranges(lines)
    for index, line in enumerate(lines):
        match = "include::" in line and _SPHINX.fullmatch(line.strip())
        if match and not any(start <= index < end for start, end in examples):
            yield index, _directive(match[1], match[2], lines, index), False


def _directive(name: str, target: str, lines: Sequence[str], index: int) -> _Include:
    options, end = {}, index + 1
    while end < len(lines) and (option := _OPTION.fullmatch(lines[end])):
        options[option[1]] = option[2].strip()
        end += 1
    is_code = name == "literalinclude" or "literal" in options or "code" in options
    language = options.get("language") or options.get("code") or ""
    return _Include(target, end - index, options, language if is_code else None)


def _selected(lines: list[str], options: dict[str, str], path: str) -> list[str]:
    """The lines that `options` ask for, taken in the order that Sphinx applies them."""
    if "pyobject" in options:
        lines = _python_object(lines, options["pyobject"])
    if "region" in options:
        lines = _region(lines, options["region"], path)
    first, last = (options.get(key, "") for key in ("start-line", "end-line"))
    lines = lines[_integer(first) : _integer(last)]
    for key, past in (("start-at", 0), ("start-after", 1)):
        if key in options:
            lines = lines[_index_of(lines, options[key]) + past :]
    for key, past in (("end-at", 1), ("end-before", 0)):
        if key in options:
            lines = lines[: _index_of(lines, options[key]) + past]
    if "lines" in options:
        spans = re.findall(r"(\d{0,9})(-?)(\d{0,9})", options["lines"])[:200]
        lines = [
            line
            for start, dash, end in spans
            if start or end
            for line in lines[max(int(start or 1) - 1, 0) : _integer(end if dash else start)]
        ]
    lines = [line for line in lines if "8<" not in line or not _MARKER.search(line)]
    return lines_of(dedent("\n".join(lines))) if {"dedent", "region"} & {*options} else lines


def _integer(text: str) -> int | None:
    return int(text) if re.fullmatch(r"-?\d{1,9}", text) else None


def _index_of(lines: list[str], text: str) -> int:
    for index, line in enumerate(lines):
        if text in line or text.strip("\"'") in line:
            return index
    raise _NotIncluded("the file has no such part")


def _region(lines: list[str], names: str, path: str) -> list[str]:
    """The lines between markers of MkDocs, VitePress or AsciiDoc, or else a Markdown section."""
    wanted = "|".join(re.escape(name) for name in re.split("[;,]", names) if name[:1] != "!")
    name = rf"(?:{wanted})(?![\w-])"
    start = re.compile(rf"8<-+\s+\[\s*start\s*:\s*{name}|#\s?region\s+{name}|\btag::{name}")
    end = re.compile(rf"8<-+\s+\[\s*end\s*:\s*{name}|#\s?endregion(?:\s+{name}|\W*$)|\bend::{name}")
    found, is_inside, is_present = [], False, False
    for line in lines:
        if start.search(line):
            is_inside = is_present = True
        elif end.search(line):
            is_inside = False
        elif is_inside and not re.search(r"\b(?:tag|end)::[\w-]+\[\]", line):
            found.append(line)
    if is_present:
        return found
    for section in parse_text(path, "\n".join(lines)).sections:
        if section.anchor == names:
            return lines[section.body_line - 1 : section.end_line]
    raise _NotIncluded("the file has no such part")


def _python_object(lines: list[str], name: str) -> list[str]:
    try:
        node: ast.AST = ast.parse("\n".join(lines))
        for part in name.split("."):
            node = next(x for x in ast.iter_child_nodes(node) if getattr(x, "name", "") == part)
    except (SyntaxError, ValueError, RecursionError, StopIteration):
        raise _NotIncluded("the file has no such part") from None
    assert isinstance(node, ast.stmt)
    start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return lines[start - 1 : node.end_lineno]


def _shifted(lines: list[str], offset: str) -> list[str]:
    """AsciiDoc's titles, moved down by `leveloffset`."""
    by = min(_integer(offset.lstrip("+")) or 0, 5)
    return [re.sub(r"^(?==+ \S)", "=" * by, line) for line in lines] if by > 0 else lines
