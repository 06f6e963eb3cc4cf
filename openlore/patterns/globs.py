"""Shell patterns: `*`, `?`, bracket expressions and bash's `extglob` groups."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator

import attrs
import regex

from openlore.patterns import charsets
from openlore.patterns.scanner import Scanner
from openlore.patterns.translate import Target, translate
from openlore.patterns.tree import MAX_DEPTH, CharSet, Literal, PatternError

_CLASSES = {
    **charsets.LOCALE_CLASSES,
    "word": charsets.LOCALE_WORD,
    "ascii": charsets.ASCII_CLASSES["ascii"],
}
_SPECIAL = re.compile(r"[\\*?\[\]()|!@+^-]")


@attrs.frozen
class _Star:
    pass


@attrs.frozen
class _Fixed:
    """A regex for one character. `text` is set when it has just one spelling."""

    source: str
    text: str | None = None


@attrs.frozen(eq=False)
class _Extended:
    operator: str
    options: tuple[tuple[_Part, ...], ...]


_Part = _Star | _Fixed | _Extended
_STAR = _Star()


class _Parser(Scanner):
    def __init__(self, pattern: str, extglob: bool, ignore_case: bool, pathname: bool) -> None:
        super().__init__(pattern)
        self.extglob = extglob
        self.ignore_case = ignore_case
        self.pathname = pathname
        self.unclosed: set[int] = set()

    def parts(self, depth: int = 0) -> tuple[_Part, ...]:
        parts: list[_Part] = []
        parentheses = 0
        while not (self.done or (depth and not parentheses and self.at("|", ")"))):
            parentheses += self.at("(") - self.at(")")
            part = self.extended(depth) or self.simple()
            if part is not _STAR or not parts or parts[-1] is not _STAR:
                parts.append(part)
        return tuple(parts)

    def extended(self, depth: int) -> _Extended | None:
        start = self.position
        if not self.extglob or start in self.unclosed or not self.read(r"[?*+@!]\("):
            return None
        if depth >= MAX_DEPTH:
            raise PatternError("pattern is nested too deeply")
        options = [self.parts(depth + 1)]
        while self.take("|"):
            options.append(self.parts(depth + 1))
        if self.take(")"):
            return _Extended(self.pattern[start], tuple(options))
        self.position = start
        self.unclosed.add(start)
        return None

    def simple(self) -> _Part:
        char = self.next()
        if char == "*":
            return _STAR
        if char == "?":
            return _Fixed("[^/]" if self.pathname else ".")
        if char == "[":
            start = self.position
            if (source := self.bracket()) is not None:
                return _Fixed("(?!/)" * self.pathname + source)
            self.position = start
        elif char == "\\":
            char = self.next() or char
        node = charsets.fold_character(char, False) if self.ignore_case else Literal(char)
        source = translate(node, Target.BACKTRACKING)
        return _Fixed(source, char if isinstance(node, Literal) else None)

    def bracket(self) -> str | None:
        negated = self.read("[!^]") is not None
        members: list[CharSet] = []
        while not (members and self.take("]")):
            if self.done:
                return None
            members.append(self.member())
        source = translate(charsets.union(members), Target.BACKTRACKING)
        return f"(?!{source})." if negated else source

    def member(self) -> CharSet:
        if named := self.read(r"\[:([^\]]*?):\]"):
            return _CLASSES.get(named[1], CharSet())
        low = high = self.element()
        if self.at("-") and not self.at("-]"):
            self.next()
            high = self.element()
        if not low or high < low:
            return CharSet()
        charset = charsets.between(low, high)
        return charsets.fold(charset, False) if self.ignore_case else charset

    def element(self) -> str:
        if named := self.read(r"\[([.=])(.)\1\]"):
            return named[2]
        char = self.next()
        return self.next() if char == "\\" else char


def _compile(source: str) -> re.Pattern[str]:
    if r"\p{" in source:
        return regex.compile(source, regex.DOTALL)  # type: ignore[return-value]
    return re.compile(source, re.DOTALL)


class Glob:
    """A compiled shell pattern. No operation on it takes exponential time."""

    def __init__(self, parts: tuple[_Part, ...], pathname: bool) -> None:
        self._parts = parts
        self._pathname = pathname
        self._extended = any(isinstance(part, _Extended) for part in parts)
        texts = [part.text if isinstance(part, _Fixed) else None for part in parts]
        self.literal = None if None in texts else "".join(filter(None, texts))
        """The one string that matches, if the pattern has no wildcard."""

    def matches(self, text: str) -> bool:
        """Whether the pattern matches all of `text`."""
        if self.literal is not None:
            return text == self.literal
        if self._extended:
            return len(text) in self._ends(text, 0)
        return self._greedy.fullmatch(text) is not None

    def matches_name(self, name: str) -> bool:
        """As `matches`, but only a dot in the pattern can match one at the start of `name`."""
        if not name.startswith("."):
            return self.matches(name)
        return len(name) in _ExtglobMatcher(name, self._pathname, hidden=True).ends(
            self._parts, {0}
        )

    @property
    def test(self) -> Callable[[str], object]:
        """The fastest form of `matches`, for filtering many names. Use only its result's truth."""
        if self._extended:
            return self.matches
        return self._infix.search if self._infix else self._greedy.fullmatch

    @functools.cached_property
    def _infix(self) -> re.Pattern[str] | None:
        """For a pattern `*text*`, a regex for `text` alone, which is faster to search for."""
        parts = self._parts
        sources = [part.source for part in parts if isinstance(part, _Fixed)]
        if self._pathname or len(parts) != len(sources) + 2 or not parts[0] is parts[-1] is _STAR:
            return None
        return _compile("".join(sources))

    def prefix(self, text: str, *, longest: bool, start: int = 0) -> int | None:
        """Where the longest or shortest match that begins at `start` ends."""
        if self._extended:
            return (max if longest else min)(self._ends(text, start), default=None)
        found = (self._greedy if longest else self._lazy).match(text, start)
        return found.end() if found else None

    def suffix(self, text: str, *, longest: bool) -> int | None:
        """Where the longest or shortest match that reaches the end of `text` begins."""
        length = self._reversed.prefix(text[::-1], longest=longest)
        return None if length is None else len(text) - length

    def find(self, text: str, start: int = 0) -> tuple[int, int] | None:
        """The span of the leftmost longest match from `start` on."""
        if not self._extended:
            anchored = self._parts[:1] == (_STAR,) and not self._pathname
            found = (self._greedy.match if anchored else self._greedy.search)(text, start)
            return found.span() if found else None
        for position in range(start, len(text) + 1):
            if ends := self._ends(text, position):
                return position, max(ends)
        return None

    @functools.cached_property
    def _reversed(self) -> Glob:
        return Glob(_reverse(self._parts), self._pathname)

    @functools.cached_property
    def _greedy(self) -> re.Pattern[str]:
        return _compile(self._source("*"))

    @functools.cached_property
    def _lazy(self) -> re.Pattern[str]:
        return _compile(self._source("*?"))

    def _source(self, last_star: str) -> str:
        segments: list[list[str]] = [[]]
        for part in self._parts:
            if isinstance(part, _Fixed):
                segments[-1].append(part.source)
            else:
                segments.append([])
        first, *rest = map("".join, segments)
        if not rest:
            return first
        # The earliest place is always right for a stretch between two stars: never backtrack to it.
        anything = "[^/]" if self._pathname else "."
        middle = "".join(f"(?>{anything}*?{stretch})" for stretch in rest[:-1])
        return f"{first}{middle}{anything}{last_star}{rest[-1]}"

    def _ends(self, text: str, start: int) -> set[int]:
        return _ExtglobMatcher(text, self._pathname).ends(self._parts, {start})


def _reverse(parts: tuple[_Part, ...]) -> tuple[_Part, ...]:
    return tuple(
        _Extended(part.operator, tuple(map(_reverse, part.options)))
        if isinstance(part, _Extended)
        else part
        for part in reversed(parts)
    )


def _can_match_leading_dot(part: _Part) -> bool:
    return part.text == "." if isinstance(part, _Fixed) else isinstance(part, _Extended)


_compile_character = functools.lru_cache(maxsize=512)(_compile)


class _ExtglobMatcher:
    """Matches an extended glob without backtracking, by tracking a set of positions in the text."""

    def __init__(self, text: str, pathname: bool, hidden: bool = False) -> None:
        self._text = text
        self._hidden = hidden
        self._pathname = pathname
        self._known: dict[tuple[_Extended, int], set[int]] = {}

    def ends(self, parts: tuple[_Part, ...], positions: set[int]) -> set[int]:
        for part in parts:
            if self._hidden and not _can_match_leading_dot(part):
                positions = positions - {0}
            if not positions:
                break
            if isinstance(part, _Fixed):
                match = _compile_character(part.source).match
                positions = {p + 1 for p in positions if match(self._text, p)}
            elif isinstance(part, _Star):
                starts = positions if self._pathname else (min(positions),)
                positions = {end for start in starts for end in self._reach(start)}
            else:
                positions = set(self._group(part, positions))
        return positions

    def _reach(self, start: int) -> range:
        slash = self._text.find("/", start) if self._pathname else -1
        return range(start, (len(self._text) if slash < 0 else slash) + 1)

    def _once(self, group: _Extended, start: int) -> set[int]:
        if (group, start) not in self._known:
            found = [self.ends(option, {start}) for option in group.options]
            self._known[group, start] = set().union(*found)
        return self._known[group, start]

    def _group(self, group: _Extended, starts: set[int]) -> Iterator[int]:
        if group.operator in "?*":
            yield from starts
        pending, seen = list(starts), set(starts)
        while pending:
            start = pending.pop()
            ends = self._once(group, start)
            if group.operator != "!":
                yield from ends
            elif start or not self._hidden:
                yield from set(self._reach(start)) - ends
            if group.operator in "*+":
                pending += ends - seen
                seen |= ends


@functools.lru_cache(maxsize=512)
def compile_glob(
    pattern: str, *, extglob: bool = False, ignore_case: bool = False, pathname: bool = False
) -> Glob:
    """Compile a shell pattern. Raises `PatternError` only for groups nested too deeply.

    A backslash quotes the next character. With `pathname`, no wildcard matches a slash. A leading
    dot is not special here.
    """
    return Glob(_Parser(pattern, extglob, ignore_case, pathname).parts(), pathname)


def has_magic(pattern: str, *, extglob: bool = False) -> bool:
    """Whether the pattern has a wildcard that no backslash quotes."""
    if "*" not in pattern and "?" not in pattern and "]" not in pattern and "(" not in pattern:
        return False
    return compile_glob(pattern, extglob=extglob).literal is None


def escape(text: str) -> str:
    """A glob that matches `text` alone; also safe inside a bracket expression or a group."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def unescape(pattern: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", pattern)
