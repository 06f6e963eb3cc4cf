"""A script's regular expressions, including the empty one that repeats the last one used."""

from collections.abc import Callable
from functools import cached_property

from attrs import evolve

from openlore.base.text import encode
from openlore.commands.sed.script import Pattern, ScriptError
from openlore.commands.sed.state import State
from openlore.patterns import Dialect, PatternError, Regex, charsets, compile_regex
from openlore.patterns.tree import (
    EMPTY,
    NOTHING,
    Anchor,
    CharSet,
    Concat,
    Literal,
    Node,
    Syntax,
    rewrite,
)

_LINE_ANCHORS: dict[Node, Node] = {
    Anchor.TEXT_START: Anchor.LINE_START,
    Anchor.TEXT_END: Anchor.LINE_END,
}
#: By whether a literal is anchored at the start, and at the end.
_LITERAL_TESTS = {
    (False, False): "{0} in state.space",
    (True, False): "state.space.startswith({0})",
    (False, True): "state.space.endswith({0})",
    (True, True): "state.space == {0}",
}


class Matcher:
    """One regex of a script. With `tracked`, each use is noted, for a later empty regex."""

    def __init__(self, pattern: Pattern, state: State, tracked: bool) -> None:
        self._state = state
        self.regex = _compile(pattern, state) if pattern.source else None
        self.matches: Callable[[bytes], bool] = self._tracked_matches
        #: The regex, if using it needs no bookkeeping.
        self.fixed = None if tracked else self.regex
        if self.fixed:
            self.matches = self.fixed.matches

    def use(self) -> Regex[bytes]:
        regex = self._state.last_regex = self.regex or self._state.last_regex
        if regex is None:
            raise ScriptError("no previous regular expression", 0)
        return regex

    def _tracked_matches(self, text: bytes) -> bool:
        return self.use().matches(text)

    def code(self) -> tuple[str, tuple[object, ...]]:
        """`matches` of the pattern space as code for the cycle, and the value for its field."""
        items = list(items_of(self.fixed.syntax.root)) if self.fixed else [NOTHING]
        anchors = items[0] is Anchor.TEXT_START, items[-1] is Anchor.TEXT_END
        match items[anchors[0] : len(items) - anchors[1]] or [EMPTY]:
            case [Literal(text)]:
                return _LITERAL_TESTS[anchors], (encode(text),)
        return "{0}(state.space)", (self.matches,)

    def may_match(self, lines: bytes) -> bool:
        """Whether any of many lines can match, found in a single search."""
        return self._across_lines is None or self._across_lines.matches(lines)

    @cached_property
    def _across_lines(self) -> Regex[bytes] | None:
        return self.fixed and for_many_lines(self.fixed.syntax)


def items_of(root: Node) -> tuple[Node, ...]:
    """The parts of a regex, in order."""
    return root.items if isinstance(root, Concat) else (root,)


def for_many_lines(syntax: Syntax) -> Regex[bytes]:
    """The regex that matches within each of many lines as `syntax` does in a single line."""
    return Regex(evolve(syntax, root=rewrite(syntax.root, _within_a_line)), bytes)


def _within_a_line(node: Node) -> Node:
    if isinstance(node, Literal):
        return NOTHING if "\n" in node.text else node
    if isinstance(node, CharSet):
        has_newline = charsets.ascii_mask(node) >> ord("\n") & 1
        return charsets.subtract(node, charsets.of("\n")) if has_newline else node
    return _LINE_ANCHORS[node] if isinstance(node, Anchor) and node in _LINE_ANCHORS else node


def _compile(pattern: Pattern, state: State) -> Regex[bytes]:
    settings = state.settings
    try:
        return compile_regex(
            pattern.source,
            Dialect.EXTENDED if settings.extended else Dialect.BASIC,
            ignore_case=pattern.ignore_case,
            multiline=pattern.multiline and settings.end == b"\n",
        )
    except PatternError as error:
        raise ScriptError(str(error), pattern.position) from None
