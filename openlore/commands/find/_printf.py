"""The formats of `find -printf`."""

import re
from collections.abc import Callable

from openlore.base.text import encode
from openlore.commands.context import Failure
from openlore.commands.files._metadata import (
    DEVICE,
    FILESYSTEM,
    OWNER_ID,
    disk_usage,
    link_count,
    mode_text,
)
from openlore.commands.files._times import Clock
from openlore.commands.find._search import Search, Visit
from openlore.vfs.source import OWNER, Kind

Field = Callable[[Visit], object]

_TOKEN = re.compile(
    r"\\(?P<escape>[0-7]{1,3}|.?)"
    r"|%(?P<flags>[-+ #]*[0-9]{0,7}(?:\.[0-9]{0,7})?)(?P<name>[ABCT].|.?)"
    r"|[^\\%]+",
    re.DOTALL,
)
_ESCAPES = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\", strict=True))
# GNU find prints ten digits of a second.
_TIMES = {"@": "%s.%N0", "S": "%S.%N0", "T": "%T.%N0", "X": "%T.%N0", "+": "%F+%T.%N0"}
_CTIME = "%a %b %e %T.%N0 %Y"


def _parent(visit: Visit) -> str:
    parent, slash, _ = (visit.path.rstrip("/") or "/").rpartition("/")
    return parent if slash else "."


def _last_part(visit: Visit) -> str:
    return visit.name + "/" if visit.path.endswith("/") and visit.name != "/" else visit.name


_FIELDS: dict[str, Field] = {
    "p": lambda visit: visit.path,
    "f": _last_part,
    "h": _parent,
    "P": lambda visit: visit.path[len(visit.start) :].removeprefix("/"),
    "H": lambda visit: visit.start,
    "d": lambda visit: visit.depth,
    "s": lambda visit: visit.status.size,
    "b": lambda visit: disk_usage(visit.status) // 512,
    "k": lambda visit: disk_usage(visit.status) // 1024,
    "S": lambda v: f"{disk_usage(v.status) / v.status.size if v.status.size else 1:g}",
    "y": lambda visit: visit.node.kind.value,
    "Y": lambda visit: visit.node.follow().kind.value,
    "l": lambda visit: visit.node.link_text() if visit.node.kind is Kind.LINK else "",
    "m": lambda visit: visit.status.permissions,
    "M": lambda visit: mode_text(visit.status),
    "n": lambda visit: link_count(visit.node),
    "i": lambda visit: visit.node.inode,
    "D": lambda visit: DEVICE,
    "F": lambda visit: FILESYSTEM,
    **dict.fromkeys("ug", lambda visit: OWNER),
    **dict.fromkeys("UG", lambda visit: OWNER_ID),
}


def compile_format(search: Search, template: str) -> Callable[[Visit], bytes]:
    pieces: list[bytes | Callable[[Visit], bytes]] = []
    for token in _TOKEN.finditer(template):
        escape, name = token["escape"], token["name"]
        if escape == "c":
            break
        if escape is not None:
            pieces.append(_escape(search, escape))
        elif name is None or name == "%":
            pieces.append(encode(name or token[0]))
        elif not name:
            raise Failure("error: % at end of format string")
        elif field := _FIELDS.get(name) or _time_field(search.clock, name):
            pieces.append(_padded(field, token["flags"], name))
        else:
            search.context.warn(f"warning: unrecognized format directive `%{name}'")
            pieces.append(encode(token[0]))
    return lambda visit: b"".join([p if isinstance(p, bytes) else p(visit) for p in pieces])


def _escape(search: Search, text: str) -> bytes:
    if text and text[0] in "01234567":
        return bytes([int(text, 8) & 0xFF])
    if text not in _ESCAPES:
        search.context.warn(f"warning: unrecognized escape `\\{text}'")
    return encode(_ESCAPES.get(text, "\\" + text))


def _time_field(clock: Clock, name: str) -> Field | None:
    if len(name) == 1 and name not in "act":
        return None
    template = _TIMES.get(name[1], f"%{name[1]}") if name[1:] else _CTIME
    return lambda visit: clock.format(template, visit.status.mtime)


def _padded(field: Field, flags: str, name: str) -> Callable[[Visit], bytes]:
    """Apply printf flags to a field. Only depth and mode are numeric, and widths count bytes."""
    if name in ("d", "m"):
        number = encode(f"%{flags}{'d' if name == 'd' else 'o'}")
        return lambda visit: (number % field(visit)).replace(b"0o", b"0")
    text = encode(f"%{flags}s")
    return lambda visit: text % encode(str(field(visit)))
