"""Parses a find expression and compiles it to one function."""

import re
from collections.abc import Sequence

from openlore.commands.context import Failure
from openlore.commands.find._actions import ACTIONS, print_path
from openlore.commands.find._options import OPTIONS
from openlore.commands.find._search import Search, Test, Visit
from openlore.commands.find._tests import TESTS

_PRIMARIES = {name: found for found in (*OPTIONS, *TESTS, *ACTIONS) for name in found.names}
_NEWER = re.compile("-newer[acmB][acmBt]")
_OR = ("-o", "-or")
_AND = ("-a", "-and")
_NOT = ("!", "-not")


class ExpressionParser:
    """Parses an expression. Precedence, lowest first: `,`, `-o`, `-a` (or none), `!`, `( )`."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._words = search.words
        self._previous = ""
        self._seen: set[str] = set()
        self._depth = 0

    def parse(self) -> Test:
        search = self._search
        tests = [self._sequence()] if self._words else []
        if self._words:
            raise Failure("invalid expression; you have too many ')'")
        if "-delete" in self._seen:
            if "-prune" in self._seen and not search.contents_first:
                raise Failure(
                    "-delete turns on -depth, and with -depth, -prune does nothing. "
                    "To carry on anyway, give -depth yourself."
                )
            search.contents_first = True
        if not any(_PRIMARIES[name].acts for name in self._seen):
            tests.append(print_path(search, "-print") or _always)
        return _all_of(tests)

    def _take(self, *choices: str) -> bool:
        if self._words and self._words[-1] in choices:
            self._previous = self._words.pop()
            return True
        return False

    def _sequence(self) -> Test:
        tests = [self._alternatives()]
        while self._take(","):
            tests.append(self._alternatives())
        return tests[0] if len(tests) == 1 else _last_of(tests)

    def _alternatives(self) -> Test:
        tests = [self._conjunction()]
        while self._take(*_OR):
            tests.append(self._conjunction())
        return tests[0] if len(tests) == 1 else _any_of(tests)

    def _conjunction(self) -> Test:
        tests = [self._negation()]
        while self._take(*_AND) or (self._words and self._words[-1] not in (*_OR, ",", ")")):
            tests.append(self._negation())
        return _all_of(tests)

    def _negation(self) -> Test:
        negated = False
        while self._take(*_NOT):
            negated = not negated
        test = self._group() if self._take("(") else self._primary()
        return (lambda visit: not test(visit)) if negated else test

    def _group(self) -> Test:
        limits = self._search.context.limits
        self._depth += 1
        if self._depth > limits.nesting:
            raise limits.exceeded("nesting")
        if self._take(")"):
            raise Failure("invalid expression; empty parentheses are not allowed.")
        test = self._sequence()
        if not self._take(")"):
            raise Failure("invalid expression; I was expecting to find a ')' somewhere")
        self._depth -= 1
        return test

    def _primary(self) -> Test:
        if not self._words or self._words[-1] == ")":
            raise Failure(f"expected an expression after '{self._previous}'")
        word = self._words.pop()
        if word in (*_OR, *_AND, ","):
            raise Failure(
                f"invalid expression; you have used a binary operator '{word}' "
                "with nothing before it."
            )
        name = "-newer" if _NEWER.fullmatch(word) else word
        if name not in _PRIMARIES:
            raise self._unknown(word)
        self._seen.add(name)
        self._previous = word
        return _PRIMARIES[name].build(self._search, word) or _always

    def _unknown(self, word: str) -> Failure:
        context = self._search.context
        if word.startswith("-"):
            context.host.tally["option", "find", word] += 1
            return Failure(f"unknown predicate `{word}'")
        message = f"paths must precede expression: `{word}'"
        if context.view.exists(context.path(word)):
            message += f"\nfind: possible unquoted pattern after predicate `{self._previous}'?"
        return Failure(message)


def _always(visit: Visit) -> bool:
    return True


def _all_of(tests: Sequence[Test]) -> Test:
    def run(visit: Visit) -> bool:
        for test in tests:  # noqa: SIM110  A generator would double the cost of a walk.
            if not test(visit):
                return False
        return True

    return tests[0] if len(tests) == 1 else run


def _any_of(tests: Sequence[Test]) -> Test:
    return lambda visit: any(test(visit) for test in tests)


def _last_of(tests: Sequence[Test]) -> Test:
    return lambda visit: [test(visit) for test in tests][-1]
