"""What Word, PowerPoint and Excel files share: a ZIP archive of XML parts."""

from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile

from openlore.documents.errors import UnreadableDocument

MAX_UNPACKED = 256 * 1024 * 1024
# A file with a password is a compound file that holds the archive, as the old formats are.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_NEVER_READ = ("word/media/", "ppt/media/", "xl/media/")


def open_archive(data: bytes) -> ZipFile:
    """Refuses an archive whose parts, media aside, unpack past the limit."""
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableDocument("it is encrypted, and needs a password")
        raise UnreadableDocument("it is encrypted, or in the format of Office 2003 or before")
    archive = ZipFile(BytesIO(data))
    parts = [part for part in archive.infolist() if not part.filename.startswith(_NEVER_READ)]
    if any(part.flag_bits & 1 for part in parts):
        raise UnreadableDocument("it is encrypted, and needs a password")
    # zipfile never gives more than a part's stated size.
    if sum(part.file_size for part in parts) > MAX_UNPACKED:
        raise UnreadableDocument(f"it unpacks to over {MAX_UNPACKED >> 20} MiB, which is the limit")
    return archive


def properties(archive: ZipFile) -> dict[str, str | None]:
    """The title and description, for front matter."""
    try:
        core = ElementTree.fromstring(archive.read("docProps/core.xml"))
    except (KeyError, ElementTree.ParseError):
        return {}
    return {key: core.findtext(f"{{*}}{key}") for key in ("title", "description")}
