"""Sizes as GNU tools read and print them."""

import re

from attrs import frozen

from openlore.commands.context import Failure

_PREFIXES = "KMGTPEZY"
_SIZE = re.compile(r"\s*\+?([0-9]{0,30})(?:(b)|([kKmMgGtTPEZY])(B|iB)?)?")


def parse_size(text: str) -> int | None:
    """Parse a size such as `10`, `2b`, `4K`, `4KiB`, `4kB` or a unit alone; None if invalid."""
    found = _SIZE.fullmatch(text)
    if not found or not any(found.groups()):
        return None
    digits, blocks, prefix, suffix = found.groups()
    factor: int = 512 if blocks else 1
    if prefix:
        factor = (1000 if suffix == "B" else 1024) ** (_PREFIXES.index(prefix.upper()) + 1)
    return int(digits or 1) * factor


def divide_up(amount: int, unit: int) -> int:
    return -(-amount // unit)


def human(size: int, base: int = 1024) -> str:
    """Format a size as `ls -h` does: rounded up, with one decimal below ten."""
    if size < base:
        return str(size)
    power = 1
    while divide_up(size, base**power) >= base and power < len(_PREFIXES):
        power += 1
    prefix = "k" if (base, power) == (1000, 1) else _PREFIXES[power - 1]
    tenths = divide_up(size * 10, base**power)
    if tenths < 100:
        return f"{tenths // 10}.{tenths % 10}{prefix}"
    return f"{divide_up(size, base**power)}{prefix}"


@frozen
class Scale:
    """The unit in which a size is shown. If `automatic`, `unit` is the base of the prefixes."""

    unit: int = 1
    suffix: str = ""
    automatic: bool = False

    @classmethod
    def parse(cls, text: str) -> "Scale":
        """Parse the value of `--block-size`."""
        text = text.removeprefix("'")
        if text in ("human-readable", "si"):
            return cls(1000 if text == "si" else 1024, automatic=True)
        unit = parse_size(text)
        if not unit or text.endswith("b"):
            raise Failure(f"invalid --block-size argument '{text}'")
        if not text[0].isalpha():
            return cls(unit)
        return cls(unit, "kB" if unit == 1000 else text[0].upper() + text[1:])

    def __call__(self, size: int) -> str:
        if self.automatic:
            return human(size, self.unit)
        return f"{divide_up(size, self.unit)}{self.suffix}"
