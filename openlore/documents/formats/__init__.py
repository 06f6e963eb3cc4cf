"""Chooses the format of a file, and gives its document or its text form.

A format's module, and the library behind it, are imported on first use.
"""

from collections.abc import Callable
from importlib import import_module

from openlore.documents.errors import NotText, UnreadableDocument
from openlore.documents.model import Document
from openlore.documents.text import text_of

#: Raise it when any text form or section changes: caches and indexes are keyed by it.
FORMAT_VERSION = 1
#: Added to a file's name, it names the text form.
TEXT_FORM_SUFFIX = ".md"
MAX_CONVERTED_SIZE = 200 * 1024 * 1024

_BY_EXTENSION = {
    **dict.fromkeys(("md", "markdown", "mdx", "mdown", "mkd"), "markdown"),
    **dict.fromkeys(("rst", "rest"), "rst"),
    **dict.fromkeys(("adoc", "asciidoc"), "asciidoc"),
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **{extension: extension for extension in ("pdf", "docx", "pptx", "xlsx")},
    "ipynb": "notebook",
}
_BINARY = ("pdf", "docx", "pptx", "xlsx")
_CONVERTED = ("html", "notebook", *_BINARY)
_DATA_EXTENSIONS = (".json", ".yaml", ".yml")
_CLASSES = {"markdown": "MarkdownDocument", "rst": "RstDocument", "asciidoc": "AsciiDocDocument"}
# Starting a process would cost more than converting a small page does.
_LARGEST_IN_PROCESS = 256 * 1024


def format_of(name: str) -> str:
    """The format that a file's name tells, or `text` if it tells none."""
    name = name.rpartition("/")[2].lower()
    _, dot, extension = name.removesuffix(".txt").rpartition(".")
    found = _BY_EXTENSION.get(extension if dot else "", "text")
    # Sphinx publishes its sources as `page.rst.txt`, but `page.pdf.txt` is no PDF.
    return "text" if name.endswith(".txt") and found in _CONVERTED else found


def is_binary_format(name: str) -> bool:
    """Whether the name is that of a PDF or Office file, which has text only in its text form."""
    return name[-5:].lower().endswith((".pdf", ".docx", ".pptx", ".xlsx"))


def may_have_text_form(name: str) -> bool:
    """Whether `has_text_form` can be true for a file of this name."""
    return format_of(name) in _CONVERTED or name.lower().endswith(_DATA_EXTENSIONS)


def has_text_form(name: str, data: bytes) -> bool:
    """Whether the file is HTML, PDF, Office, a notebook or OpenAPI. Only the last needs `data`."""
    if not name.lower().endswith(_DATA_EXTENSIONS):
        return format_of(name) in _CONVERTED
    from openlore.documents.formats.sniffing import is_openapi

    return is_openapi(text_of(data) or "")


def text_form(name: str, data: bytes) -> str:
    """The Markdown of a file that `has_text_form`. Raises only `UnreadableDocument`."""
    found = format_of(name)
    module = import_module(f"{__name__}.{found if found in _CONVERTED else 'openapi'}")
    is_isolated = found in _BINARY or len(data) > _LARGEST_IN_PROCESS
    return _converted(lambda: module.convert(data), data, module.DESCRIPTION, is_isolated)


def pdf_text(data: bytes, first: int, last: int | None, keeps_layout: bool) -> str:
    """The plain text of some pages, each followed by a form feed. Raises `UnreadableDocument`."""
    from openlore.documents.formats.pdf import DESCRIPTION, plain_text

    return _converted(lambda: plain_text(data, first, last, keeps_layout), data, DESCRIPTION, True)


def _converted(convert: Callable[[], str], data: bytes, description: str, is_isolated: bool) -> str:
    def guarded() -> str:
        try:
            text = convert()
        except UnreadableDocument:
            raise
        except MemoryError:
            raise UnreadableDocument("it needs too much memory to convert") from None
        except RecursionError:
            raise UnreadableDocument("it is nested too deeply") from None
        except Exception as error:
            # Parsers raise anything on damaged input, and one file must not end a walk.
            raise UnreadableDocument(f"it is damaged, or not {description}") from error
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
        return text.encode("utf-8", "replace").decode()

    from openlore.documents.isolation import isolated

    if len(data) > MAX_CONVERTED_SIZE:
        raise too_large()
    try:
        return isolated(guarded) if is_isolated else guarded()
    except OSError:
        # The system has no room for another process.
        return guarded()


def too_large() -> UnreadableDocument:
    """The error for a file over `MAX_CONVERTED_SIZE`."""
    return UnreadableDocument(
        f"it is over {MAX_CONVERTED_SIZE >> 20} MiB, the most that is converted"
    )


def parse(name: str, data: bytes) -> Document:
    """The document in a file, or in its text form if it has one. Raises `UnreadableDocument`."""
    if has_text_form(name, data):
        return parse_text(name + TEXT_FORM_SUFFIX, text_form(name, data), is_converted=True)
    if (text := text_of(data)) is None:
        raise NotText
    return parse_text(name, text)


def parse_text(name: str, text: str, is_converted: bool = False) -> Document:
    """The document in `text`, which is as `text_of` gives it. Nothing is converted."""
    found = format_of(name)
    if found == "text" and (name.lower().endswith(".txt") or "." not in name.rpartition("/")[2]):
        from openlore.documents.formats.sniffing import markup_of

        found = markup_of(text)
    if found not in _CLASSES:
        return Document(name, text)
    kind: type[Document] = getattr(import_module(f"{__name__}.{found}"), _CLASSES[found])
    return kind(name, text, is_converted)


def load_common_formats() -> None:
    """Imports the light parsers ahead of use, so that forked workers share them."""
    for module in ("formats.markdown", "formats.rst", "formats.html", "includes", "yaml_values"):
        import_module(f"openlore.documents.{module}")
