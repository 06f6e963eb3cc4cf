import math
import re
from collections.abc import Callable
from fractions import Fraction

from attrs import frozen

from openlore.base.text import decode, encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options, UsageError

_POWERS = "KMGTPEZY"
_INVALID_INPUT = 2
_ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "up": math.ceil,
    "down": math.floor,
    "from-zero": lambda x: math.ceil(x) if x > 0 else math.floor(x),
    "towards-zero": math.trunc,
    "nearest": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
}
_NUMBER = re.compile(r"[ \t]*(-?(?:[0-9]*\.([0-9]+)|[0-9]+(?![0-9.])))[ \t]*(.*)", re.DOTALL)
_FORMAT = re.compile(
    r"((?:[^%]|%%)*)%([ '0]*)(-?[0-9]{1,6})?(?:\.([0-9]{0,2}))?f((?:[^%]|%%)*)", re.DOTALL
)
_RANGE = re.compile(r"([0-9]{0,18})(-?)([0-9]{0,18})")
_BLANK_FIELD = re.compile(r"([ \t\n]*[^ \t\n]*)([ \t\n]?)")
_UNIT = re.compile(rf"([1-9][0-9]{{0,18}})?(?:([{_POWERS}])(i?))?")


class _BadNumber(Exception):
    pass


@frozen
class _Style:
    source: str
    target: str
    factor: Fraction
    round: Callable[[Fraction], int]
    suffix: str
    padding: int
    zero_width: int
    precision: int | None
    before: str
    after: str

    def convert(self, text: str, automatic_width: int) -> str:
        value, precision = self._parse(text.removesuffix(self.suffix))
        digits, power = self._scale(value * self.factor, precision)
        number = digits.zfill(self.zero_width) + power + self.suffix
        width = self.padding or automatic_width
        return (
            self.before + (number.rjust(width) if width > 0 else number.ljust(-width)) + self.after
        )

    def _parse(self, text: str) -> tuple[Fraction, int]:
        match = _NUMBER.fullmatch(text)
        if match is None:
            raise _BadNumber(f"invalid number: ‘{text}’")
        if len(match[1]) > 40:
            raise _BadNumber(f"value too large to be converted: ‘{text}’")
        value, rest = Fraction(match[1]), match[3]
        if not rest:
            return value, len(match[2] or "")
        if rest[0] not in _POWERS:
            raise _BadNumber(f"invalid suffix in input: ‘{text}’")
        if self.source == "none":
            raise _BadNumber(f"rejecting suffix in input: ‘{text}’ (consider using --from)")
        binary = rest[1:2] == "i" and self.source in ("auto", "iec-i")
        if self.source == "iec-i" and not binary:
            raise _BadNumber(f"missing 'i' suffix in input: ‘{text}’ (e.g Ki/Mi/Gi)")
        if extra := rest[1 + binary :]:
            raise _BadNumber(f"invalid suffix in input ‘{text}’: ‘{extra}’")
        base = 1024 if binary or self.source == "iec" else 1000
        return value * base ** (_POWERS.index(rest[0]) + 1), 0

    def _scale(self, value: Fraction, precision: int) -> tuple[str, str]:
        """Scale a value for --to. Returns its digits and its unit suffix."""
        if self.target == "none":
            decimals = precision if self.precision is None else self.precision
            if abs(value) * 10**decimals >= 10**19:
                raise _BadNumber(
                    f"value too large to be printed: '{float(value):g}' (consider using --to)"
                )
            return _fixed(self._rounded(value, decimals), decimals), ""
        base, power = 1000 if self.target == "si" else 1024, 0
        while abs(value) >= base:
            value, power = value / base, power + 1
        decimals = (
            int(abs(value) < 10) if self.precision is None else min(self.precision, power * 3)
        )
        value = self._rounded(value, decimals)
        if abs(value) >= base:
            value, power = value / base, power + 1
        if power > len(_POWERS):
            raise _BadNumber("value too large to be printed (cannot handle values > 999Y)")
        decimals = int(power > 0 and abs(value) < 10) if self.precision is None else self.precision
        letter = _POWERS[power - 1] + "i" * (self.target == "iec-i") if power else ""
        return _fixed(value, decimals), letter

    def _rounded(self, value: Fraction, decimals: int) -> Fraction:
        return Fraction(self.round(value * 10**decimals), 10**decimals)


@command(
    "numfmt",
    "Convert numbers to and from forms such as 1.5K. Without operands, read lines.",
    "[OPTION]... [NUMBER]...",
    [
        Option("--to=UNIT", "scale the output: none, si (1K is 1000), iec (1024) or iec-i (1Ki)"),
        Option("--from=UNIT", "accept suffixes in the input: the same, or auto"),
        Option("--to-unit=N", "the output counts in units of N"),
        Option("--from-unit=N", "the input counts in units of N"),
        Option("--field=FIELDS", "convert these fields, as in 1,3-5 (default: the first)"),
        Option("-d, --delimiter=X", "fields end at X, not at blanks"),
        Option("--format=FORMAT", "print with a FORMAT such as %8.2f"),
        Option("--padding=N", "pad to N columns; if negative, on the right"),
        Option("--round=METHOD", "up, down, from-zero (the default), towards-zero or nearest"),
        Option("--suffix=SUFFIX", "add SUFFIX to the output, and accept it in the input"),
        Option("--header[=N]", "print the first N lines (default 1) unchanged"),
        Option("--invalid=MODE", "on a bad number: abort (the default), fail, warn or ignore"),
        Option("--grouping", "group digits as the locale does, which is not at all"),
        Option("-z, --zero-terminated", "lines end with NUL, not newline"),
    ],
)
def numfmt(context: Context) -> None:
    options = context.options
    convert_line = _line_converter(context)
    end = "\0" if options.has("zero-terminated") else "\n"
    if context.operands:
        for operand in context.operands:
            context.write(convert_line(operand) + end)
        return
    headers = options.integer("header", int(options.has("header")), 1)
    for number, data in enumerate(context.stdin.lines(encode(end))):
        line = decode(data)
        body = line.removesuffix(end)
        context.write(line if number < headers else convert_line(body) + line[len(body) :])


def _line_converter(context: Context) -> Callable[[str], str]:
    options = context.options
    style, ranges = _style(options), _ranges(options.value("field", "1"))
    mode = options.choice("invalid", ["abort", "fail", "warn", "ignore"], "abort")
    delimiter = options.value("delimiter")
    if delimiter is not None and len(encode(delimiter)) > 1:
        raise Failure("the delimiter must be a single character")
    joiner = " " if delimiter is None else delimiter or "\0"

    def convert_line(line: str) -> str:
        fields = _split_on_blanks(line) if delimiter is None else line.split(joiner)
        for index, text in enumerate(fields):
            if not any(index + 1 in each for each in ranges):
                continue
            keeps_width = delimiter is None and (index > 0 or text[:1] in (" ", "\t"))
            try:
                fields[index] = style.convert(text.lstrip(" \t"), len(text) * keeps_width)
            except _BadNumber as error:
                if mode == "abort":
                    context.write("".join(field + joiner for field in fields[:index]))
                    raise Failure(str(error), _INVALID_INPUT) from None
                if mode != "ignore":
                    context.warn(str(error))
                if mode == "fail":
                    context.status = _INVALID_INPUT
        return joiner.join(fields)

    return convert_line


def _split_on_blanks(line: str) -> list[str]:
    """Split a line into fields. One blank ends a field; further blanks belong to the next."""
    fields = []
    for text, blank in _BLANK_FIELD.findall(line):
        fields.append(text)
        if not blank:
            break
    return fields


def _style(options: Options) -> _Style:
    template = options.value("format", "%f")
    match = _FORMAT.fullmatch(template)
    if match is None:
        raise Failure(f"invalid format ‘{template}’, directive must be %[0]['][-][N][.][N]f")
    before, flags, width_text, precision, after = match.groups()
    width = int(width_text or 0)
    zero_padded = "0" in flags and width > 0
    padding = options.integer("padding", 0, -(1 << 24))
    if (options.has("padding") and not padding) or padding > 1 << 24:
        raise Failure(f"invalid padding value ‘{options.value('padding')}’")
    target = options.choice("to", ["none", "si", "iec", "iec-i"], "none")
    if target != "none" and (options.has("grouping") or "'" in flags):
        raise Failure("grouping cannot be combined with --to")
    return _Style(
        source=options.choice("from", ["none", "auto", "si", "iec", "iec-i"], "none"),
        target=target,
        factor=Fraction(*(_unit(options.value(key, "1")) for key in ("from-unit", "to-unit"))),
        round=_ROUNDINGS[options.choice("round", list(_ROUNDINGS), "from-zero")],
        suffix=options.value("suffix", ""),
        padding=padding if zero_padded else width or padding,
        zero_width=width if zero_padded else 0,
        precision=None if precision is None else int(precision or 0),
        before=before.replace("%%", "%"),
        after=after,
    )


def _unit(text: str) -> int:
    match = _UNIT.fullmatch(text)
    if not text or match is None:
        raise Failure(f"invalid unit size: ‘{text}’")
    power = _POWERS.index(match[2]) + 1 if match[2] else 0
    return int(int(match[1] or 1) * (1024 if match[3] else 1000) ** power)


def _ranges(text: str) -> list[range]:
    ranges = []
    for part in re.split("[, ]", text):
        match = _RANGE.fullmatch(part)
        if not part or match is None:
            raise UsageError(f"invalid field value ‘{part}’")
        first = int(match[1] or 1)
        last = int(match[3] or 1 << 62) if match[2] else first
        if not 0 < first <= last:
            raise UsageError("invalid decreasing range" if first else "fields are numbered from 1")
        ranges.append(range(first, last + 1))
    return ranges


def _fixed(value: Fraction, decimals: int) -> str:
    whole, fraction = divmod(abs(round(value * 10**decimals)), 10**decimals)
    return f"{'-' * (value < 0)}{whole}" + (f".{fraction:0{decimals}d}" if decimals else "")
