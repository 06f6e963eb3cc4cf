"""`cat`."""

import shlex

from openlore.base.text import encoding_of
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._quoting import quoted_if_needed
from openlore.commands.options import Option, Options
from openlore.documents.formats import TEXT_FORM_SUFFIX, is_binary_format
from openlore.vfs.streams import Reader, Writer


@command(
    "cat",
    "Print files, one after another.",
    "[OPTION]... [FILE]...",
    [
        Option("-A, --show-all", "the same as -vET"),
        Option("-b, --number-nonblank", "number the lines that are not empty"),
        Option("-e", "the same as -vE"),
        Option("-E, --show-ends", "put $ at the end of each line"),
        Option("-n, --number", "number all lines"),
        Option("-s, --squeeze-blank", "print one empty line for each run of them"),
        Option("-t", "the same as -vT"),
        Option("-T, --show-tabs", "show a tab as ^I"),
        Option("-u", "do not buffer (always so)"),
        Option("-v, --show-nonprinting", "show control and non-ASCII bytes as ^X and M-X"),
    ],
    shows_content=True,
)
def cat(context: Context) -> None:
    plain = all(given.key == "u" for given in context.options)
    decorator = None if plain else _Decorator(context.options)
    for word in context.operands or ["-"]:
        try:
            reader = context.open(word)
        except OSError as error:
            context.error(quoted_if_needed(word), error)
            continue
        with reader:
            if _feeds_itself(reader, context.stdout):
                context.error(f"{quoted_if_needed(word)}: input file is output file")
                continue
            if plain and _is_read_as_text(context) and (notice := _binary_notice(word, reader)):
                context.print(notice)
                continue
            for chunk in reader.chunks():
                context.write(decorator.feed(chunk) if decorator else chunk)
    if decorator and decorator.held:
        context.write(decorator.held)


def _is_read_as_text(context: Context) -> bool:
    """Whether the output goes straight to a terminal or to an MCP client, and not to a pipe."""
    stdout = context.stdout
    return stdout.is_terminal or (stdout.outside and context.host.facts.door == "mcp")


def _binary_notice(word: str, reader: Reader) -> str | None:
    """One line to print instead of a binary file."""
    if not reader.size:
        return None
    if is_binary_format(word):
        form = shlex.quote(word + TEXT_FORM_SUFFIX)
        return f"{word} is a binary file of {reader.size} bytes; `cat {form}` prints its text"
    start = reader.read()
    reader.unread(start)
    if b"\0" in start and encoding_of(start) is None:
        return f"{word} is a binary file of {reader.size} bytes; `base64` or `xxd` prints them"
    return None


def _feeds_itself(reader: Reader, writer: Writer) -> bool:
    """As in `cat *.txt > all.txt`, which would never end."""
    is_same = reader.identity is not None and reader.identity is writer.identity
    return is_same and (reader.tell() or 0) < (reader.size or 0)


def _notation(byte: int) -> str:
    if byte >= 128:
        return "M-" + _notation(byte - 128)
    return "^" + chr(byte ^ 64) if byte < 32 or byte == 127 else chr(byte)


_VISIBLE = [chr(byte) if byte in b"\t\n" else _notation(byte) for byte in range(256)]


class _Decorator:
    """Applies the options. Its state runs on from one chunk, and one file, to the next."""

    def __init__(self, options: Options) -> None:
        self._numbers = options.has("number", "number-nonblank")
        self._numbers_blank = self._numbers and not options.has("number-nonblank")
        self._squeezes = options.has("squeeze-blank")
        self._ends = options.has("show-ends", "show-all", "e")
        self._tabs = options.has("show-tabs", "show-all", "t")
        self._controls = options.has("show-nonprinting", "show-all", "e", "t")
        self._number = 0
        self._mid_line = False
        self._after_blank = False
        #: A carriage return that -E shows as ^M if a newline turns out to follow.
        self.held = b""

    def feed(self, data: bytes) -> bytes:
        if self._controls:
            data = data.decode("latin-1").translate(_VISIBLE).encode()
        if self._tabs:
            data = data.replace(b"\t", b"^I")
        if self._numbers or self._squeezes:
            data = self._by_lines(data)
        if self._ends:
            data, self.held = self.held + data, b""
            if data.endswith(b"\r"):
                data, self.held = data[:-1], b"\r"
            data = data.replace(b"\r\n", b"^M\n").replace(b"\n", b"$\n")
        return data

    def _by_lines(self, data: bytes) -> bytes:
        lines = data.split(b"\n")
        unfinished = lines.pop()
        if unfinished:
            lines.append(unfinished)
        kept = lines[:1] if self._mid_line else []
        number, after_blank = self._number, self._after_blank
        for line in lines[len(kept) :]:
            if not line and after_blank and self._squeezes:
                continue
            after_blank = not line
            if self._numbers if line else self._numbers_blank:
                number += 1
                line = b"%6d\t%b" % (number, line)
            kept.append(line)
        self._number, self._after_blank, self._mid_line = number, after_blank, bool(unfinished)
        return b"\n".join(kept if unfinished else [*kept, b""])
