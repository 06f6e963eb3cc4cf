"""Colouring names by their kind and suffix, as `LS_COLORS` says."""

from collections.abc import Mapping

from openlore.vfs.source import Kind

_KEYS = {Kind.DIRECTORY: "di", Kind.LINK: "ln", Kind.PIPE: "pi", Kind.DEVICE: "cd"}
_DEFAULTS = {"di": "01;34", "ln": "01;36", "pi": "33", "cd": "01;33"}
RESET = "\x1b[0m"


def shows_colour(environment: Mapping[str, str]) -> bool:
    described = environment.get("LS_COLORS") or environment.get("COLORTERM")
    return bool(described) or environment.get("TERM", "") not in ("", "dumb")


class Palette:
    def __init__(self, environment: Mapping[str, str], plain: str = "") -> None:
        pairs = (item.partition("=") for item in environment.get("LS_COLORS", "").split(":"))
        self._codes = _DEFAULTS | {"fi": plain} | {key: code for key, _, code in pairs}
        self._suffixes = [
            (key[1:].lower(), code) for key, code in self._codes.items() if key.startswith("*")
        ][::-1]

    def paint(self, text: str, name: str, kind: Kind) -> str:
        code = self._codes.get(_KEYS.get(kind, "fi"))
        if kind is Kind.FILE:
            code = next((c for suffix, c in self._suffixes if name.lower().endswith(suffix)), code)
        return f"\x1b[{code}m{text}{RESET}" if code else text
