"""The ways in which GNU tools quote a file name."""

import re
import unicodedata
from collections.abc import Callable
from itertools import groupby

from wcwidth import wcwidth

from openlore.base.text import encode

_NAMED = dict(zip("\a\b\f\n\r\t\v", "abfnrtv", strict=True))
_UNPRINTABLE = frozenset(("Cc", "Cs", "Cn", "Zl", "Zp"))
_SPECIAL_TO_SHELL = re.compile(r"""[ !"$&'()*;<=>?\[\\^`|\n\r\t]|\A[#~]|\A[{}]?\Z""")
_UNSAFE_IN_DOUBLE_QUOTES = re.compile(r"""[!"$&()*;<=>?\[\\^`|{}]|.[#~]""")


def is_printable(text: str) -> bool:
    """Whether C's `iswprint` accepts all of `text`. Unlike Python, it accepts non-ASCII spaces."""
    return text.isprintable() or all(unicodedata.category(c) not in _UNPRINTABLE for c in text)


def columns(text: str) -> int:
    """The width of `text` on a terminal."""
    if text.isascii() and text.isprintable():
        return len(text)
    return sum(max(wcwidth(char), 0) for char in text)


def masked(text: str) -> str:
    return "".join(char if is_printable(char) else "?" for char in text)


def octal_escaped(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if is_printable(char) else _octal(char) for char in text)


def _octal(char: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in encode(char))


def escaped(text: str, also: str = "") -> str:
    """Write unprintable characters as C escapes, and put a backslash before any of `also`."""
    return "".join(_escape(char, also) for char in text)


def _escape(char: str, also: str) -> str:
    if char == "\\" or char in also:
        return "\\" + char
    if char in _NAMED:
        return "\\" + _NAMED[char]
    return char if is_printable(char) else _octal(char)


def quoted(name: str) -> str:
    """Quote a name as most messages do: always in quotes, and safe to paste into a shell."""
    if is_printable(name):
        return _in_quotes(name)
    parts = [
        "".join(run).replace("'", "'\\''") if printable else f"'$'{escaped(''.join(run))}''"
        for printable, run in groupby(name, is_printable)
    ]
    text = "'" + "".join(parts)
    return text + "'" if is_printable(name[-1]) else text[:-1]


def quoted_if_needed(name: str) -> str:
    return quoted(name) if _SPECIAL_TO_SHELL.search(name) or not is_printable(name) else name


def curly(text: str) -> str:
    return f"‘{escaped(text, '’')}’"


def _in_quotes(name: str) -> str:
    if "'" in name and is_printable(name) and not _UNSAFE_IN_DOUBLE_QUOTES.search(name):
        return f'"{name}"'
    return "'" + name.replace("'", "'\\''") + "'"


def _as_c_string(name: str) -> str:
    return '"' + escaped(name, '"') + '"'


#: The values of `--quoting-style`.
STYLES: dict[str, Callable[[str], str]] = {
    "literal": str,
    "shell": lambda name: _in_quotes(name) if _SPECIAL_TO_SHELL.search(name) else name,
    "shell-always": _in_quotes,
    "shell-escape": quoted_if_needed,
    "shell-escape-always": quoted,
    "c": _as_c_string,
    "c-maybe": lambda name: name if is_printable(name) and '"' not in name else _as_c_string(name),
    "escape": lambda name: escaped(name, " "),
    "locale": curly,
    "clocale": curly,
}
