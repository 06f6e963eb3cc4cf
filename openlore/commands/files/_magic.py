"""Identifies a file's type from its first bytes, with the descriptions of file(1)."""

import codecs
import csv
import json
import re
import struct
from collections.abc import Callable

from attrs import frozen

#: How much of a file is looked at.
SAMPLE_SIZE = 1024 * 1024
_TEXT_SAMPLE = 64 * 1024
_SYNTAX_SAMPLE = 8192
_LONG_LINE = 300
_CSV_ROWS = 10
_UNKNOWN = "application/octet-stream"


@frozen
class FileType:
    """A file's description, MIME type and character set."""

    description: str
    mime_type: str
    charset: str = "binary"


def _png(data: bytes) -> str:
    width, height, depth, colours, _, _, interlaced = struct.unpack_from(">II5B", data, 16)
    kinds = {0: " grayscale", 2: "/color RGB", 3: " colormap", 4: " gray+alpha", 6: "/color RGBA"}
    return (
        f"PNG image data, {width} x {height}, {depth}-bit{kinds.get(colours, '')}, "
        f"{'' if interlaced else 'non-'}interlaced"
    )


def _gif(data: bytes) -> str:
    width, height = struct.unpack_from("<HH", data, 6)
    return f"GIF image data, version {data[3:6].decode()}, {width} x {height}"


_SIGNATURES: tuple[tuple[bytes, str, str | Callable[[bytes], str]], ...] = (
    (rb"\x89PNG\r\n\x1a\n.{21}", "image/png", _png),
    (rb"GIF8[79]a.{4}", "image/gif", _gif),
    (rb"\xff\xd8\xff", "image/jpeg", "JPEG image data"),
    (rb"RIFF....WEBP", "image/webp", "RIFF (little-endian) data, Web/P image"),
    (
        rb"%PDF-\d\.\d",
        "application/pdf",
        lambda data: f"PDF document, version {data[5:8].decode()}",
    ),
    (rb"\0asm\x01\0\0\0", "application/wasm", "WebAssembly (wasm) binary module version 0x1 (MVP)"),
    (rb"\x1f\x8b", "application/gzip", "gzip compressed data"),
    (rb"PK\x03\x04", "application/zip", "Zip archive data"),
    (rb"SQLite format 3\0", "application/vnd.sqlite3", "SQLite 3.x database"),
    (rb"\x7fELF", "application/x-executable", "ELF"),
    (rb"(<\?xml .{0,4096}?)?<svg\b", "image/svg+xml", "SVG Scalable Vector Graphics image"),
)

_INTERPRETER = r"\A#! ?/(usr/)?(local/)?bin/(env +)?"
#: In a description, `{}` stands for the encoding. The first match wins.
_SYNTAXES = tuple(
    (re.compile(pattern, re.MULTILINE), mime_type, description)
    for pattern, mime_type, description in (
        (
            _INTERPRETER + r"bash\b",
            "text/x-shellscript",
            "Bourne-Again shell script, {} executable",
        ),
        (r"\A#! ?/bin/sh\b", "text/x-shellscript", "POSIX shell script, {} executable"),
        (_INTERPRETER + "python", "text/x-script.python", "Python script, {} executable"),
        (_INTERPRETER + "node", "application/javascript", "Node.js script executable, {}"),
        (_INTERPRETER + "perl", "text/x-perl", "Perl script text executable"),
        (_INTERPRETER + r"awk\b", "text/x-awk", "awk script, {} executable"),
        (r"\A<\?xml version=.1\.0", "text/xml", "XML 1.0 document, {}"),
        (
            r"(?i)<!doctype html|<(html|head|title|script|style|table)[ >]|<a href=",
            "text/html",
            "HTML document, {}",
        ),
        (r"\Adiff ", "text/x-diff", "diff output, {}"),
        (r"^--- .*\n\+\+\+ .*\n@@", "text/x-diff", "unified diff output, {}"),
        (
            r"^from [\w.]+ import |^[ \t]{0,50}def [a-zA-Z]{1,100} ?\([a-zA-Z, ]{1,255}\):$",
            "text/x-script.python",
            "Python script, {} executable",
        ),
        (r"^#include\b", "text/x-c", "C source, {}"),
        (r"<!--", "text/plain", "exported SGML document, {}"),
    )
)
_NEVER_IN_TEXT = re.compile("[\0-\x06\x0e-\x1a\x1c-\x1f\x7f]")
# The codecs are named here because a worker cannot import one later.
_UNICODE_FORMS = (
    (codecs.BOM_UTF8, codecs.utf_8_decode, "utf-8", "UTF-8 (with BOM)"),
    (codecs.BOM_UTF16_LE, codecs.utf_16_le_decode, "utf-16le", "UTF-16, little-endian"),
    (codecs.BOM_UTF16_BE, codecs.utf_16_be_decode, "utf-16be", "UTF-16, big-endian"),
    (b"", codecs.utf_8_decode, "utf-8", "UTF-8"),
)
_TERMINATORS = {"CRLF": "\r\n", "CR": "\r(?!\n)", "LF": "(?<!\r)\n", "NEL": "\x85"}


def identify(data: bytes) -> FileType:
    if len(data) < 2:
        description = "very short file (no magic)" if data else "empty"
        return FileType(description, _UNKNOWN if data else "application/x-empty")
    text, charset, encoding = _decoded(data[:_TEXT_SAMPLE])
    if _NEVER_IN_TEXT.search(text):
        charset = "binary"
    for signature, mime_type, describe in _SIGNATURES:
        if re.match(signature, data, re.DOTALL):
            description = describe if isinstance(describe, str) else describe(data)
            return FileType(description, mime_type, charset)
    if charset == "binary":
        return FileType("data", _UNKNOWN)
    if structured := _json(data) or _csv(text):
        return FileType(*structured, charset)
    mime_type, template = _syntax(text[:_SYNTAX_SAMPLE])
    remarks = _remarks(text) if "{}" in template else []
    return FileType(", ".join([template.replace("{}", encoding), *remarks]), mime_type, charset)


def _decoded(data: bytes) -> tuple[str, str, str]:
    """Decode a sample. Returns the text, its MIME charset and a description of its encoding."""
    if data.isascii():
        return data.decode(), "us-ascii", "ASCII text"
    for mark, decode, charset, name in _UNICODE_FORMS:
        if data.startswith(mark):
            try:
                return decode(data[len(mark) :])[0], charset, f"Unicode text, {name} text"
            except UnicodeDecodeError:
                continue
    if re.search(rb"[\x80-\x84\x86-\x9f]", data):
        return data.decode("latin-1"), "unknown-8bit", "Non-ISO extended-ASCII text"
    return data.decode("latin-1"), "iso-8859-1", "ISO-8859 text"


def _json(data: bytes) -> tuple[str, str] | None:
    text = data.decode("latin-1").strip()
    if not text.startswith(("{", "[")):
        return None
    decoder = json.JSONDecoder(strict=False)
    try:
        if not (rest := text[decoder.raw_decode(text)[1] :].lstrip()):
            return "JSON text data", "application/json"
        decoder.raw_decode(rest)
    except (ValueError, RecursionError):
        return None
    if rest[0] != text[0]:
        return None
    return "New Line Delimited JSON text data", "application/x-ndjson"


def _csv(text: str) -> tuple[str, str] | None:
    try:
        widths = [len(row) for row in csv.reader(text.split("\n", _CSV_ROWS)[:-1])]
    except csv.Error:
        return None
    is_table = len(widths) > 2 and len(set(widths)) == 1 and widths[0] > 1
    return ("CSV text", "text/csv") if is_table else None


def _syntax(text: str) -> tuple[str, str]:
    for pattern, mime_type, template in _SYNTAXES:
        if pattern.search(text):
            return mime_type, template
    if script := re.match(r"#! ?(?:/usr/bin/env +)?([ -z]+)", text):
        return "text/plain", f"a {script[1]} script, {{}} executable"
    return "text/plain", "{}"


def _remarks(text: str) -> list[str]:
    remarks = []
    if (longest := max(map(len, re.split("[\r\n\x85]", text)))) > _LONG_LINE:
        remarks.append(f"with very long lines ({longest})")
    ends = [name for name, pattern in _TERMINATORS.items() if re.search(pattern, text)]
    if ends != ["LF"]:
        remarks.append(f"with {', '.join(ends) or 'no'} line terminators")
    if "\x1b" in text:
        remarks.append("with escape sequences")
    if "\b" in text:
        remarks.append("with overstriking")
    return remarks
