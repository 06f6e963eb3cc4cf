"""Prompt strings, for `${x@P}` and `PS4`."""

from __future__ import annotations

import posixpath
import re
import time
from typing import TYPE_CHECKING

from openlore.shell.state import SHELL_NAME

if TYPE_CHECKING:
    from openlore.shell.expand.expander import Expander

_ESCAPE = re.compile(r"\\([0-7]{3}|D\{[^}\0]*\}|.)")
_FIXED = {
    "a": "\a",
    "e": "\x1b",
    "n": "\n",
    "r": "\r",
    "\\": "\\",
    "[": "",
    "]": "",
    "$": "\\$",
    "h": "lore-shell",
    "H": "lore-shell",
    "s": SHELL_NAME,
    "v": "5.2",
    "V": "5.2.15",
    "j": "0",
}
_CLOCK = {"t": "%H:%M:%S", "T": "%I:%M:%S", "@": "%I:%M %p", "A": "%H:%M", "d": "%a %b %d"}


def expand_prompt(expander: Expander, prompt: str) -> str:
    state = expander.state

    def meaning(found: re.Match[str]) -> str:
        code = found[1]
        if code in ("w", "W", "u"):
            home = state.scalar("HOME")
            path = state.cwd
            if home and home != "/" and f"{path}/".startswith(f"{home}/"):
                path = "~" + path[len(home) :]
            user = state.scalar("OPENLORE_IDENTITY") or "lore"
            text = {"w": path, "W": posixpath.basename(path) or path, "u": user}[code]
            return re.sub(r"[$`\\]", r"\\\g<0>", text)
        if code in _CLOCK or code.startswith("D{"):
            return time.strftime(_CLOCK.get(code) or code[2:-1] or "%X", time.gmtime())
        return chr(int(code, 8) & 0x7F) if len(code) == 3 else _FIXED.get(code, found[0])

    return expander.document(_ESCAPE.sub(meaning, prompt))
