"""The text and lines of a file, whatever its encoding and line ends."""

from typing import Any, Protocol

from openlore.base.text import encoding_of


def text_of(data: bytes) -> str | None:
    """The text, without a byte order mark and with `\\n` ending its lines. None if binary."""
    if (encoding := encoding_of(data)) is None:
        return None
    text = data.decode(encoding, "replace").removeprefix("\ufeff").replace("\0", "\ufffd")
    if "\r" not in text:
        return text
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


class Openable(Protocol):
    """A file that opens for reading bytes."""

    def open(self) -> Any: ...


def read_text(file: Openable, limit: int) -> tuple[str | None, bool]:
    """The text of up to `limit` bytes (None for a binary file), and whether there is more."""
    data = bytearray()
    with file.open() as reader:
        while len(data) <= limit and (chunk := reader.read(limit + 1 - len(data))):
            data += chunk
    text, cut = text_of(bytes(data)), len(data) > limit
    if text and cut:
        text = text[: text.rfind("\n") + 1] or text
    return text, cut


def lines_of(text: str) -> list[str]:
    """The lines without their ends. Only `\\n` ends one, as for sed and grep."""
    return text.removesuffix("\n").split("\n") if text else []


def word_set(text: str) -> frozenset[str]:
    """The words of `text`, for writing a long set of names compactly."""
    return frozenset(text.split())
