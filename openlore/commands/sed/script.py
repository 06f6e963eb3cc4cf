"""A parsed sed script: a flat list of instructions, in which blocks and branches are jumps."""

from enum import Enum

from attrs import frozen


class ScriptError(Exception):
    """The script is wrong; `position` counts the bytes read when that became clear."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


@frozen
class Pattern:
    """A regular expression as an address or in `s`. An empty one means the last one used."""

    source: bytes
    position: int
    ignore_case: bool = False
    multiline: bool = False


@frozen
class Line:
    """A line number."""

    number: int


@frozen
class Every:
    """`first~step`."""

    first: int
    step: int


@frozen
class Last:
    """`$`."""


@frozen
class Following:
    """`+count`, as the end of a range."""

    count: int


@frozen
class UntilMultiple:
    """`~divisor`, as the end of a range."""

    divisor: int


Address = Pattern | Line | Every | Last
RangeEnd = Address | Following | UntilMultiple


class Case(Enum):
    """The escapes of a replacement that change letter case."""

    UPPER = b"U"
    LOWER = b"L"
    END = b"E"
    UPPER_NEXT = b"u"
    LOWER_NEXT = b"l"


# Text, the number of a group (0 is the whole match), or a change of case.
Piece = bytes | int | Case


@frozen
class Substitution:
    """The arguments and flags of `s`."""

    pattern: Pattern
    replacement: tuple[Piece, ...]
    occurrence: int = 1
    every: bool = False
    prints: bool = False


@frozen
class Instruction:
    """One command with its addresses. Each command uses only some of the other fields."""

    name: str
    first: Address | None = None
    last: RangeEnd | None = None
    negated: bool = False
    text: bytes = b""  # a, i and c; the label of a branch
    path: str = ""  # r, R, w, W and the w flag of s
    number: int | None = None  # q, Q and l
    target: int = 0  # where a branch leads, or the instruction after a block
    substitution: Substitution | None = None
    translation: tuple[str, str] = ("", "")
