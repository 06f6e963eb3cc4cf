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
    """A file's last extension in lower case, without its dot; empty if it has none."""
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def quoted(path: str) -> str:
    """A path as part of a URL. Bytes that are not UTF-8 survive."""
    return quote(encode(path))


def unquoted(text: str | bytes) -> str:
    """The reverse of `quoted`."""
    return decode(unquote_to_bytes(text))


def page_url(path: str, is_directory: bool = False) -> str:
    """The address of a path's page in the reader, from the site's root."""
    return READER + quoted(path.rstrip("/")) + ("/" if is_directory else "")


def edit_url(path: str) -> str:
    return EDITOR + quoted(path)


def raw_url(path: str) -> str:
    """The address of a file's own bytes."""
    return f"{page_url(path)}?raw=1"
