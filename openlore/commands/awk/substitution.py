"""Compile sub, gsub and gensub."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from openlore.commands.awk import nodes
from openlore.commands.awk.compiler import Code, Compiler, Kind
from openlore.commands.awk.errors import ProgramError
from openlore.commands.awk.regexes import Pattern, trimmer
from openlore.commands.awk.usage import WHOLE_RECORD
from openlore.commands.awk.values import to_number, truncate
from openlore.commands.awk.variables import FieldPlace

_Template = tuple[str | int, ...]  # literal text, and the numbers of groups
_SUB_SPECIAL = re.compile(r"(\\\\\\&|\\\\\\\\|\\\\(?=&)|\\&|&)")
_SUB_MEANING: dict[str, str | int] = {
    "\\\\\\&": "\\&",
    "\\\\\\\\": "\\\\",
    "\\\\": "\\",
    "\\&": "&",
    "&": 0,
}
_GENSUB_SPECIAL = re.compile(r"(\\.|&)", re.DOTALL)


@lru_cache(maxsize=256)
def _sub_template(replacement: str) -> _Template:
    pieces = _SUB_SPECIAL.split(replacement)
    return tuple(_SUB_MEANING[each] if odd % 2 else each for odd, each in enumerate(pieces))


@lru_cache(maxsize=256)
def _gensub_template(replacement: str) -> _Template:
    def meaning(special: str) -> str | int:
        if special == "&":
            return 0
        return int(special[1]) if special[1] in "0123456789" else special[1]

    pieces = _GENSUB_SPECIAL.split(replacement)
    return tuple(meaning(each) if odd % 2 else each for odd, each in enumerate(pieces))


def _replace(
    pattern: Pattern, template: _Template, text: str, which: int | None
) -> tuple[str, int]:
    """Replace match number `which`, or all if None. Returns the text and the replacement count."""
    if len(template) == 1 and which in (None, 1):
        return pattern.subn(str(template[0]), text, which or 0)
    matches = pattern.finditer(text)
    pieces = []
    position = count = 0
    for match in islice(matches, which - 1, which) if which else matches:
        start, end = match.span()
        pieces.append(text[position:start])
        for part in template:
            if isinstance(part, str):
                pieces.append(part)
            elif part <= pattern.groups:
                pieces.append(match.group(part) or "")
        position = end
        count += 1
    pieces.append(text[position:])
    return "".join(pieces), count


def _substituter(compiler: Compiler, call: nodes.Builtin) -> Callable[[str], tuple[str, int]]:
    """Compile sub or gsub to a function from a text to the new text and the replacement count."""
    regex, new = call.arguments[:2]
    which = None if call.name == "gsub" else 1
    fixed = compiler.fixed_pattern(regex)
    pattern, replacement = compiler.pattern(regex), compiler.text(new)
    template = _sub_template(replacement()) if isinstance(new, nodes.Constant) else ()
    if fixed is None or len(template) != 1:
        return lambda text: _replace(pattern(), _sub_template(replacement()), text, which)
    plain, old, subn = str(template[0]), fixed.literal, fixed.subn
    if old is not None and which is None:
        return lambda text: (text.replace(old, plain), text.count(old))
    if isinstance(regex, nodes.Regex) and not (plain or which) and (trim := trimmer(regex.source)):
        return lambda text: trim(text) if text.isascii() else subn("", text)
    return lambda text: subn(plain, text, which or 0)


def _sub(compiler: Compiler, call: nodes.Builtin) -> Code:
    substitute, target = _substituter(compiler, call), call.argument(2, WHOLE_RECORD)
    record, to_text = compiler.record, compiler.machine.to_text

    def in_record() -> float:
        text, count = substitute(record.line or record.text())
        if count:
            record.replace(text)
        return count + 0.0

    if target == WHOLE_RECORD:
        return Code(Kind.NUMBER, in_record)
    if isinstance(target, nodes.Constant):
        return Code(Kind.NUMBER, lambda: substitute(to_text(target.value))[1] + 0.0)
    if not isinstance(target, nodes.Target):
        raise ProgramError(f"{call.name} third parameter is not a changeable object", call.line)
    locate = compiler.place(target)

    def in_place() -> float:
        place = locate()
        text, count = substitute(to_text(place.value))
        if count:
            place.value = text
        elif type(place) is FieldPlace:
            place.extend_record()
        return count + 0.0

    return Code(Kind.NUMBER, in_place)


def _gensub(compiler: Compiler, call: nodes.Builtin) -> Code:
    pattern = compiler.pattern(call.arguments[0])
    replacement, how = map(compiler.text, call.arguments[1:3])
    target, to_text = compiler.scalar(call.argument(3, WHOLE_RECORD)), compiler.machine.to_text

    def gensub() -> str:
        regex, template, mode = pattern(), _gensub_template(replacement()), how()
        which = None if mode[:1] in ("g", "G") else truncate(to_number(mode))
        if which is not None and which < 1:
            compiler.machine.warn(f"gensub: third argument `{mode}' treated as 1", call.line)
            which = 1
        # Input that is left unchanged still compares as a number.
        original = to_text(target())
        text, count = _replace(regex, template, original, which)
        return text if count else original

    return Code(Kind.ANY, gensub)


FUNCTIONS = {"sub": _sub, "gsub": _sub, "gensub": _gensub}
