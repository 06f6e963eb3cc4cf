"""Converts between paths in a view and the reader's URLs, and tells a file's type by its name."""

from urllib.parse import quote, unquote_to_bytes

from openlore.base.text import decode, encode

READER = "/lore"
EDITOR = "/edit"

IMAGE_TYPES = {
    "avif": "image/avif",
    "gif": "image/gif",
    "ico": "image/x-icon",
    "jpeg": "image/jpeg",
    "jpg": "image/jpeg",
    "png": "image/png",
    "svg": "image/svg+xml",
    "webp": "image/webp",
}


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def quoted(path: str) -> str:
    return quote(encode(path))


def unquoted(text: str | bytes) -> str:
    return decode(unquote_to_bytes(text))


def page_url(path: str, is_directory: bool = False) -> str:
    return READER + quoted(path.rstrip("/")) + ("/" if is_directory else "")


def edit_url(path: str) -> str:
    return EDITOR + quoted(path)


def raw_url(path: str) -> str:
    return f"{page_url(path)}?raw=1"
