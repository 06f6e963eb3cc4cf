"""`printf`. It works in bytes: widths and precisions count bytes, as they do in bash."""

import re
import time
from decimal import Decimal
from functools import lru_cache

from attrs import evolve, frozen

from openlore.base.text import decode, encode
from openlore.commands.builtins._builtin import Misuse, builtin, fail
from openlore.commands.builtins._floats import format_float, parse_float
from openlore.commands.context import Context
from openlore.commands.options import Option
from openlore.commands.utilities.dates.formatting import format_nanoseconds
from openlore.commands.utilities.dates.zones import zone_named
from openlore.shell.errors import ShellError
from openlore.shell.expand.operators import counts_bytes
from openlore.shell.expand.store import split_reference
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.quoting import backslash_quoted
from openlore.shell.syntax.escapes import Escapes, unescape

_DIRECTIVE = re.compile(
    r"%%|%([-+ #0']*)(\*|[0-9]*)(?:\.(\*|-?[0-9]*))?[hjlLtz]*"
    r"(?:\(((?:[^()]|\([^()]*\))*)\)(?=T))?(.?)",
    re.DOTALL,
)
_INTEGER = re.compile(r"\s*([-+]?)(?:0[xX]([0-9a-fA-F]+)|(0[0-7]*)|([0-9]+))", re.ASCII)
_BASES = {"d": "d", "i": "d", "u": "d", "o": "o", "x": "x", "X": "X"}
_WIDEST = (1 << 31) - 1
_RANGE = 1 << 64


@frozen
class _Directive:
    flags: str
    width: str
    precision: str | None
    time_format: str | None
    letter: str


@frozen
class _Layout:
    flags: str
    width: int
    precision: int | None

    def text(self, data: bytes) -> bytes:
        data = data[: self.precision]
        return data.ljust(self.width) if "-" in self.flags else data.rjust(self.width)

    def number(self, prefix: str, digits: str, *, zeros: bool) -> bytes:
        if "-" in self.flags:
            return (prefix + digits).ljust(self.width).encode()
        if zeros and "0" in self.flags:
            digits = digits.rjust(self.width - len(prefix), "0")
        return (prefix + digits).rjust(self.width).encode()

    def sign(self, negative: bool) -> str:
        return "-" if negative else "+" if "+" in self.flags else " " if " " in self.flags else ""


@builtin(
    "printf",
    "Print the arguments according to a format, which is reused until they run out.",
    "[-v VARIABLE] FORMAT [ARGUMENT]...",
    [Option("-v VARIABLE", "assign the output to a variable")],
    details="Directives: %s %c %d %i %u %o %x %f %e %g %a as in C; %b interprets escapes;\n"
    "%q quotes for the shell; %(FORMAT)T formats a time given in seconds.",
)
def printf(shell: Interpreter, context: Context) -> None:
    variable = context.options.value("v")
    if variable is not None and not split_reference(variable):
        raise Misuse(f"`{variable}': not a valid identifier")
    if not context.operands:
        raise Misuse("usage: printf [-v var] format [arguments]")
    output = _Formatter(shell, context).run()
    if variable is None:
        context.stdout.write(output)
    else:
        shell.store.assign_to(variable, decode(output.partition(b"\0")[0]))


@lru_cache(maxsize=256)
def _parse(template: str) -> list[bytes | _Directive]:
    parts: list[bytes | _Directive] = []
    done = 0
    for found in _DIRECTIVE.finditer(template):
        parts.append(unescape(encode(template[done : found.start()]), Escapes.PRINTF_FORMAT)[0])
        parts.append(b"%" if found[0] == "%%" else _Directive(*found.groups()))
        done = found.end()
    parts.append(unescape(encode(template[done:]), Escapes.PRINTF_FORMAT)[0])
    return [part for part in parts if part]


class _Formatter:
    def __init__(self, shell: Interpreter, context: Context) -> None:
        self._shell = shell
        self._context = context
        self._arguments = context.operands[:0:-1]
        self._output: list[bytes] = []
        self._stopped = False

    def run(self) -> bytes:
        parts = _parse(self._context.operands[0])
        try:
            while True:
                before = len(self._arguments)
                for part in parts:
                    self._output.append(part if isinstance(part, bytes) else self._convert(part))
                    if self._stopped:
                        return b"".join(self._output)
                if len(self._arguments) in (0, before):
                    break
        except ShellError as error:
            fail(self._context, error)
        return b"".join(self._output)

    def _next(self) -> str:
        return self._arguments.pop() if self._arguments else ""

    def _layout(self, directive: _Directive) -> _Layout:
        width = self._size(directive.width)
        precision = None if directive.precision is None else self._size(directive.precision)
        return _Layout(
            directive.flags + "-" * (width < 0),
            abs(width),
            None if precision is None or precision < 0 else precision,
        )

    def _size(self, written: str) -> int:
        size = self._integer(signed=True) if written == "*" else int(written[:12].rstrip("-") or 0)
        if abs(size) > _WIDEST:
            raise ShellError(f"{size}: field width or precision out of range")
        return size

    def _convert(self, directive: _Directive) -> bytes:
        letter, layout = directive.letter, self._layout(directive)
        if letter == "s":
            return layout.text(encode(self._next()))
        if letter in _BASES:
            return _format_integer(self._integer(signed=letter in "di"), letter, layout)
        if letter == "b":
            data, self._stopped = unescape(encode(self._next()), Escapes.PRINTF_ARGUMENT)
            return layout.text(data)
        if letter == "q":
            return layout.text(encode(backslash_quoted(self._next())))
        if letter in ("c", "Q"):
            data = encode(self._next())
            data = data[:1] or b"\0" if letter == "c" else _quoted(data[: layout.precision])
            return evolve(layout, precision=None).text(data)
        if directive.time_format is not None:
            return layout.text(self._time(directive.time_format))
        if letter == "n":
            if name := self._next():
                self._shell.store.assign_to(name, str(sum(map(len, self._output))))
            return b""
        if not letter:
            raise ShellError("`%': missing format character")
        if letter not in "fFeEgGaA":
            raise ShellError(f"`{letter}': invalid format character")
        return _format_real(self._real(), letter, layout)

    def _integer(self, *, signed: bool) -> int:
        word = self._next()
        if word[:1] in ("'", '"'):
            return (
                encode(word)[1]
                if word[1:] and counts_bytes(self._shell.state)
                else _code_point(word[1:])
            )
        found = _INTEGER.match(word)
        self._require_whole(word, found.end() if found else 0)
        if not found:
            return 0
        value = (
            int(found[2], 16) if found[2] else int(found[3], 8) if found[3] else int(found[4][:30])
        )
        value = -value if found[1] == "-" else value
        if signed:
            fitted = max(-_RANGE // 2, min(value, _RANGE // 2 - 1))
        else:
            fitted = value if abs(value) < _RANGE else _RANGE - 1
        if fitted != value:
            self._shell.complain(f"printf: warning: {word}: Numerical result out of range")
        return fitted if signed else fitted % _RANGE

    def _real(self) -> Decimal:
        word = self._next()
        if word[:1] in ("'", '"'):
            return Decimal(_code_point(word[1:]))
        value, length = parse_float(word)
        self._require_whole(word, length)
        return value

    def _require_whole(self, word: str, length: int) -> None:
        if length < len(word):
            fail(self._context, f"{word}: invalid number")

    def _time(self, layout: str) -> bytes:
        seconds = self._integer(signed=True) if self._arguments else -1
        moment = {-1: time.time(), -2: self._shell.state.started}.get(seconds, seconds)
        return encode(
            _format_time(layout or "%X", int(moment), self._context.environment.get("TZ"))
        )


def _format_time(layout: str, seconds: int, zone: str | None) -> str:
    try:
        return format_nanoseconds(layout, seconds * 10**9, zone_named(zone), extensions=False)
    except (OverflowError, ValueError):
        raise ShellError(f"{seconds}: time out of range") from None


def _quoted(data: bytes) -> bytes:
    return encode(backslash_quoted(decode(data)))


def _code_point(text: str) -> int:
    code = ord(text[0]) if text else 0
    return code - 0xDC00 if 0xDC80 <= code <= 0xDCFF else code


def _format_integer(value: int, letter: str, layout: _Layout) -> bytes:
    digits = format(abs(value), _BASES[letter]) if value or layout.precision != 0 else ""
    digits = digits.rjust(layout.precision or 0, "0")
    prefix = layout.sign(value < 0) if letter in "di" else ""
    if "#" in layout.flags and letter == "o" and not digits.startswith("0"):
        digits = "0" + digits
    elif "#" in layout.flags and letter in "xX" and value:
        prefix = "0" + letter
    return layout.number(prefix, digits, zeros=layout.precision is None)


def _format_real(value: Decimal, letter: str, layout: _Layout) -> bytes:
    digits = format_float(value, letter.lower(), layout.precision, alternate="#" in layout.flags)
    digits = digits.upper() if letter.isupper() else digits
    return layout.number(layout.sign(value.is_signed()), digits, zeros=value.is_finite())
