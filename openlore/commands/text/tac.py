import re
from itertools import pairwise

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.commands.text._common import basic_regex
from openlore.patterns import Regex

# GNU tac reads Emacs syntax: `+` and `?` repeat when bare, and are literal when escaped.
_FROM_EMACS = {"+": "\\+", "?": "\\?", "\\+": "+", "\\?": "?", "\\{": "{", "\\}": "}"}
_TOKEN = re.compile(r"\[\^?\]?[^]]*\]|\\.|.", re.DOTALL)


@command(
    "tac",
    "Print each file with its last line first.",
    "[OPTION]... [FILE]...",
    [
        Option("-b, --before", "the separator starts a record instead of ending it"),
        Option("-r, --regex", "the separator is a regular expression"),
        Option("-s, --separator=TEXT", "records are separated by TEXT, not by newline"),
    ],
    shows_content=True,
)
def tac(context: Context) -> None:
    text = context.options.value("separator", "\n")
    before, separator = context.options.has("before"), encode(text) or b"\0"
    regex = None
    if context.options.has("regex"):
        if not text:
            raise Failure("separator cannot be empty")
        regex = basic_regex("".join(_FROM_EMACS.get(part, part) for part in _TOKEN.findall(text)))
    for _, reader in context.inputs():
        data = reader.read_all()
        if regex:
            context.write(_reversed_by_regex(data, regex, before))
        elif before:
            first, *records = data.rsplit(separator)
            context.write(separator.join([b"", *reversed(records)]) + first)
        else:
            *records, last = data.rsplit(separator)
            context.write(last + separator.join([*reversed(records), b""]))


def _reversed_by_regex(data: bytes, regex: Regex[bytes], before: bool) -> bytes:
    """Reverse the records. Separators are found from the end: each is the last-starting match."""
    starts: list[int] = []
    position = 0
    while position < len(data) and (match := regex.search(data, position)):
        starts.append(match.start())
        position = match.start() + 1
    cuts, limit = [len(data)], len(data)
    for start in reversed(starts):
        lead = min(start, 1)
        if match := regex.match(data[start - lead : limit], lead):
            cuts.append(start if before else start - lead + match.end())
            limit = start
    return b"".join(data[start:stop] for stop, start in pairwise([*cuts, 0]))
