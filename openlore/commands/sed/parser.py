"""Read the text of a GNU sed script into instructions."""

import re
from typing import NoReturn

from attrs import evolve

from openlore.base.text import decode
from openlore.commands.sed import escapes
from openlore.commands.sed.script import (
    Address,
    Every,
    Following,
    Instruction,
    Last,
    Line,
    Pattern,
    RangeEnd,
    ScriptError,
    Substitution,
    UntilMultiple,
)

_BLANKS = re.compile(rb"[ \t]*")
_SEPARATORS = re.compile(rb"[\s;]*")
_DIGITS = re.compile(rb"[0-9]*")
_LABEL = re.compile(rb"[^\s;}#]*")
_REST_OF_LINE = re.compile(rb"[^\n]*")
_TEXT = re.compile(rb"(?:[^\\\n]|\\.?)*+", re.DOTALL)
_BRACKET = re.compile(rb"\[\^?+\]?+(?:\[([:.=]).*?\1\]|[^]\n])*+\]")
_PLAIN_COMMANDS = "=dDFgGhHnNpPxz"
_NO_PROGRAMS = "`e' is not supported: it would start a program (pipe into `xargs' or `while read')"


def parse(source: bytes, *, sandbox: bool = False) -> list[Instruction]:
    """Parse a script. Raises ScriptError. With `sandbox`, commands that name a file are refused."""
    return _Parser(source, sandbox).script()


class _Parser:
    def __init__(self, source: bytes, sandbox: bool) -> None:
        self.source = source
        self.sandbox = sandbox
        self.at = 0
        self.program: list[Instruction] = []
        self.open_blocks: list[int] = []
        self.labels: dict[bytes, int] = {}

    def fail(self, message: str) -> NoReturn:
        raise ScriptError(message, self.at)

    def peek(self) -> bytes:
        return self.source[self.at : self.at + 1]

    def take(self) -> bytes:
        char = self.peek()
        self.at += len(char)
        return char

    def scan(self, pattern: re.Pattern[bytes]) -> bytes:
        found = pattern.match(self.source, self.at)
        text = found[0] if found else b""
        self.at += len(text)
        return text

    def accept(self, char: bytes) -> bool:
        """Skip blanks, then take `char` if it is next."""
        self.scan(_BLANKS)
        return self.peek() == char and bool(self.take())

    def number(self) -> int | None:
        self.scan(_BLANKS)
        digits = self.scan(_DIGITS)
        # Twenty digits are beyond any input, and int() refuses thousands of them.
        return int(digits.lstrip(b"0")[:20] or b"0") if digits else None

    def script(self) -> list[Instruction]:
        while True:
            self.scan(_SEPARATORS)
            if not self.peek():
                break
            self.command()
        if self.open_blocks:
            raise ScriptError("unmatched `{'", 0)
        return [self.linked(each) if each.name in "btT" else each for each in self.program]

    def linked(self, branch: Instruction) -> Instruction:
        if branch.text and branch.text not in self.labels:
            raise ScriptError(f"can't find label for jump to `{decode(branch.text)}'")
        return evolve(branch, target=self.labels.get(branch.text, len(self.program)))

    def command(self) -> None:
        first = self.address()
        last = self.range_end() if first and self.accept(b",") else None
        negated = self.accept(b"!")
        if negated and self.accept(b"!"):
            self.fail("multiple `!'s")
        name = decode(self.take())
        if first == Line(0) and not isinstance(last, Pattern) and (last or name != "r"):
            self.fail("invalid usage of line address 0")
        if not name:
            self.fail("missing command")
        if name in "#:}v":
            self.structure(name, addressed=first is not None)
        else:
            self.program.append(self.arguments(Instruction(name, first, last, negated)))

    def structure(self, name: str, addressed: bool) -> None:
        """The commands that leave no instruction behind."""
        if name == "}" and not self.open_blocks:
            self.fail("unexpected `}'")
        if addressed and name == "#":
            self.fail("comments don't accept any addresses")
        if addressed and name != "v":
            self.fail(f"{name} doesn't want any addresses")
        if name == "#":
            self.scan(_REST_OF_LINE)
        elif name == "}":
            start = self.open_blocks.pop()
            self.program[start] = evolve(self.program[start], target=len(self.program))
            self.end_of_command()
        elif name == ":":
            self.labels[self.label() or self.fail('":" lacks a label')] = len(self.program)
        elif [int(part) for part in re.findall(rb"[0-9]{1,9}", self.label())] > [4, 9]:
            self.fail("expected newer version of sed")

    def arguments(self, bare: Instruction) -> Instruction:
        name = bare.name
        if name == "{":
            self.open_blocks.append(len(self.program))
            return bare
        if name in _PLAIN_COMMANDS:
            self.end_of_command()
            return bare
        if name in "qQl":
            if name != "l" and bare.last:
                self.fail("command only uses one address")
            number = self.number()
            self.end_of_command()
            return evolve(bare, number=number)
        if name in "aic":
            return evolve(bare, text=self.text())
        if name in "btT":
            return evolve(bare, text=self.label())
        if name in "rRwW":
            return evolve(bare, path=self.path())
        if name == "s":
            return self.substitution(bare)
        if name != "y":
            self.fail(_NO_PROGRAMS if name == "e" else f"unknown command: `{name}'")
        return evolve(bare, translation=self.translation())

    def end_of_command(self) -> None:
        self.scan(_BLANKS)
        if self.peek() not in b"}#" and self.take() not in b";\n":
            self.fail("extra characters after command")

    def address(self) -> Address | None:
        char = self.peek()
        if char in (b"/", b"\\"):
            self.take()
            delimiter = self.take() if char == b"\\" else char
            source = self.delimited(delimiter, "unterminated address regex", regex=True)
            flags = set()
            while flag := self.accept(b"I") * "I" or self.accept(b"M") * "M":
                flags.add(flag)
            return self.pattern(source, "I" in flags, "M" in flags)
        if self.accept(b"$"):
            return Last()
        if char in (b"+", b"~"):
            self.take()
            self.fail("invalid usage of +N or ~N as first address")
        if (number := self.number()) is None:
            return None
        step = self.number() if self.accept(b"~") else None
        return Every(number, step) if step else Line(number)

    def range_end(self) -> RangeEnd:
        if self.accept(b"+"):
            return Following(self.number() or 0)
        if self.accept(b"~"):
            return UntilMultiple(self.number() or 0)
        if not (address := self.address()):
            self.take()
            self.fail("unexpected `,'")
        return address

    def pattern(self, source: bytes, ignore_case: bool, multiline: bool) -> Pattern:
        if not source and (ignore_case or multiline):
            self.fail("cannot specify modifiers on empty regexp")
        return Pattern(escapes.unescape_regex(source), self.at, ignore_case, multiline)

    def delimited(self, delimiter: bytes, unterminated: str, *, regex: bool = False) -> bytes:
        """The text up to the next delimiter, without the backslash of an escaped one."""
        if not delimiter.isascii():
            self.fail("delimiter character is not a single-byte character")
        text = bytearray()
        while True:
            if (char := self.peek()) in b"\n":
                self.fail(unterminated)
            if regex and char == b"[" != delimiter:
                text += self.bracket()
            elif self.take() == delimiter:
                break
            elif char == b"\\":
                escaped = self.take()
                plain = escaped in (delimiter, b"\n") and (regex or escaped != b"&")
                text += escaped if plain else char + escaped
            else:
                text += char
        return bytes(text)

    def bracket(self) -> bytes:
        """A bracket expression, in which the delimiter is an ordinary character."""
        text = self.scan(_BRACKET) or self.scan(_REST_OF_LINE)
        if re.fullmatch(rb"\[\^?:[a-z]+:\]", text):
            raise ScriptError("character class syntax is [[:space:]], not [:space:]")
        return text

    def label(self) -> bytes:
        self.scan(_BLANKS)
        return self.scan(_LABEL)

    def path(self) -> str:
        if self.sandbox:
            self.fail("e/r/w commands disabled in sandbox mode")
        self.scan(_BLANKS)
        return decode(self.scan(_REST_OF_LINE)) or self.fail("missing filename in r/R/w/W commands")

    def text(self) -> bytes:
        """The lines of `a`, `i` or `c`, each ending in a newline; a lone `a\\` has none."""
        first = b""
        if self.accept(b"\\"):
            if not (first := self.take()):
                return b""
        elif not self.peek():
            self.fail("expected \\ after `a', `c' or `i'")
        return escapes.unescape_text(first.strip(b"\n") + self.scan(_TEXT)) + b"\n"

    def substitution(self, bare: Instruction) -> Instruction:
        delimiter, unterminated = self.take(), "unterminated `s' command"
        source = self.delimited(delimiter, unterminated, regex=True)
        replacement = escapes.parse_replacement(self.delimited(delimiter, unterminated))
        flags, occurrence, path = self.substitution_flags()
        pattern = self.pattern(source, b"i" in flags, b"m" in flags)
        substitution = Substitution(pattern, replacement, occurrence, b"g" in flags, b"p" in flags)
        return evolve(bare, substitution=substitution, path=path)

    def substitution_flags(self) -> tuple[set[bytes], int, str]:
        flags: set[bytes] = set()
        occurrence = 0
        while True:
            if (number := self.number()) is not None:
                if occurrence:
                    self.fail("multiple number options to `s' command")
                occurrence = number or self.fail("number option to `s' command may not be zero")
            elif self.peek() in b"}#" or (flag := self.take()) in b";\n":
                return flags, occurrence or 1, ""
            elif flag == b"w":
                return flags, occurrence or 1, self.path()
            elif flag in b"gp" and flag in flags:
                self.fail(f"multiple `{decode(flag)}' options to `s' command")
            elif flag in b"gpiImM":
                flags.add(flag.lower())
            elif flag + self.peek() != b"\r\n":
                self.fail(_NO_PROGRAMS if flag == b"e" else "unknown option to `s'")

    def translation(self) -> tuple[str, str]:
        delimiter = self.take()
        old, new = (
            decode(
                escapes.unescape_translation(self.delimited(delimiter, "unterminated `y' command"))
            )
            for _ in range(2)
        )
        if len(old) != len(new):
            self.fail("strings for `y' command are different lengths")
        self.end_of_command()
        return old, new
