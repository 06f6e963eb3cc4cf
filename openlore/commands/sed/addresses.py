"""Which lines an instruction applies to."""

from collections.abc import Callable

from attrs import frozen

from openlore.commands.sed.regexes import Matcher
from openlore.commands.sed.script import (
    Address,
    Every,
    Following,
    Last,
    Line,
    Pattern,
    RangeEnd,
    UntilMultiple,
)
from openlore.commands.sed.state import State


@frozen
class Selector:
    """The tests for one address or range."""

    #: Whether the current line is selected.
    test: Callable[[], bool]
    #: Whether any of the coming lines might be, given their text and the number of the last.
    may_select: Callable[[bytes, int], bool]
    #: `test` as code for the cycle, which saves a call on each line, and the values for its fields.
    code: tuple[str, tuple[object, ...]] | None = None


def selector(address: Address, state: State, tracked: bool) -> Selector:
    match address:
        case Pattern():
            matcher = Matcher(address, state, tracked)
            matches = matcher.matches
            return Selector(
                lambda: matches(state.space),
                lambda text, _: matcher.may_match(text),
                matcher.code(),
            )
        case Line(number):
            return Selector(
                lambda: state.number == number,
                lambda _, last: state.number < number <= last,
                ("state.number == {0}", (number,)),
            )
        case Every(first, step):
            return Selector(
                lambda: state.number >= first and (state.number - first) % step == 0,
                lambda _, last: last >= first,
                ("state.number >= {0} and not (state.number - {0}) % {1}", (first, step)),
            )
        case Last():
            return Selector(
                state.at_last_line,
                lambda *_: state.input.peek() is None,
                ("state.number == state.block_last and state.at_last_line()", ()),
            )


class Range:
    """`first,last`. One that starts at a line number starts once, even if that line is missed."""

    def __init__(self, first: Address, last: RangeEnd, state: State, tracked: bool) -> None:
        self._state = state
        self._last = last
        self._start_line = first.number if isinstance(first, Line) else None
        self._starts = selector(first, state, tracked)
        counted = isinstance(last, Line | Following | UntilMultiple)
        self._ends = None if counted else selector(last, state, tracked).test  # type: ignore[arg-type]
        self._end_line = 0
        self.reset()

    def reset(self) -> None:
        self.active = self._spent = self._start_line == 0

    def may_select(self, text: bytes, last: int) -> bool:
        if self.active:
            return True
        if self._start_line is None:
            return self._starts.may_select(text, last)
        return not self._spent and self._start_line <= last

    def test(self) -> bool:
        number = self._state.number
        if not self.active:
            if self._start_line is None:
                return self._starts.test() and self._start(number)
            return not self._spent and number >= self._start_line and self._start(number)
        if self._ends:
            self.active = not self._ends()
            return True
        self.active = number < self._end_line
        return number <= self._end_line or not isinstance(self._last, Line)

    def _start(self, number: int) -> bool:
        self._spent = True
        match self._last:
            case Line(end):
                self._end_line = end
                self.active = number < end
                return number <= end or self._start_line in (None, number)
            case Following(count):
                self._end_line = number + count
            case UntilMultiple(divisor):
                self._end_line = number + divisor - number % divisor if divisor else number
            case _:
                self.active = isinstance(self._last, Pattern) or not (self._ends and self._ends())
                return True
        self.active = number < self._end_line
        return True
