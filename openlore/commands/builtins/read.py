"""`read` and `mapfile`: from input to variables."""

import math
import re
import time
from collections.abc import Iterator

from openlore.base.text import decode, encode
from openlore.commands.builtins._builtin import builtin, count_option, not_an_identifier
from openlore.commands.context import Context
from openlore.commands.options import Option
from openlore.shell.errors import ShellError
from openlore.shell.expand.splitting import separator_pattern, whitespace_of
from openlore.shell.expand.store import ArrayEntry, split_reference
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.quoting import single_quoted
from openlore.shell.variables import is_name
from openlore.vfs.streams import Reader

_TIMED_OUT = 142
_DELIMITER = Option("-d DELIMITER", "end a line at this character; at NUL if it is empty")
_DESCRIPTOR = Option("-u DESCRIPTOR", "read from this descriptor")
_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)


def _source(context: Context) -> tuple[Reader, bytes]:
    """What to read from, and the byte that ends a line."""
    number = count_option(context, "u", 0, "file descriptor specification")
    if number not in context.streams.descriptors:
        raise ShellError(f"{number}: invalid file descriptor: Bad file descriptor")
    reader = context.streams.reader(number)
    reader.mark_shown()
    return reader, encode(context.options.value("d", "\n"))[:1] or b"\0"


@builtin(
    "read",
    "Read a line and split it into variables; the last takes the rest.",
    "[OPTION]... [NAME]...",
    [
        Option("-r", "keep backslashes"),
        Option("-a ARRAY", "put the words in an array"),
        _DELIMITER,
        Option("-n COUNT", "stop after COUNT characters"),
        Option("-N COUNT", "read exactly COUNT characters, and do not split them"),
        Option("-p PROMPT", "show a prompt, if the input is a terminal"),
        Option("-t SECONDS", "give up after this long; 0 only asks whether there is input"),
        _DESCRIPTOR,
        Option("-s", "no effect: echoing is up to the terminal"),
        Option("-e", "no effect: editing is up to the terminal"),
        Option("-i TEXT", "no effect: editing is up to the terminal"),
    ],
    details="With no NAME the whole line goes to REPLY. The status is 1 at the end of the input.",
)
def read(shell: Interpreter, context: Context) -> int:
    options, names = context.options, context.operands
    reader, end = _source(context)
    exact = options.has("N")
    limit = count_option(context, options.last_of("n", "N") or "n", -1, "number")
    timeout = _timeout(options.value("t"))
    if timeout == 0:
        return int(not reader.wait(0))
    if names and not split_reference(names[0]):
        raise not_an_identifier(names[0])
    if reader.is_terminal:
        shell.descriptors.report(options.value("p", ""))
    raw = options.has("r")
    # A backslash that escapes cannot also end the line.
    end = b"" if exact or (end == b"\\" and not raw) else end
    if end and limit < 0 and timeout == math.inf:
        data, status = _whole_line(reader, end, raw)
    else:
        data, status = _characters(reader, end, raw, limit, timeout)
    text = mask = decode(data.replace(b"\0", b""))
    if not raw and "\\" in text:
        # In the mask an escaped character is a NUL, which no IFS can hold.
        mask = _ESCAPE.sub(lambda found: "\0" * len(found[1].strip("\n")), text)
        text = _ESCAPE.sub(lambda found: found[1].strip("\n"), text)
    _assign(shell, context, _Words(text, mask, "" if exact else shell.expander.ifs))
    return status


def _timeout(text: str | None) -> float:
    if text is None:
        return math.inf
    if not re.fullmatch(r"\+?[0-9]*\.?[0-9]*", text):
        raise ShellError(f"{text}: invalid timeout specification")
    return float(f"0{text.lstrip('+')}")


def _whole_line(reader: Reader, end: bytes, raw: bool) -> tuple[bytes, int]:
    pieces: list[bytes] = []
    while (line := reader.read_line(end)).endswith(end):
        body = line[:-1]
        if raw or (len(body) - len(body.rstrip(b"\\"))) % 2 == 0:
            return b"".join([*pieces, body]), 0
        pieces.append(line)
    return b"".join([*pieces, line]), 1


def _characters(
    reader: Reader, end: bytes, raw: bool, limit: int, timeout: float
) -> tuple[bytes, int]:
    data, deadline = bytearray(), time.monotonic() + timeout
    count, escaped = 0, False
    while count != limit:
        if timeout != math.inf and not reader.wait(max(deadline - time.monotonic(), 0)):
            return bytes(data), _TIMED_OUT
        character = _character(reader)
        if not character or (character == end and not escaped):
            return bytes(data), int(not character)
        data += character
        continues = escaped and character == b"\n"
        escaped = not raw and not escaped and character == b"\\"
        count += not (escaped or continues or character == b"\0")
    return bytes(data), 0


def _character(reader: Reader) -> bytes:
    data = reader.read(1)
    for threshold in (b"\xc2", b"\xe0", b"\xf0"):
        if data >= threshold:
            follower = reader.read(1)
            if not b"\x80" <= follower < b"\xc0":
                reader.unread(follower)
                break
            data += follower
    return data


class _Words:
    """Takes words off the front of a line. `mask` shows which characters may separate them."""

    def __init__(self, text: str, mask: str, ifs: str) -> None:
        self.text = text
        self._mask = mask
        self._white = whitespace_of(ifs)
        self._separator = separator_pattern(ifs)
        self._position = len(mask) - len(mask.lstrip(self._white))

    def __iter__(self) -> Iterator[str]:
        while self._position < len(self.text):
            yield self.next()

    def next(self) -> str:
        start = self._position
        found = self._separator.search(self._mask, start)
        self._position = found.end() if found else len(self.text)
        return self.text[start : found.start() if found else None]

    def rest(self) -> str:
        """All that is left; but a single word loses the separator after it."""
        start = self._position
        word = self.next()
        if self._position == len(self.text):
            return word
        return self.text[start:].rstrip(self._white)


def _assign(shell: Interpreter, context: Context, words: _Words) -> None:
    store, names = shell.store, context.operands
    if (array := context.options.value("a")) is not None:
        _require_indexed(shell, array)
        store.assign_array(array, [ArrayEntry(word) for word in words])
    elif not names:
        store.assign(store.locate("REPLY", None), words.text)
    else:
        for name in names[:-1]:
            store.assign_to(name, words.next())
        store.assign_to(names[-1], words.rest())


def _require_indexed(shell: Interpreter, name: str) -> None:
    if not is_name(name):
        raise not_an_identifier(name)
    if "A" in shell.store.variable(name).attributes:
        raise ShellError(f"{name}: not an indexed array")


@builtin(
    "mapfile",
    "Read lines into an array, by default MAPFILE.",
    "[OPTION]... [ARRAY]",
    [
        Option("-t", "drop each line's delimiter"),
        _DELIMITER,
        Option("-n COUNT", "read at most COUNT lines"),
        Option("-s COUNT", "skip the first COUNT lines"),
        Option("-O INDEX", "start at this index, and keep the other elements"),
        _DESCRIPTOR,
        Option("-C COMMAND", "run COMMAND with the index and the line, every few lines"),
        Option("-c COUNT", "lines between runs of COMMAND (5000)"),
    ],
    aliases=["readarray"],
)
def mapfile(shell: Interpreter, context: Context) -> None:
    options, store = context.options, shell.store
    name = context.operands[0] if context.operands else "MAPFILE"
    reader, end = _source(context)
    limit, skip = (count_option(context, key, 0, "line count") for key in "ns")
    origin = count_option(context, "O", 0, "array origin")
    quantum = count_option(context, "c", 5000, "callback quantum")
    if not quantum:
        raise ShellError("0: invalid callback quantum")
    _require_indexed(shell, name)
    store.assign_array(name, [], append=options.has("O"))
    name, callback, trims = store.resolve(name)[0], options.value("C"), options.has("t")
    for count, line in enumerate(iter(lambda: reader.read_line(end), b""), 1 - skip):
        if count < 1:
            continue
        text = decode((line.removesuffix(end) if trims else line).partition(b"\0")[0])
        index = origin + count - 1
        if callback and count % quantum == 0:
            with shell.nested():
                shell.run_text(f"{callback} {index} {single_quoted(text)}", shell.state.line)
        store.assign((name, index), text)
        if count == limit:
            break
