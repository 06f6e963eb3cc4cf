"""Time zones, named as the TZ variable names them."""

import re
import struct
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache
from io import BytesIO
from zoneinfo import ZoneInfo, available_timezones

_NAME = re.compile(r"[A-Za-z]{3,}")
_ABBREVIATION = r"(?:[A-Za-z]{3,}|<[-+A-Za-z0-9]{3,}>)"
_OFFSET = r"[-+]?[0-9]{1,2}(?::[0-9]{2}){0,2}"
_RULE = re.compile(rf"{_ABBREVIATION}{_OFFSET}({_ABBREVIATION}(?:{_OFFSET})?)?(,.*)?")
_DEFAULT_TRANSITIONS = ",M3.2.0,M11.1.0"
_loaded: dict[str, ZoneInfo] = {}


def load_zones() -> None:
    """Read the zone database, which a worker can no longer open once it is confined."""
    if not _loaded:
        _loaded.update({name: ZoneInfo(name) for name in available_timezones() - {"localtime"}})


@lru_cache(maxsize=64)
def zone_named(name: str | None) -> tzinfo:
    """Return the zone for a TZ value: a database name or POSIX rule. As in C, unknown means UTC."""
    name = (name or "").removeprefix(":")
    if name in ("", "UTC", "UTC0"):
        return UTC
    rule = _RULE.fullmatch(name)
    if rule and not (rule[1] and not rule[2]):
        return _zone_from_rule(name)
    load_zones()
    if name in _loaded:
        return _loaded[name]
    if rule:
        return _zone_from_rule(name + _DEFAULT_TRANSITIONS)
    letters = _NAME.match(name)
    return timezone(timedelta(), letters[0] if letters else "")


def _zone_from_rule(rule: str) -> tzinfo:
    # zoneinfo reads a POSIX rule only as the footer of a file: make one with no transitions.
    block = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 1) + bytes(7)
    try:
        zone = ZoneInfo.from_file(BytesIO(block * 2 + f"\n{rule}\n".encode()))
    except ValueError:
        return UTC
    offset = zone.utcoffset(None)
    return zone if offset is None or abs(offset) < timedelta(days=1) else UTC
