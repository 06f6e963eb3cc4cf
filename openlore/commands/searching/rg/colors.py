"""`--colors`."""

from __future__ import annotations

import re

from openlore.commands.searching.rg.options import OptionError

_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_DEFAULTS = ("path:fg:magenta", "line:fg:green", "match:fg:red", "match:style:bold")
_SPEC = re.compile(
    r"(path|line|column|match):(?:none|(fg|bg):([\w,]+)|style:(no)?(bold|intense|underline))"
)
_NUMBER = re.compile(r"[0-9]{1,3}|0x[0-9a-f]{1,2}")
_RESET = b"\x1b[0m"


class Colors:
    """The escape sequences for each part of the output."""

    def __init__(self, specs: list[str], enabled: bool) -> None:
        self.enabled = enabled
        self._starts: dict[str, bytes] = {}
        if not (enabled or specs):
            return
        styles: dict[str, dict[str, str]] = {}
        for spec in (*_DEFAULTS, *specs):
            found = _SPEC.fullmatch(spec.lower())
            if found is None:
                raise OptionError(
                    f"invalid color spec format: '{spec}'. Valid format is "
                    "'(path|line|column|match):(fg|bg|style):(value)'."
                )
            style = styles.setdefault(found[1], {})
            if found[2]:
                style[found[2]] = found[3]
            elif found[5]:
                style[found[5]] = "" if found[4] else "on"
            else:
                style.clear()
        self._starts = {role: _start(style) for role, style in styles.items()}

    def paint(self, role: str, text: bytes) -> bytes:
        start = self._starts.get(role, b"")
        if not self.enabled or (role == "match" and not (text and start)):
            return text
        return _RESET + start + text + _RESET


def _start(style: dict[str, str]) -> bytes:
    codes = [code for name, code in (("bold", "1"), ("underline", "4")) if style.get(name)]
    for layer, digit in (("fg", "3"), ("bg", "4")):
        if layer in style:
            codes.append(digit + _color(style[layer], bool(style.get("intense"))))
    return "".join(f"\x1b[{code}m" for code in codes).encode()


def _color(name: str, intense: bool) -> str:
    if name in _NAMES:
        return f"8;5;{_NAMES.index(name) + 8}" if intense else str(_NAMES.index(name))
    parts = name.split(",")
    numbers = [int(part, 16 if "x" in part else 10) for part in parts if _NUMBER.fullmatch(part)]
    if len(numbers) != len(parts) or len(parts) not in (1, 3) or max(numbers) > 255:
        raise OptionError(f"unrecognized color name '{name}'. Choose from: {', '.join(_NAMES)}")
    return f"8;{5 if len(parts) == 1 else 2};{';'.join(map(str, numbers))}"
