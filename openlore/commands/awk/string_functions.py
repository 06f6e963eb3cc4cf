"""Compile the built-in functions on strings."""

from collections.abc import Callable, Sequence

from openlore.commands.awk import nodes
from openlore.commands.awk.compiler import Code, Compiler, Kind, Run
from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.formatting import python_format, sprintf
from openlore.commands.awk.regexes import Pattern
from openlore.commands.awk.splitting import (
    separator_splitter,
    split_by_content,
    split_with_separators,
)
from openlore.commands.awk.usage import WHOLE_RECORD
from openlore.commands.awk.values import Array, Input, TypedRegex, indexes
from openlore.patterns import Match, Regex


def _length(compiler: Compiler, call: nodes.Builtin) -> Code:
    argument = call.argument(0, WHOLE_RECORD)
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
    count = compiler.index(call.argument(2, nodes.Constant(1e18)))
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
    """Wrap a case conversion to work per character, as in C: no ß to SS, no final sigma."""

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
    rule = call.argument(2, nodes.Variable("FPAT" if by_content else "FS"))
    if isinstance(rule, nodes.Regex) and not rule.source:
        rule = nodes.Constant("")
    is_regex = by_content or isinstance(rule, nodes.Regex)
    setting = compiler.pattern(rule) if is_regex else compiler.scalar(rule)
    between = None
    if len(call.arguments) == 4:
        between = compiler.array(call.arguments[3], f"{call.name}: fourth argument")
    elif isinstance(rule, nodes.Constant) and len(str(rule.value)) == 1 and not by_content:
        splitter = separator_splitter(str(rule.value))
        return Code(Kind.NUMBER, lambda: _fill(array(), splitter(t) if (t := text()) else []))

    def separator() -> str | Pattern:
        value = setting()
        if isinstance(value, Regex):
            return value
        source = machine.to_text(value)
        if len(source) > 1 or type(value) is TypedRegex:
            return machine.pattern(source)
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
            cut = way.split if isinstance(way, Regex) else separator_splitter(way)
            pieces = cut(whole)
        if between:
            target = between()
            target.clear()
            target.update({str(number): Input(each) for number, each in separators.items()})
        return _fill(array(), pieces)

    return Code(Kind.NUMBER, split)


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

    fixed = compiler.fixed_pattern(call.arguments[1])

    def match() -> float:
        subject, regex = text(), fixed or pattern()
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
    "match": _match,
}
