"""`--color`, and the `GREP_COLORS` variable."""

from __future__ import annotations

import re

import attrs

from openlore.commands.context import Context
from openlore.commands.options import UsageError

_DEFAULTS = {"ms": "01;31", "mc": "01;31", "fn": "35", "ln": "32", "bn": "32", "se": "36"}
_SETTING = re.compile(r"(\w\w)(?:=([0-9;]*))?")


@attrs.frozen
class Palette:
    """The keys of `codes` are those of `GREP_COLORS`."""

    codes: dict[str, str]

    def start(self, role: str) -> bytes:
        code = self.codes.get(role)
        return b"\x1b[%bm%b" % (code.encode(), self._erase) if code else b""

    def paint(self, role: str, text: bytes) -> bytes:
        start = self.start(role)
        return b"%b%b\x1b[m%b" % (start, text, self._erase) if start else text

    @property
    def _erase(self) -> bytes:
        return b"" if "ne" in self.codes else b"\x1b[K"


def palette_for(context: Context) -> Palette | None:
    uses = [given for given in context.options if given.key == "color"]
    if not uses:
        return None
    when = "auto" if uses[-1].value is None else uses[-1].value.lower()
    if when in ("auto", "tty", "if-tty"):
        if not context.stdout.is_terminal or context.environment.get("TERM") == "dumb":
            return None
    elif when in ("never", "no", "none"):
        return None
    elif when not in ("always", "yes", "force"):
        raise UsageError(f"invalid argument '{when}' for '--color' (use always, never, auto)")
    codes = dict(_DEFAULTS)
    settings = context.environment.get("GREP_COLORS", "").split(":")
    if old_style := context.environment.get("GREP_COLOR"):
        settings.insert(0, f"mt={old_style}")
    for setting in filter(None, map(_SETTING.fullmatch, settings)):
        roles = ("ms", "mc") if setting[1] == "mt" else (setting[1],)
        codes.update(dict.fromkeys(roles, setting[2] or ""))
    return Palette(codes)
