"""One written value, from openlore.yml or a flag, as the type that its field declares.

The field decides the type, not YAML's guess: `motd: 42` is text and `port: "2222"` a number.
Everything here raises `ValueError` with what was expected.
"""

import enum
import os
import re
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)

_NUMBER = r"[0-9]{1,18}(?:\.[0-9]+)?"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = rf"({_NUMBER}) ?(ms|s|m|h|d) ?"
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}


def parse(text: str, kind: Any, unit: str | None = None) -> object:
    """`text` as a value of the type `kind`. A relative path stays relative."""
    if unit == "seconds":
        return duration(text)
    if unit == "bytes":
        return size(text)
    if unit == "binary bytes":
        # go-openlore counts KB, MB and GB in 1024s.
        return size(re.sub("(?i)(?<=[kmgt])b$", "ib", text))
    if get_origin(kind) is Literal:
        return _choice(text, {str(each): each for each in get_args(kind)})
    if issubclass(kind, enum.Enum):
        return _choice(text, {str(each.value): each for each in kind})
    return _PARSERS[kind](text)


def duration(text: str) -> float:
    """Seconds in `30`, `500ms`, `5m` or `1h30m`."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise ValueError("expected a duration such as 30s, 5m or 24h")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, text))


def size(text: str) -> int:
    """Bytes in `65536`, `64KiB` or `40KB`."""
    found = re.fullmatch(rf"({_NUMBER}) ?([a-z]*)", text.lower())
    if not found or found[2] not in _BYTES:
        raise ValueError("expected a size such as 65536, 40KB or 8MiB")
    return int(float(found[1]) * _BYTES[found[2]])


def _choice(text: str, choices: dict[str, object]) -> object:
    if text not in choices:
        raise ValueError(f"expected {' or '.join(choices)}")
    return choices[text]


def _boolean(text: str) -> bool:
    if text.lower() not in BOOLEANS:
        raise ValueError("expected true or false")
    return BOOLEANS[text.lower()]


def _whole_number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text.replace("_", "")):
        raise ValueError("expected a whole number")
    return int(text.replace("_", ""))


def _number(text: str) -> float:
    if not re.fullmatch(f"-?{_NUMBER}", text):
        raise ValueError("expected a number")
    return float(text)


def _path(text: str) -> Path:
    if not text.strip() or "\0" in text:
        raise ValueError("expected a path")
    return Path(os.path.expanduser(text))


_PARSERS: dict[type, Any] = {
    str: str,
    bool: _boolean,
    int: _whole_number,
    float: _number,
    Path: _path,
}
