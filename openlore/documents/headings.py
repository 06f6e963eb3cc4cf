"""The headings of Markdown, reStructuredText and AsciiDoc, with the lines that each one governs.

The lines are scanned, not parsed: this runs over every indexed file, and a parser is far slower.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import attrs

_ATX = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*))?")
_FENCE = re.compile(r"( *(?:[-*+] +|\d+[.)] +)?)(`{3,}(?!.*`)|~{3,})")
_SETEXT = re.compile(r" {0,3}(?:=+|-+)[ \t]*")
_RULE = re.compile(r" {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}")
_CONTAINER = re.compile(r" {0,3}(?:[-*+](?:\s|$)|\d{1,9}[.)](?:\s|$)|>|\||</?[A-Za-z])")
_RAW_HTML = re.compile(r" {0,3}<(?:!--|(pre|script|style|textarea)\b)", re.I)
_ANCHOR = re.compile(r"\{#[\w-]+\}$")
_ADORNMENTS = frozenset("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
_ASCIIDOC = re.compile(r"(={1,6}) +(\S.*)")
_ASCIIDOC_FENCE = re.compile(r"-{4,}|\.{4,}|/{4,}|\+{4,}|```")

#: The index of its first line, its level and its text.
_Mark = tuple[int, int, str]
_Scanner = Callable[[Sequence[str], int], Iterator[_Mark]]


@attrs.frozen
class Heading:
    level: int
    text: str
    #: Inclusive and from 1. The range holds the heading and its subsections.
    start_line: int
    end_line: int


def headings_of(name: str, lines: Sequence[str], skip: int = 0) -> list[Heading]:
    """`name` tells the format. The first `skip` lines are front matter."""
    marks: list[_Mark] = []
    for scan in _scanners(name):
        if len(found := list(scan(lines, skip))) > len(marks):
            marks = found
    ends = [len(lines)] * len(marks)
    unfinished: list[int] = []
    for number, (index, level, _) in enumerate(marks):
        while unfinished and marks[unfinished[-1]][1] >= level:
            ends[unfinished.pop()] = index
        unfinished.append(number)
    return [
        Heading(level, " ".join(text.split()), index + 1, end)
        for (index, level, text), end in zip(marks, ends, strict=True)
    ]


def _scanners(name: str) -> list[_Scanner]:
    # Sphinx publishes its sources as `page.rst.txt`.
    _, dot, suffix = name.rpartition("/")[2].lower().removesuffix(".txt").rpartition(".")
    if known := _BY_SUFFIX.get(suffix if dot else ""):
        return [known]
    return [_restructured, _markdown] if not dot or name.lower().endswith(".txt") else []


def _markdown(lines: Sequence[str], index: int) -> Iterator[_Mark]:
    # Where the present paragraph began, and whether it lies in a list, a quotation or a table.
    paragraph: int | None = None
    contained = False
    while index < len(lines):
        line = lines[index]
        ends_paragraph = True
        if line[:1].isalpha():
            ends_paragraph = False
        elif not line.strip():
            pass
        elif atx := _ATX.fullmatch(line):
            yield index, len(atx[1]), _without_closing(atx[2] or "")
        elif fence := _FENCE.match(line):
            index = _fence_end(lines, index, fence[2], len(fence[1]))
        elif raw := _RAW_HTML.match(line):
            closing = f"</{raw[1].lower()}>" if raw[1] else "-->"
            while index < len(lines) and closing not in lines[index].lower():
                index += 1
        elif paragraph is not None and not contained and _SETEXT.fullmatch(line):
            yield paragraph, 1 if "=" in line else 2, " ".join(lines[paragraph:index])
        elif not _RULE.fullmatch(line):
            contained = contained or bool(_CONTAINER.match(line))
            ends_paragraph = paragraph is None and line.startswith(("    ", "\t"))
        if ends_paragraph:
            paragraph, contained = None, False
        elif paragraph is None:
            paragraph = index
        index += 1


def _without_closing(text: str) -> str:
    text = text.rstrip()
    bare = text.rstrip("#")
    return _ANCHOR.sub("", bare if bare[-1:] in ("", " ", "\t") else text)


def _fence_end(lines: Sequence[str], opening: int, fence: str, indent: int) -> int:
    for index in range(opening + 1, len(lines)):
        line = lines[index]
        if fence in line and not line.strip().strip(fence[0]) and line.index(fence) < indent + 4:
            return index
        # A fence that is this far in lies in a list item, and ends with it.
        if indent > 3 and line[:1].strip():
            return index - 1
    return len(lines)


def _restructured(lines: Sequence[str], skip: int) -> Iterator[_Mark]:
    """A style of adornment takes the next level when it first appears."""
    levels: dict[tuple[str, bool], int] = {}
    free = skip
    for index in [i for i, line in enumerate(lines) if line[:1] in _ADORNMENTS]:
        if index <= free or not _is_adornment(under := lines[index].rstrip()):
            continue
        title = lines[index - 1].rstrip()
        if not title or _is_adornment(title) or len(under) < min(len(title.strip()), 4):
            continue
        overlined = index - 2 >= free and lines[index - 2].rstrip() == under
        start = index - 1 - overlined
        if not overlined and (title[0].isspace() or (start > free and lines[start - 1].strip())):
            continue
        yield start, levels.setdefault((under[0], overlined), len(levels) + 1), title
        free = index + 1


def _is_adornment(line: str) -> bool:
    return line[:1] in _ADORNMENTS and not line.strip(line[0]) and line not in ("::", "..")


def _asciidoc(lines: Sequence[str], skip: int) -> Iterator[_Mark]:
    fence = None
    for index in range(skip, len(lines)):
        line = lines[index].rstrip()
        if fence:
            fence = None if line == fence else fence
        elif opening := _ASCIIDOC_FENCE.match(line):
            fence = opening[0]
        elif title := _ASCIIDOC.fullmatch(line):
            yield index, len(title[1]), title[2]


_BY_SUFFIX: dict[str, _Scanner] = {
    **dict.fromkeys(("md", "markdown", "mdx", "mdown", "mkd"), _markdown),
    **dict.fromkeys(("rst", "rest"), _restructured),
    **dict.fromkeys(("adoc", "asciidoc"), _asciidoc),
}
