"""Compile the built-in functions on numbers, times and arrays."""

import math
import operator
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import reduce

from openlore.commands.awk import nodes
from openlore.commands.awk.calls import key_sorter
from openlore.commands.awk.compiler import Code, Compiler, Kind
from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.machine import DEFAULT_TIME_FORMAT, Machine
from openlore.commands.awk.values import (
    comparable_number,
    indexes,
    parse_literal,
    truncate,
    type_name,
)
from openlore.commands.utilities.dates.formatting import format_nanoseconds
from openlore.commands.utilities.dates.zones import zone_named

_MATHEMATICS: dict[str, Callable[..., float]] = {
    "sin": math.sin,
    "cos": math.cos,
    "atan2": math.atan2,
    "exp": math.exp,
    "sqrt": math.sqrt,
    "log": lambda number: math.log(number) if number else -math.inf,
}
_WORD = (1 << 64) - 1
_BITWISE: dict[str, Callable[[list[int]], int]] = {
    "and": lambda words: reduce(operator.and_, words),
    "or": lambda words: reduce(operator.or_, words),
    "xor": lambda words: reduce(operator.xor, words),
    "lshift": lambda words: words[0] << words[1] % 64,
    "rshift": lambda words: words[0] >> words[1] % 64,
    "compl": lambda words: ~words[0],
}
_DATE_FIELDS = re.compile(r"\s*([-+]?[0-9]{1,12}+)" * 6, re.ASCII)


def _mathematics(compiler: Compiler, call: nodes.Builtin) -> Code:
    function, name = _MATHEMATICS[call.name], call.name
    arguments = [compiler.number(argument) for argument in call.arguments]
    machine = compiler.machine

    def apply() -> float:
        numbers = [argument() for argument in arguments]
        try:
            return function(*numbers)
        except OverflowError:
            machine.warn(f"{name}: argument {numbers[0]:g} is out of range", call.line)
            return math.inf
        except ValueError:
            if name in ("log", "sqrt"):
                machine.warn(f"{name}: received negative argument {numbers[0]:g}", call.line)
            return -math.nan

    return Code(Kind.NUMBER, apply)


def _int(compiler: Compiler, call: nodes.Builtin) -> Code:
    number = compiler.number(call.arguments[0])
    return Code(Kind.NUMBER, lambda: math.modf(number())[1])


def _bitwise(compiler: Compiler, call: nodes.Builtin) -> Code:
    function = _BITWISE[call.name]
    arguments = [compiler.number(argument) for argument in call.arguments]

    def apply() -> float:
        numbers = [argument() for argument in arguments]
        if min(numbers) < 0:
            raise FatalError(f"{call.name}: negative values are not allowed", call.line)
        word = function([int(each) if each < _WORD else _WORD for each in numbers]) & _WORD
        # A float holds 53 bits: keep the lowest that are significant.
        lowest_bit = word & -word
        return float(word % (lowest_bit << 53)) if word else 0.0

    return Code(Kind.NUMBER, apply)


def _strtonum(compiler: Compiler, call: nodes.Builtin) -> Code:
    get, to_text = compiler.scalar(call.arguments[0]), compiler.machine.to_text

    def strtonum() -> float:
        value = get()
        number = comparable_number(value)
        return parse_literal(to_text(value)) if number is None else number

    return Code(Kind.NUMBER, strtonum)


def _rand(compiler: Compiler, _: nodes.Builtin) -> Code:
    return Code(Kind.NUMBER, compiler.machine.random.fraction)


def _srand(compiler: Compiler, call: nodes.Builtin) -> Code:
    generator = compiler.machine.random
    seed = compiler.number(call.arguments[0]) if call.arguments else time.time

    def srand() -> float:
        previous = generator.seed
        generator.reseed(truncate(seed()))
        return float(previous)

    return Code(Kind.NUMBER, srand)


def _systime(_compiler: Compiler, _call: nodes.Builtin) -> Code:
    return Code(Kind.NUMBER, lambda: time.time() // 1)


def _zone(machine: Machine, universal: object) -> tzinfo:
    name = machine.to_text(machine.arrays["ENVIRON"].get("TZ", ""))
    return zone_named("GMT0" if universal else name)


def _strftime(compiler: Compiler, call: nodes.Builtin) -> Code:
    machine, given = compiler.machine, call.arguments
    template = compiler.text(given[0]) if given else None
    seconds = compiler.number(given[1]) if len(given) > 1 else time.time
    universal = compiler.truth(given[2]) if len(given) > 2 else bool

    def strftime() -> str:
        default = machine.procinfo.get("strftime", DEFAULT_TIME_FORMAT)
        text = template() if template else machine.to_text(default)
        try:
            nanoseconds, zone = truncate(seconds()) * 10**9, _zone(machine, universal())
            return format_nanoseconds(text, nanoseconds, zone, extensions=False)
        except (OverflowError, ValueError):
            return ""

    return Code(Kind.TEXT, strftime)


def _mktime(compiler: Compiler, call: nodes.Builtin) -> Code:
    machine, text = compiler.machine, compiler.text(call.arguments[0])
    universal = compiler.truth(call.arguments[1]) if len(call.arguments) > 1 else bool

    def mktime() -> float:
        match = _DATE_FIELDS.match(text())
        if match is None:
            return -1.0
        year, month, day, hour, minute, second = map(int, match.groups())
        years, month = divmod(month - 1, 12)
        try:
            start = datetime(year + years, month + 1, 1, tzinfo=_zone(machine, universal()))
            later = timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
            return (start + later).astimezone(UTC).timestamp()
        except (OverflowError, ValueError):
            return -1.0

    return Code(Kind.NUMBER, mktime)


def _isarray(compiler: Compiler, call: nodes.Builtin) -> Code:
    value = compiler.argument(call.arguments[0])
    return Code(Kind.TRUTH, lambda: type(value()) is dict)


def _typeof(compiler: Compiler, call: nodes.Builtin) -> Code:
    value = compiler.argument(call.arguments[0])
    return Code(Kind.TEXT, lambda: type_name(value()))


def _mkbool(compiler: Compiler, call: nodes.Builtin) -> Code:
    return Code(Kind.TRUTH, compiler.truth(call.arguments[0]))


def _asort(compiler: Compiler, call: nodes.Builtin) -> Code:
    given, by_index = call.arguments, call.name == "asorti"
    source = compiler.array(given[0], f"{call.name}: first argument")
    target = compiler.array(given[1], f"{call.name}: second argument") if given[1:] else source
    order = compiler.text(given[2] if given[2:] else nodes.Constant(""))
    default = "@ind_str_asc" if by_index else "@val_type_asc"
    sort_keys = key_sorter(compiler)

    def asort() -> float:
        array, result = source(), target()
        keys = sort_keys(array, order() or default)
        values = [str(key) if by_index else array[key] for key in keys]
        result.clear()
        result.update(zip(indexes(len(keys)), values, strict=False))
        return float(len(keys))

    return Code(Kind.NUMBER, asort)


FUNCTIONS = {
    **dict.fromkeys(_MATHEMATICS, _mathematics),
    **dict.fromkeys(_BITWISE, _bitwise),
    "int": _int,
    "strtonum": _strtonum,
    "rand": _rand,
    "srand": _srand,
    "systime": _systime,
    "strftime": _strftime,
    "mktime": _mktime,
    "isarray": _isarray,
    "typeof": _typeof,
    "mkbool": _mkbool,
    "asort": _asort,
    "asorti": _asort,
}
