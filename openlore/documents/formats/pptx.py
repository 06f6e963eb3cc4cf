"""A PowerPoint file as Markdown: a section for each slide, with its tables and its notes."""

import posixpath
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from openlore.documents.formats import office, writing

DESCRIPTION = "a PowerPoint file"

_TITLES = ("title", "ctrTitle")
_REPEATED = ("sldNum", "dt", "ftr", "hdr", "sldImg")


def convert(data: bytes) -> str:
    """The text form of the file whose bytes are `data`."""
    with office.open_archive(data) as archive:
        main = "ppt/presentation.xml"
        parts = _related(archive, main)
        blocks: list[str] = []
        slides = fromstring(archive.read(main)).iterfind("{*}sldIdLst/{*}sldId")
        for number, slide in enumerate(slides, 1):
            blocks += _slide(archive, parts[_relationship(slide, "id")], number)
        return writing.document(blocks, **office.properties(archive))


def _related(archive: ZipFile, part: str) -> dict[str, str]:
    """By relationship id, the name of each part that `part` refers to."""
    folder, name = posixpath.split(part)
    try:
        listed = fromstring(archive.read(f"{folder}/_rels/{name}.rels"))
    except KeyError:
        return {}
    paths = {each.get("Id", ""): posixpath.join(folder, each.get("Target", "")) for each in listed}
    return {key: posixpath.normpath(path).lstrip("/") for key, path in paths.items()}


def _relationship(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _slide(archive: ZipFile, part: str, number: int) -> Iterator[str]:
    shapes = [*_shapes(fromstring(archive.read(part)).find("{*}cSld/{*}spTree"))]
    title = " ".join(_text(shape) for shape in shapes if _placeholder(shape) in _TITLES).strip()
    name = f"Slide {number}: {title}" if title else f"Slide {number}"
    yield writing.heading(2, writing.escape_tags(name), [f"#slide-{number}"])
    parts = _related(archive, part)
    for shape in shapes:
        if _placeholder(shape) not in (*_TITLES, *_REPEATED):
            yield _shape(archive, shape, parts)
    for notes in (path for path in parts.values() if path.startswith("ppt/notesSlides/")):
        found = _shapes(fromstring(archive.read(notes)).find("{*}cSld/{*}spTree"))
        text = "\n".join(_text(shape) for shape in found if _placeholder(shape) not in _REPEATED)
        if text.strip():
            yield "Notes: " + writing.escape_text(text.strip())


def _shapes(group: Element | None) -> Iterator[Element]:
    """From the top down. Shapes placed by the layout have no position, and come first."""
    for shape in sorted(group if group is not None else (), key=_position):
        kind = shape.tag.rpartition("}")[2]
        if kind == "grpSp":
            yield from _shapes(shape)
        elif kind == "AlternateContent":
            yield from _shapes(shape.find("*"))
        elif kind in ("sp", "graphicFrame", "pic"):
            yield shape


def _position(shape: Element) -> tuple[float, float]:
    offset = shape.find(".//{*}off")
    return (0, 0) if offset is None else (float(offset.get("y", 0)), float(offset.get("x", 0)))


def _placeholder(shape: Element) -> str | None:
    found = shape.find("*/{*}nvPr/{*}ph")
    return None if found is None else found.get("type", "body")


def _shape(archive: ZipFile, shape: Element, parts: dict[str, str]) -> str:
    if rows := shape.findall(".//{*}tbl/{*}tr"):
        cells = [
            [writing.escape_tags(_text(cell)) for cell in row.findall("{*}tc")] for row in rows
        ]
        return writing.table(cells)
    if (chart := shape.find(".//{*}chart")) is not None:
        return _chart(fromstring(archive.read(parts[_relationship(chart, "id")])))
    if (diagram := shape.find(".//{*}relIds")) is not None:
        shape = fromstring(archive.read(parts[_relationship(diagram, "dm")]))
    if shape.tag.endswith("}pic"):
        described = shape.find("*/{*}cNvPr[@descr]")
        text = "" if described is None else described.get("descr", "")
        return writing.escape_text(f"Picture: {text}") if text else ""
    lines = []
    for paragraph in shape.iterfind(".//{*}p"):
        if not (text := writing.escape_text(_paragraph(paragraph))):
            continue
        style = paragraph.find("{*}pPr")
        marks = {each.tag.rpartition("}")[2] for each in (style if style is not None else ())}
        is_item = _placeholder(shape) == "body" or marks & {"buChar", "buAutoNum"}
        level = 0 if style is None else min(int(style.get("lvl", 0)), 8)
        lines.append(f"{'  ' * level}- {text}" if is_item and "buNone" not in marks else text)
    return "\n".join(lines)


def _chart(chart: Element) -> str:
    """Its title, and a row for each series."""

    def values(series: Element, part: str) -> list[str]:
        return [writing.escape_tags(x.text or "") for x in series.iterfind(f"{{*}}{part}//{{*}}v")]

    series = chart.findall(".//{*}ser")
    rows = [[" ".join(values(each, "tx")), *values(each, "val")] for each in series]
    table = writing.table([["", *values(series[0], "cat")], *rows]) if series else ""
    return f"{writing.escape_text(_text(chart))}\n\n{table}".strip()


def _text(element: Element) -> str:
    return "\n".join(filter(None, map(_paragraph, element.iterfind(".//{*}p"))))


def _paragraph(paragraph: Element) -> str:
    pieces = (
        " " if each.tag.endswith("}br") else each.text or ""
        for each in paragraph.iter()
        if each.tag.endswith(("}t", "}br"))
    )
    return "".join(pieces).strip()
