"""`pdftotext`, with the options of Poppler's that agents use."""

from collections.abc import Sequence

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import UsageError
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import pdf_text
from openlore.vfs.errors import describe

_FLAGS = ("-layout", "-raw", "-nopgbrk", "-q")
_WITH_VALUE = ("-f", "-l", "-enc", "-eol")
_CANNOT_READ, _CANNOT_WRITE, _OTHER_ERROR = 1, 2, 99


@command(
    "pdftotext",
    "Print the text of a PDF.",
    "[-f FIRST] [-l LAST] [-layout] [-raw] [-nopgbrk] [-q] FILE [OUTPUT]",
    details="OUTPUT is `-` for standard output; by default it is FILE with .txt for .pdf. -f and "
    "-l choose pages, -layout keeps columns apart, and -nopgbrk leaves out the form feed after "
    "each page. `cat FILE.md` gives the same text as Markdown, with headings and page numbers.",
    raw=True,
    shows_content=True,
    error_status=_OTHER_ERROR,
)
def pdftotext(context: Context) -> None:
    if {"-h", "-help", "--help"} & {*context.arguments}:
        context.write(pdftotext.help())
        return
    options, (word, *rest) = _parse(context.arguments)
    first, last = max(_page(options, "-f"), 1), _page(options, "-l") or None
    try:
        text = pdf_text(context.read(word), first, last, "-layout" in options)
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}", _CANNOT_READ) from None
    except UnreadableDocument as error:
        raise Failure(f"{word}: {error}", _CANNOT_READ) from None
    if not text:
        raise Failure(f"{word}: it has no pages in that range")
    data = (text.replace("\f", "") if "-nopgbrk" in options else text).encode()
    stem = word[:-4] if word.lower().endswith(".pdf") else word
    output = rest[0] if rest else "-" if word == "-" else f"{stem}.txt"
    if output == "-":
        context.write(data)
        return
    try:
        with context.create(output) as writer:
            writer.write(data)
    except OSError as error:
        hint = "" if rest else f"; to print the text, run `pdftotext {word} -`"
        raise Failure(f"{output}: {describe(error)}{hint}", _CANNOT_WRITE) from None


def _parse(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Its long options have one dash, which the shared parser does not read."""
    options: dict[str, str] = {}
    operands: list[str] = []
    words = iter(arguments)
    for word in words:
        if word in _FLAGS:
            options[word] = ""
        elif word in _WITH_VALUE:
            options[word] = next(words, "")
        elif word == "--":
            operands += words
        elif word.startswith("-") and word != "-":
            raise UsageError(f"unsupported option '{word}'")
        else:
            operands.append(word)
    if options.get("-enc", "UTF-8").upper() != "UTF-8" or options.get("-eol", "unix") != "unix":
        raise UsageError("the output is always UTF-8, with Unix line ends")
    if not 1 <= len(operands) <= 2:
        raise UsageError(f"extra operand '{operands[2]}'" if operands else "missing FILE")
    return options, operands


def _page(options: dict[str, str], option: str) -> int:
    text = options.get(option, "0")
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise UsageError(f"{option} takes a page number: '{text}'")
    return int(text)
