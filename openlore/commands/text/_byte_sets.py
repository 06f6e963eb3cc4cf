"""The sets of `tr`: escapes, ranges, classes and repeats, on bytes."""

import re
import string
from collections.abc import Callable

from attrs import frozen

from openlore.base.text import decode, encode
from openlore.commands.context import Failure

_CLASSES = {
    name: bytes(sorted(members.encode()))
    for name, members in {
        "alnum": string.ascii_letters + string.digits,
        "alpha": string.ascii_letters,
        "blank": " \t",
        "cntrl": "".join(map(chr, [*range(32), 127])),
        "digit": string.digits,
        "graph": "".join(map(chr, range(33, 127))),
        "lower": string.ascii_lowercase,
        "print": "".join(map(chr, range(32, 127))),
        "punct": string.punctuation,
        "space": string.whitespace,
        "upper": string.ascii_uppercase,
        "xdigit": string.hexdigits,
    }.items()
}
_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_CHARACTER = rb"(?:\\(?>[0-3][0-7]{2}|[0-7]{1,2}|.)|[^\\]|\\\Z)"
_PART = re.compile(
    rb"\[:(?!\*[0-9]*\])(?P<class>.*?):\]"
    rb"|\[=(?!\*[0-9]*\])(?P<equivalent>.*?)=\]"
    rb"|\[(?P<repeated>%b)\*(?P<count>[^]\\]*)\]"
    rb"|(?P<first>%b)(?:-(?P<last>%b))?" % (_CHARACTER, _CHARACTER, _CHARACTER),
    re.DOTALL,
)
_COUNT = re.compile(rb"0[0-7]{0,20}|[1-9][0-9]{0,18}|")
# Repeats are spelled out, and no meaningful set is as long as this.
_LONGEST_REPEAT = 4096


@frozen
class Part:
    members: bytes
    #: `upper` for `[:upper:]`, and `=` for `[=c=]`.
    kind: str | None = None
    #: `[c*]`, which repeats until the second set is as long as the first.
    fills: bool = False


def parse_set(text: str, warn: Callable[[str], None]) -> list[Part]:
    if (len(text) - len(text.rstrip("\\"))) % 2:
        warn("warning: an unescaped backslash at end of string is not portable")
    return [_part(match) for match in _PART.finditer(encode(text))]


def _part(match: re.Match[bytes]) -> Part:
    if match["class"] is not None:
        name = decode(match["class"])
        if name not in _CLASSES:
            raise Failure(f"invalid character class '{name}'")
        return Part(_CLASSES[name], name)
    if (member := match["equivalent"]) is not None:
        if not re.fullmatch(_CHARACTER, member, re.DOTALL):
            raise Failure(f"{decode(member)}: equivalence class operand must be a single character")
        return Part(bytes([_byte(member)]), "=")
    if match["repeated"]:
        digits = match["count"]
        if not _COUNT.fullmatch(digits):
            raise Failure(f"invalid repeat count '{decode(digits)}' in [c*n] construct")
        count = int(digits or b"0", 8 if digits.startswith(b"0") else 10)
        members = bytes([_byte(match["repeated"])]) * min(count or 1, _LONGEST_REPEAT)
        return Part(members, fills=not count)
    first, last = _byte(match["first"]), _byte(match["last"] or match["first"])
    if last < first:
        raise Failure(
            f"range-endpoints of '{decode(match[0])}' are in reverse collating sequence order"
        )
    return Part(bytes(range(first, last + 1)))


def _byte(written: bytes) -> int:
    if len(written) == 1:
        return written[0]
    if written[1] in b"01234567":
        return int(written[1:], 8)
    return _ESCAPES.get(written[1], written[1])
