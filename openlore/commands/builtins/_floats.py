"""Floating point for `printf`, which in bash has the 64 significant bits of a long double."""

import re
from decimal import Context, Decimal
from fractions import Fraction

_BITS = 64
_LARGEST_EXPONENT = 4932
_NUMBER = re.compile(
    r"\s*([-+]?)(?:0x(?=\.?[0-9a-f])([0-9a-f]{0,400})\.?([0-9a-f]{0,400})(?:p([-+]?[0-9]{1,4}))?"
    r"|((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,9})?|inf(?:inity)?|nan))",
    re.IGNORECASE | re.ASCII,
)
_EXACT = Context(prec=20000)


def parse_float(text: str) -> tuple[Decimal, int]:
    """The number at the start of `text`, and how many characters it took."""
    found = _NUMBER.match(text)
    if not found:
        return Decimal(0), 0
    if found[5]:
        value = Decimal(found[5])
    else:
        exponent = int(found[4] or 0) - 4 * len(found[3])
        value = _EXACT.multiply(int(found[2] + found[3], 16), _EXACT.power(2, exponent))
    if value and value.is_finite():
        if abs(value.adjusted()) > _LARGEST_EXPONENT:
            value = Decimal("inf" if value > 1 else 0)
        else:
            mantissa, exponent = _binary(value)
            value = _EXACT.multiply(mantissa, _EXACT.power(2, exponent))
    return value.copy_negate() if found[1] == "-" else value, found.end()


def _binary(value: Decimal) -> tuple[int, int]:
    """The nearest `mantissa * 2**exponent` whose mantissa has 64 bits."""
    exact = Fraction(value)
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length() - _BITS
    if exact >= Fraction(2) ** (exponent + _BITS):
        exponent += 1
    return round(exact / Fraction(2) ** exponent), exponent


def format_float(value: Decimal, letter: str, precision: int | None, *, alternate: bool) -> str:
    """The magnitude of `value` for `%f`, `%e`, `%g` or `%a`."""
    value = value.copy_abs()
    if not value.is_finite():
        return "nan" if value.is_nan() else "inf"
    if letter == "a":
        return _hexadecimal(value, precision)
    digits = 6 if precision is None else precision
    trims = letter == "g" and not alternate
    if letter == "g":
        digits = max(digits, 1) - 1
        magnitude = _scientific(value, digits)[1]
        if -4 <= magnitude <= digits:
            letter, digits = "f", digits - magnitude
    if letter == "f":
        body, suffix = f"{value:.{digits}f}", ""
    else:
        body, magnitude = _scientific(value, digits)
        suffix = f"e{magnitude:+03}"
    if "." not in body:
        return body + "." * alternate + suffix
    return (body.rstrip("0").rstrip(".") if trims else body) + suffix


def _scientific(value: Decimal, digits: int) -> tuple[str, int]:
    body, _, exponent = f"{value:.{digits}e}".partition("e")
    return body, int(exponent) if value else 0


def _hexadecimal(value: Decimal, precision: int | None) -> str:
    mantissa, exponent = _binary(value) if value else (0, 4 - _BITS)
    if precision is not None and precision < 15:
        unit = 16 ** (15 - precision)
        mantissa = round(Fraction(mantissa, unit)) * unit
    digits = f"{mantissa:016x}"
    exponent += 4 * (len(digits) - 1)
    fraction = digits[1:].rstrip("0").ljust(precision or 0, "0")
    return f"0x{digits[0]}{fraction and '.'}{fraction}p{exponent:+}"
