"""Compiles a syntax tree for `re`, RE2 or `regex`, and gives their matches one interface."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, AnyStr, Generic, TypeAlias

import re2
import regex

from openlore.patterns.factoring import factored
from openlore.patterns.translate import Target, UnsupportedConstruct, translate
from openlore.patterns.tree import TOO_BIG, Node, PatternError

Span = tuple[int, int]
NO_SPAN = (-1, -1)

# RE2's own entry point: (anchor, buffer, start, end) to the span of each group. The wrapper of the
# `re2` package around it triples the cost of a call.
LinearMatcher = Callable[[Any, Any, int, int], list[Span]]
UNANCHORED = re2._Anchor.UNANCHORED
ANCHOR_START = re2._Anchor.ANCHOR_START
ANCHOR_BOTH = re2._Anchor.ANCHOR_BOTH

_RE2_MEMORY = 32 << 20


class SpanMatch(Generic[AnyStr]):
    """The part of `re.Match` that every engine can provide."""

    __slots__ = ("_spans", "string")

    def __init__(self, string: AnyStr, spans: Sequence[Span]) -> None:
        self.string: AnyStr = string
        self._spans = spans

    def span(self, group: int = 0, /) -> Span:
        return self._spans[group]

    def start(self, group: int = 0, /) -> int:
        return self._spans[group][0]

    def end(self, group: int = 0, /) -> int:
        return self._spans[group][1]

    def group(self, group: int = 0, /) -> AnyStr | Any:
        start, end = self._spans[group]
        return None if start < 0 else self.string[start:end]

    __getitem__ = group

    def groups(self, default: AnyStr | None = None) -> tuple[AnyStr | Any, ...]:
        return tuple(default if a < 0 else self.string[a:b] for a, b in self._spans[1:])


Match: TypeAlias = re.Match[AnyStr] | SpanMatch[AnyStr]


def build_ascii(root: Node, kind: type[AnyStr]) -> re.Pattern[AnyStr] | None:
    try:
        source: Any = translate(root, Target.ASCII)
        return re.compile(source.encode() if kind is bytes else source, re.ASCII)
    except (UnsupportedConstruct, re.error):
        return None


def build_linear(
    root: Node, *, longest: bool = False, capture: bool = True, target: Target = Target.RE2
) -> LinearMatcher | None:
    options = re2.Options()
    options.log_errors = False
    options.longest_match = longest
    options.never_capture = not capture
    options.max_mem = _RE2_MEMORY
    try:
        compiled = re2._re2.RE2(translate(root, target).encode(), options)
    except UnsupportedConstruct:
        return None
    return compiled.Match if compiled.ok() else None


def build_backtracking(root: Node, *, longest: bool) -> regex.Pattern[str]:
    """Compile for the `regex` package, which checks for signals, so a deadline can stop it."""
    try:
        source = translate(factored(root), Target.BACKTRACKING)
        return regex.compile(source, regex.POSIX if longest else 0)
    except regex.error as error:
        raise PatternError(str(error).partition(" at position")[0]) from None
    except RecursionError:
        raise PatternError(TOO_BIG) from None
