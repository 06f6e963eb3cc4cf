import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import count, islice

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.text._common import (
    ZERO_TERMINATED,
    bare_lines,
    batched_lines,
    line_end,
    open_or_fail,
    operands,
    write_to,
)

_RANGE = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")
_ALL = 2**63 - 1


class _RandomSource:
    """Makes uniform random choices from a byte source.

    It wastes no bits, so a given `--random-source` gives the same order as in GNU shuf.
    """

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._value, self._span = 0, 1

    def below(self, choices: int) -> int:
        while True:
            while self._span < choices:
                if not (byte := self._read(1)):
                    raise Failure("the random source has ended")
                self._value, self._span = self._value * 256 + byte[0], self._span * 256
            rounds, spare = divmod(self._span, choices)
            rest, choice = divmod(self._value, choices)
            if rest < rounds:
                self._value, self._span = rest, rounds
                return choice
            self._value, self._span = choice, spare

    def permutation(self, size: int, wanted: int) -> Iterator[int]:
        moved: dict[int, int] = {}
        for index in range(min(size, wanted)):
            other = index + self.below(size - index)
            yield moved.get(other, other)
            moved[other] = moved.pop(index, index)

    def sample(self, lines: Iterator[bytes], wanted: int) -> list[bytes]:
        kept = list(islice(lines, wanted))
        for seen in count(wanted + 1) if len(kept) == wanted else ():
            slot, line = self.below(seen), next(lines, None)
            if line is None:
                break
            if slot < wanted:
                kept[slot] = line
        return kept


@command(
    "shuf",
    "Print lines in a random order.",
    "[OPTION]... [FILE]\n-e [OPTION]... [LINE]...\n-i LOW-HIGH [OPTION]...",
    [
        Option("-e, --echo", "the operands are the lines"),
        Option("-i, --input-range=LOW-HIGH", "the numbers from LOW to HIGH are the lines"),
        Option("-n, --head-count=N", "print at most N lines"),
        Option("-r, --repeat", "a line may be chosen again"),
        Option("-o, --output=FILE", "write to FILE"),
        Option("--random-source=FILE", "take random bytes from FILE"),
        ZERO_TERMINATED,
    ],
)
def shuf(context: Context) -> None:
    options = context.options
    wanted = min([_ALL, *map(_line_count, options.values("head-count"))])
    if options.has("echo") and options.has("input-range"):
        raise UsageError("cannot combine -e and -i options")
    with ExitStack() as stack:
        source = options.value("random-source")
        rng = _RandomSource(
            stack.enter_context(open_or_fail(context, source)).read if source else os.urandom
        )
        items = _items(context, rng, wanted)
        if not options.has("repeat"):
            order = rng.permutation(len(items), wanted)
        elif wanted and not items:
            raise Failure("no lines to repeat")
        else:
            order = (rng.below(len(items)) for _ in range(wanted))
        chosen = (items[index] for index in order)
        lines = (item if isinstance(item, bytes) else b"%d" % item for item in chosen)
        write_to(context, options.value("output"), batched_lines(lines, line_end(context)))


def _line_count(text: str) -> int:
    if not re.fullmatch(r"\s*\+?[0-9]{1,30}", text):
        raise Failure(f"invalid line count: '{text}'")
    return int(text)


def _items(context: Context, rng: _RandomSource, wanted: int) -> Sequence[bytes | int]:
    options = context.options
    if options.has("echo"):
        return [encode(word) for word in context.operands]
    if (text := options.value("input-range")) is not None:
        operands(context, 0, 0)
        match = _RANGE.fullmatch(text)
        if not match or int(match[1]) > int(match[2]) + 1:
            raise Failure(f"invalid input range: '{text}'")
        return range(int(match[1]), int(match[2]) + 1)
    word = [*operands(context, 0, 1), "-"][0]
    if not wanted:
        return []
    with open_or_fail(context, word) as reader:
        lines = bare_lines(reader, line_end(context))
        if reader.size is None and options.has("head-count") and not options.has("repeat"):
            return rng.sample(lines, wanted)
        return list(lines)
