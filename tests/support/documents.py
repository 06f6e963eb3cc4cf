"""Builds small PDF, Office and notebook files."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

_OFFICE = "http://schemas.openxmlformats.org"
_RELATIONSHIP = f"{_OFFICE}/officeDocument/2006/relationships"


def pdf(*pages, bookmarks=(), encrypted=False):
    """A page is a list of (x, y, size, text), or raw content. A bookmark is (title, page index)."""
    first_page, first_bookmark = 5, 5 + 2 * len(pages)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< /First {first_bookmark} 0 R >>" if bookmarks else "<< >>",
    ]
    for page in pages:
        content = page
        if not isinstance(page, str):
            content = "\n".join(f"BT /F {s} Tf {x} {y} Td ({text}) Tj ET" for x, y, s, text in page)
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            " /Resources << /Font << /F 3 0 R >> >> >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    for number, (title, index) in enumerate(bookmarks, 1):
        following = f"/Next {first_bookmark + number} 0 R" if number < len(bookmarks) else ""
        objects.append(
            f"<< /Title ({title}) /Dest [{first_page + 2 * index} 0 R /Fit] {following} >>"
        )
    data, table = b"%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{body}\nendobj\n".encode("cp1252")
    key = f"<{'ab' * 32}>"
    lock = f"/ID [{key} {key}] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >>"
    trailer = f"<< /Size {len(objects) + 1} /Root 1 0 R {lock if encrypted else ''} >>"
    ending = f"xref\n0 {len(objects) + 1}\n{table}trailer\n{trailer}\nstartxref\n{len(data)}\n%%EOF"
    return data + ending.encode()


def one_line_pdf(text):
    return pdf([(72, 700, 11, text)])


def archive(parts):
    data = BytesIO()
    with ZipFile(data, "w", ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return data.getvalue()


def docx(*blocks):
    """A block is (style name or None, text), or a table as a list of rows."""

    def paragraph(style, text):
        chosen = f'<w:pPr><w:pStyle w:val="{style.replace(" ", "")}"/></w:pPr>' if style else ""
        return f"<w:p>{chosen}<w:r><w:t>{text}</w:t></w:r></w:p>"

    def table(rows):
        cells = ("".join(f"<w:tc>{paragraph(None, cell)}</w:tc>" for cell in row) for row in rows)
        return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"

    space = f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main"'
    body = "".join(table(b) if isinstance(b, list) else paragraph(*b) for b in blocks)
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{b[0].replace(" ", "")}">'
        f'<w:name w:val="{b[0]}"/></w:style>'
        for b in blocks
        if isinstance(b[0], str)
    )
    return archive(
        {
            "word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {space}>{styles}</w:styles>",
        }
    )


def pptx(*slides):
    """A slide is (title, bullets, notes). The parts are stored in the reverse of their order."""
    spaces = (
        f'xmlns:p="{_OFFICE}/presentationml/2006/main" xmlns:a="{_OFFICE}/drawingml/2006/main" '
        f'xmlns:r="{_RELATIONSHIP}"'
    )

    def page(**texts):
        shapes = "".join(
            f'<p:sp><p:nvSpPr><p:nvPr><p:ph type="{kind}"/></p:nvPr></p:nvSpPr><p:txBody>'
            + "".join(f"<a:p><a:r><a:t>{line}</a:t></a:r></a:p>" for line in lines)
            + "</p:txBody></p:sp>"
            for kind, lines in texts.items()
        )
        return f"<p:sld {spaces}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>"

    def related(targets):
        items = "".join(f'<Relationship Id="r{n}" Target="{to}"/>' for n, to in targets.items())
        return f"<Relationships>{items}</Relationships>"

    numbers = range(len(slides), 0, -1)
    listed = "".join(f'<p:sldId id="{n}" r:id="r{n}"/>' for n in numbers)
    parts = {
        "ppt/presentation.xml": f"<p:p {spaces}><p:sldIdLst>{listed}</p:sldIdLst></p:p>",
        "ppt/_rels/presentation.xml.rels": related({n: f"slides/slide{n}.xml" for n in numbers}),
    }
    for n, (title, bullets, notes) in zip(numbers, slides, strict=True):
        parts[f"ppt/slides/slide{n}.xml"] = page(body=bullets, title=[title], sldNum=["9"])
        parts[f"ppt/slides/_rels/slide{n}.xml.rels"] = related({1: f"../notesSlides/n{n}.xml"})
        parts[f"ppt/notesSlides/n{n}.xml"] = page(body=[notes])
    return archive(parts)


def xlsx(**sheets):
    from openpyxl import Workbook

    book, data = Workbook(), BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def notebook(*cells):
    return json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}).encode()
