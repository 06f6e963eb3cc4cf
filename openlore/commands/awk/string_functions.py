"""Compile the built-in functions on strings."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice

from openlore.commands.awk import nodes
from openlore.commands.awk.compiler import Code, Compiler, Kind, Run
from openlore.commands.awk.errors import FatalError, ProgramError
from openlore.commands.awk.formatting import python_format, sprintf
from openlore.commands.awk.regexes import Pattern, compile_pattern
from openlore.commands.awk.splitting import (
    separator_splitter,
    split_by_content,
    split_with_separators,
)
from openlore.commands.awk.usage import WHOLE_RECORD
from openlore.commands.awk.values import (
    Array,
    Input,
    TypedRegex,
    indexes,
    to_number,
    truncate,
)
from openlore.commands.awk.variables import Cell, Place
from openlore.patterns import Match, Regex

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


def _argument(call: nodes.Builtin, index: int, default: nodes.Node) -> nodes.Node:
    return call.arguments[index] if index < len(call.arguments) else default


def _length(compiler: Compiler, call: nodes.Builtin) -> Code:
    argument = _argument(call, 0, WHOLE_RECORD)
    if argument == WHOLE_RECORD:
        record = compiler.record
        return Code(Kind.NUMBER, lambda: len(record.line or record.text()) + 0.0)
    if not isinstance(argument, nodes.Variable | nodes.Element):
        text = compiler.text(argument)
        return Code(Kind.NUMBER, lambda: len(text()) + 0.0)
    get, to_text = compiler.argument(argument), compiler.machine.to_text
    return Code(
        Kind.NUMBER, lambda: len(value if type(value := get()) is dict else to_text(value)) + 0.0
    )


def _substr(compiler: Compiler, call: nodes.Builtin) -> Code:
    text, first = compiler.text(call.arguments[0]), compiler.index(call.arguments[1])
    count = compiler.index(_argument(call, 2, nodes.Constant(1e18)))
    if all(isinstance(argument, nodes.Constant) for argument in call.arguments[1:]):
        offset = max(first() - 1, 0)
        part = slice(offset, offset + max(count(), 0))
        return Code(Kind.TEXT, lambda: text()[part])

    def substr() -> str:
        whole, start, length = text(), first() - 1, count()
        if start < 0:
            start = 0
        return whole[start : start + length] if length > 0 else ""

    return Code(Kind.TEXT, substr)


def _index(compiler: Compiler, call: nodes.Builtin) -> Code:
    text, wanted = map(compiler.text, call.arguments)
    machine = compiler.machine

    def index() -> float:
        if machine.ignore_case:
            return _lower(text()).find(_lower(wanted())) + 1.0
        return text().find(wanted()) + 1.0

    return Code(Kind.NUMBER, index)


def _case_changer(change: Callable[[str], str]) -> Callable[[str], str]:
    """Map character by character, as C does: no ß to SS, no final sigma."""

    def convert(text: str) -> str:
        changed = change(text)
        if len(changed) == len(text) and "Σ" not in text:
            return changed
        return "".join(
            new if len(new := change(old)) == 1 else "i" if old == "İ" else old for old in text
        )

    return convert


_lower, _upper = _case_changer(str.lower), _case_changer(str.upper)


def _change_case(compiler: Compiler, call: nodes.Builtin) -> Code:
    text = compiler.text(call.arguments[0])
    quick, exact = (str.lower, _lower) if call.name == "tolower" else (str.upper, _upper)
    return Code(Kind.TEXT, lambda: quick(value) if (value := text()).isascii() else exact(value))


def formatter(compiler: Compiler, arguments: Sequence[nodes.Node], line: int) -> Callable[[], str]:
    """Compile the arguments of printf or sprintf to a closure that gives the text."""
    code, style = compiler.code(arguments[0]), compiler.machine.conversion
    template = compiler.as_text(code, style)
    quick = python_format(code.constant) if isinstance(code.constant, str) else None
    parts: list[Run]
    if quick is None or len(quick[1]) != len(arguments) - 1:
        parts = [compiler.scalar(argument) for argument in arguments[1:]]

        def format_slowly() -> str:
            try:
                return sprintf(template(), [part() for part in parts], style.text)
            except FatalError as error:
                error.line = error.line or line
                raise

        return format_slowly
    python, letters = quick
    parts = [
        compiler.text(argument) if letter == "s" else compiler.number(argument)
        for letter, argument in zip(letters, arguments[1:], strict=True)
    ]
    has_floats = bool(letters.strip("sdi"))

    def format_quickly() -> str:
        values = tuple([part() for part in parts])
        try:
            text = python % values
            if not has_floats or ("inf" not in text and "nan" not in text):
                return text
        except (OverflowError, ValueError):
            pass  # %d met an infinity or NaN
        return sprintf(template(), values, style.text)

    return format_quickly


def _sprintf(compiler: Compiler, call: nodes.Builtin) -> Code:
    return Code(Kind.TEXT, formatter(compiler, call.arguments, call.line))


def _fill(array: Array, pieces: list[str]) -> float:
    array.clear()
    array.update(zip(indexes(len(pieces)), map(Input, pieces), strict=False))
    return len(pieces) + 0.0


def _split(compiler: Compiler, call: nodes.Builtin) -> Code:
    machine, by_content = compiler.machine, call.name == "patsplit"
    text = compiler.text(call.arguments[0])
    array = compiler.array(call.arguments[1], f"{call.name}: second argument")
    rule = _argument(call, 2, nodes.Variable("FPAT" if by_content else "FS"))
    if isinstance(rule, nodes.Regex) and not rule.source:
        rule = nodes.Constant("")
    is_regex = by_content or isinstance(rule, nodes.Regex)
    setting = compiler.pattern(rule) if is_regex else compiler.scalar(rule)
    between = None
    if len(call.arguments) == 4:
        between = compiler.array(call.arguments[3], f"{call.name}: fourth argument")
    elif isinstance(rule, nodes.Constant) and len(str(rule.value)) == 1 and not by_content:
        splitter = separator_splitter(str(rule.value), False)
        return Code(Kind.NUMBER, lambda: _fill(array(), splitter(t) if (t := text()) else []))

    def separator() -> str | Pattern:
        value = setting()
        if isinstance(value, Regex):
            return value
        source = machine.to_text(value)
        if len(source) > 1 or type(value) is TypedRegex:
            return compile_pattern(source, machine.ignore_case)
        return source

    def split() -> float:
        whole, way = text(), separator()
        pieces: list[str] = []
        separators: dict[int, str] = {}
        if whole and by_content:
            assert isinstance(way, Regex)
            pieces, separators = split_by_content(whole, way)
        elif whole and between:
            pieces, separators = split_with_separators(whole, way)
        elif whole:
            cut = way.split if isinstance(way, Regex) else separator_splitter(way, False)
            pieces = cut(whole)
        if between:
            target = between()
            target.clear()
            target.update({str(number): Input(each) for number, each in separators.items()})
        return _fill(array(), pieces)

    return Code(Kind.NUMBER, split)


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
    """Replace the match numbered `which`, or all of them; also say how many that were."""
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


def _sub(compiler: Compiler, call: nodes.Builtin) -> Code:
    pattern, replacement = compiler.pattern(call.arguments[0]), compiler.text(call.arguments[1])
    target = _argument(call, 2, WHOLE_RECORD)
    which = None if call.name == "gsub" else 1
    record, to_text = compiler.record, compiler.machine.to_text

    def in_record() -> float:
        regex, template = pattern(), _sub_template(replacement())
        text, count = _replace(regex, template, record.line or record.text(), which)
        if count:
            record.replace(text)
        return count + 0.0

    if target == WHOLE_RECORD:
        return Code(Kind.NUMBER, in_record)
    locate: Callable[[], Place]
    if isinstance(target, nodes.Target):
        locate = compiler.place(target)
    elif isinstance(target, nodes.Constant):
        locate = lambda: Cell(target.value)  # noqa: E731
    else:
        raise ProgramError(f"{call.name} third parameter is not a changeable object", call.line)

    def in_place() -> float:
        regex, template, place = pattern(), _sub_template(replacement()), locate()
        text, count = _replace(regex, template, to_text(place.value), which)
        if count:
            place.value = text
        return count + 0.0

    return Code(Kind.NUMBER, in_place)


def _gensub(compiler: Compiler, call: nodes.Builtin) -> Code:
    pattern = compiler.pattern(call.arguments[0])
    replacement, how = map(compiler.text, call.arguments[1:3])
    target = compiler.text(_argument(call, 3, WHOLE_RECORD))

    def gensub() -> str:
        regex, template, mode = pattern(), _gensub_template(replacement()), how()
        which = None if mode[:1] in ("g", "G") else truncate(to_number(mode))
        if which is not None and which < 1:
            compiler.machine.warn(f"gensub: third argument `{mode}' treated as 1", call.line)
            which = 1
        return _replace(regex, template, target(), which)[0]

    return Code(Kind.TEXT, gensub)


def _match(compiler: Compiler, call: nodes.Builtin) -> Code:
    text, pattern = compiler.text(call.arguments[0]), compiler.pattern(call.arguments[1])
    machine = compiler.machine
    rstart, rlength = machine.variables["RSTART"], machine.variables["RLENGTH"]
    groups = None
    if len(call.arguments) == 3:
        groups = compiler.array(call.arguments[2], "match: third argument")

    def store_groups(array: Array, regex: Pattern, found: Match[str] | None) -> None:
        array.clear()
        for number in range(regex.groups + 1) if found else ():
            assert found
            start, end = found.span(number)
            if start >= 0:
                prefix = f"{number}{machine.subscript_separator}"
                array[str(number)] = Input(found.group(number))
                array[prefix + "start"] = start + 1.0
                array[prefix + "length"] = float(end - start)

    def match() -> float:
        subject, regex = text(), pattern()
        found = regex.search(subject)
        start, end = found.span() if found else (-1, -2)
        if groups:
            store_groups(groups(), regex, found)
        rlength.value = end - start + 0.0
        position = rstart.value = start + 1.0
        return position

    return Code(Kind.NUMBER, match)


FUNCTIONS = {
    "length": _length,
    "substr": _substr,
    "index": _index,
    "tolower": _change_case,
    "toupper": _change_case,
    "sprintf": _sprintf,
    "split": _split,
    "patsplit": _split,
    "sub": _sub,
    "gsub": _sub,
    "gensub": _gensub,
    "match": _match,
}
