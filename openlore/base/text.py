"""Conversions between bytes and text, and plain-text formatting for messages."""

import codecs
from collections.abc import Sequence
from datetime import UTC, datetime

# Windows-1252 is the only single-byte encoding here: a short file cannot tell two of them apart.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)


def encode(text: str) -> bytes:
    """The reverse of `decode`."""
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    """UTF-8 without loss, for names and shell data: invalid bytes become lone surrogates."""
    return data.decode("utf-8", "surrogateescape")


def is_utf8(data: bytes) -> bool:
    if data.isascii():
        return True
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def to_text(data: bytes) -> str:
    """The text of a file in whatever encoding it was saved, without a byte order mark.

    Line ends are kept. It never fails: bytes that fit no encoding become U+FFFD.
    """
    return data.decode(encoding_of(data) or "utf-8", "replace").removeprefix("\ufeff")


def encoding_of(data: bytes) -> str | None:
    """The name of the codec that a file was saved with, or None if the file is binary.

    The codec keeps a byte order mark as a leading U+FEFF, so an edit that decodes and encodes with
    it preserves the mark and the byte order.
    """
    text = data.decode("utf-8", "replace")
    # UTF-8, perhaps with a few damaged bytes, is nearly every file: spare it the detector's import.
    damaged = text.count("\ufffd") - data.count("\ufffd".encode()) if "\ufffd" in text else 0
    if "\0" not in text and 4 * damaged <= len(data) - len(text):
        return "utf-8"
    import chardet

    # The detector reads only so far, so start it near the first byte that is not UTF-8.
    start = 0 if "\0" in text else max(text.find("\ufffd") - 1024, 0)
    name = chardet.detect(data[start:], include_encodings=_ENCODINGS, compat_names=False)[
        "encoding"
    ]
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if data.startswith(codecs.BOM_UTF16_LE) else f"{name}-be"
    return name and name.removesuffix("-sig")


def printable(text: str, keep: str = "") -> str:
    """`text` with control characters escaped, but for those in `keep`."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in keep else char.encode("unicode_escape").decode()
        for char in text
    )


def table(rows: Sequence[Sequence[object]]) -> str:
    """Columns two spaces apart."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


def timestamp(seconds: float) -> str:
    """RFC 3339, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
