import itertools
import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from attrs import frozen

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, OptionParser, Options, UsageError

_OPTIONS = [
    Option("-f, --format=FORMAT", "print with a floating-point FORMAT, such as %03g"),
    Option("-s, --separator=STRING", "put STRING between the numbers, not a newline"),
    Option("-w, --equal-width", "pad with leading zeros to one width"),
]
_PARSER = OptionParser(_OPTIONS, in_order=True)
_NEGATIVE = re.compile(r"-[0-9.]")
_DECIMAL = re.compile(
    r"\s*[-+]?(?:[0-9]{1,999}\.?[0-9]{0,999}|\.[0-9]{1,999})(?:[eE][-+]?[0-9]{1,3})?"
)
_HEXADECIMAL = re.compile(r"\s*[-+]?0[xX][0-9a-fA-F]{1,99}")
_INFINITE = re.compile(r"\s*[-+]?inf(inity)?", re.IGNORECASE)
_DIRECTIVE = re.compile(r"%%|%[-+ #0']*[0-9]{0,6}(?:\.[0-9]{0,6})?L?(.?)", re.DOTALL)
_BATCH = 2048


@frozen
class _Number:
    """An operand of seq, held as an exact fraction so that steps of 0.1 reach 1."""

    value: Fraction
    decimals: int
    whole_width: int  # as it was typed, with the sign and leading zeros


@command(
    "seq",
    "Print the numbers from FIRST to LAST, in steps of STEP. Both default to 1.",
    "[OPTION]... [FIRST [STEP]] LAST",
    _OPTIONS,
    raw=True,
)
def seq(context: Context) -> None:
    options, words = _arguments(list(context.arguments))
    texts = _texts(options, words)
    separator = options.value("separator", "\n")
    batch = list(itertools.islice(texts, _BATCH))
    while batch:
        following = list(itertools.islice(texts, _BATCH))
        context.write(separator.join(batch) + (separator if following else "\n"))
        batch = following


def _arguments(arguments: list[str]) -> tuple[Options, list[str]]:
    """Parse the options, which end at the first negative number."""
    for end, word in enumerate(arguments):
        if _NEGATIVE.match(word) and arguments[end - 1 : end] not in (["-s"], ["-f"]):
            options, operands = _PARSER.parse(arguments[:end])
            return options, operands + arguments[end:]
    return _PARSER.parse(arguments)


def _texts(options: Options, words: list[str]) -> Iterator[str]:
    if not words:
        raise UsageError("missing operand")
    if len(words) > 3:
        raise UsageError(f"extra operand ‘{words[3]}’")
    first = _parse(words[0] if len(words) > 1 else "1")
    step = _parse(words[1] if len(words) > 2 else "1")
    last = None if _INFINITE.fullmatch(words[-1]) else _parse(words[-1])
    if not step.value:
        raise UsageError(f"invalid Zero increment value: ‘{words[1]}’")
    decimals = max(first.decimals, step.decimals)
    scale = 10**decimals
    start, stride = int(first.value * scale), int(step.value * scale)
    numbers: Iterator[int] = itertools.count(start, stride)
    if last is not None:
        count = (last.value - first.value) // step.value + 1
        numbers = iter(range(start, start + max(count, 0) * stride, stride))
    elif ("-" in words[-1]) != (stride < 0):
        numbers = iter(())
    if (template := options.value("format")) is not None:
        if options.has("equal-width"):
            raise UsageError("format string may not be specified when printing equal width strings")
        python = _python_format(template)
        return (python % float(Decimal(number).scaleb(-decimals)) for number in numbers)
    texts = (_fixed(number, decimals) for number in numbers) if decimals else map(str, numbers)
    if not options.has("equal-width"):
        return texts
    width = max(first.whole_width, last.whole_width if last else 0) + (decimals and decimals + 1)
    return (text.zfill(width) for text in texts)


def _parse(word: str) -> _Number:
    if _HEXADECIMAL.fullmatch(word):
        return _Number(Fraction(int(word, 16)), 0, 0)
    if not _DECIMAL.fullmatch(word):
        raise UsageError(f"invalid floating point argument: ‘{word}’")
    number = Decimal(word)
    plain = f"{number:f}" if "e" in word.lower() else word.strip().lstrip("+")
    whole, _, fraction = plain.partition(".")
    return _Number(Fraction(number), len(fraction), len(whole) + (whole in ("", "-")))


def _fixed(number: int, decimals: int) -> str:
    whole, fraction = divmod(abs(number), 10**decimals)
    return f"{'-' * (number < 0)}{whole}.{fraction:0{decimals}d}"


def _python_format(template: str) -> str:
    directives = [match for match in _DIRECTIVE.finditer(template) if match[0] != "%%"]
    if not directives:
        raise Failure(f"format ‘{template}’ has no % directive")
    only = directives[0]
    if not only[1]:
        raise Failure(f"format ‘{template}’ ends in %")
    if only[1] not in "eEfFgG":
        raise Failure(f"format ‘{template}’ has unknown %{only[1]} directive")
    if len(directives) > 1:
        raise Failure(f"format ‘{template}’ has too many % directives")
    return template[: only.start()] + only[0].replace("'", "") + template[only.end() :]
