"""Quotes values so that the shell would read them back, in each of bash's styles."""

import re
import unicodedata

from openlore.base.text import decode, encode
from openlore.shell.arrays import Array, AssociativeArray
from openlore.shell.variables import Variable

_NAMED = dict(zip("\a\b\x1b\f\n\r\t\v\\'", "abEfnrtv\\'", strict=True))
_NEEDS_BACKSLASH = re.compile(r"""[ !"$&'()*,;<>?\[\\\]^`{|}]|^#|(?:^|(?<=[=:]))~""")
_NEEDS_QUOTES = re.compile(r"""[ \t\n!"$&'()*;<>?\[\\\]^`{|}]|^#|(?:^|(?<=[=:]))~""")


def single_quoted(text: str) -> str:
    return "\\'" if text == "'" else "'" + text.replace("'", "'\\''") + "'"


def always_quoted(text: str) -> str:
    """As `${x@Q}` does."""
    return _dollar_quoted(text) or single_quoted(text)


def quoted_if_needed(text: str) -> str:
    """As `set` does."""
    return _dollar_quoted(text) or (single_quoted(text) if _NEEDS_QUOTES.search(text) else text)


def traced(text: str) -> str:
    """As `set -x` does."""
    if not text or _NEEDS_QUOTES.search(text):
        return single_quoted(text)
    return _dollar_quoted(text) or text


def backslash_quoted(text: str) -> str:
    """As `printf %q` does."""
    return _dollar_quoted(text) or _NEEDS_BACKSLASH.sub(r"\\\g<0>", text) or "''"


def double_quoted(text: str) -> str:
    """As `declare -p` does."""
    return _dollar_quoted(text) or '"' + re.sub(r'["$\\`]', r"\\\g<0>", text) + '"'


def key_text(key: int | str) -> str:
    text = str(key)
    plain = not (_NEEDS_QUOTES.search(text) or text == "@" or _dollar_quoted(text))
    return text if plain else double_quoted(text)


def array_text(array: Array) -> str:
    pairs = zip(array.keys(), array.values(), strict=True)
    text = " ".join(f"[{key_text(key)}]={double_quoted(value)}" for key, value in pairs)
    return f"({text} )" if text and isinstance(array, AssociativeArray) else f"({text})"


def declaration(name: str, variable: Variable) -> str:
    """The `declare` command that would make `variable` again."""
    head = f"declare -{variable.attributes or '-'} {name}"
    if isinstance(variable.value, Array):
        return f"{head}={array_text(variable.value)}"
    return head if variable.value is None else f"{head}={double_quoted(variable.value)}"


def _dollar_quoted(text: str) -> str:
    """`$'…'` if the text has characters that cannot be shown, else ""."""
    if text.isprintable():
        return ""
    text = decode(encode(text))
    if all(map(_is_printable, text)):
        return ""
    return "$'" + "".join(map(_escaped, text)) + "'"


def _is_printable(character: str) -> bool:
    return unicodedata.category(character) not in ("Cc", "Cs", "Cn", "Zl", "Zp")


def _escaped(character: str) -> str:
    if character in _NAMED:
        return "\\" + _NAMED[character]
    if _is_printable(character):
        return character
    return "".join(f"\\{byte:03o}" for byte in encode(character))
