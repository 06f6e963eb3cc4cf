"""The option parser for all commands. It behaves like GNU `getopt_long`."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import overload

from attrs import frozen

_SPELLING = re.compile(r"(--[\w-]+|-[^-])(.*)")
_DIGITS = re.compile(r"[0-9]+")
_INTEGER = re.compile(r"\s*[+-]?[0-9]{1,30}")
_NUMBER = "-NUM"


class UsageError(Exception):
    """A command was called wrongly. Printed as `NAME: text`, with a pointer to `--help`."""


class UnsupportedOption(UsageError):
    def __init__(self, flag: str) -> None:
        short = not flag.startswith("--")
        super().__init__(
            f"invalid option -- '{flag[1:]}'" if short else f"unrecognized option '{flag}'"
        )
        self.flag = flag


class Takes(Enum):
    NOTHING = 0
    ONE = 1
    TWO = 2
    #: One value, and only if it is attached: `-i.bak`, `--color=auto`.
    OPTIONAL = 3


class Option:
    """An option that a command accepts, spelled as `--help` shows it.

    Examples: `-v, --verbose`; `-n, --lines=NUM`; `-A NUM`; `-i[SUFFIX], --in-place[=SUFFIX]`;
    `--arg NAME VALUE`; and `-NUM` for a bare number, as in `head -5`. Its key is its first long
    name without the dashes, or else its first letter; that of `-NUM` is `NUM`.
    """

    def __init__(self, spelling: str, help: str, key: str | None = None) -> None:
        self.spelling = spelling
        self.help = help
        self.flags = dict(_flags(spelling))
        long_names = [flag for flag in self.flags if flag.startswith("--")]
        self.key = key or (long_names or list(self.flags))[0].lstrip("-")


def _flags(spelling: str) -> Iterator[tuple[str, Takes]]:
    if spelling == _NUMBER:
        yield _NUMBER, Takes.NOTHING
        return
    parts = [_SPELLING.fullmatch(part) for part in spelling.split(", ")]
    if not all(parts):
        raise ValueError(f"cannot read the option {spelling!r}")
    rests = {part[1]: part[2] for part in parts if part}
    # In `-n, --lines=NUM` the value belongs to both, but in `-p, --tmpdir[=DIR]` it does not.
    required = [rest for rest in rests.values() if rest and not rest.startswith("[")]
    for flag, rest in rests.items():
        if rest.startswith("["):
            yield flag, Takes.OPTIONAL
        else:
            values = (rest or next(iter(required), "")).replace("=", " ", 1).split()
            yield flag, Takes(len(values))


@frozen
class Given:
    """One occurrence of an option on a command line, with its values."""

    key: str
    flag: str
    values: tuple[str, ...]
    #: How many operands came before it.
    position: int

    @property
    def value(self) -> str | None:
        return self.values[0] if self.values else None


class Options:
    """The parsed options of one command line.

    Iterating yields each `Given` in order. Asking for an undeclared key raises `KeyError`.
    """

    def __init__(self, given: Sequence[Given], keys: frozenset[str]) -> None:
        self._given = given
        self._keys = keys
        self._absent = keys.difference([use.key for use in given])

    def __iter__(self) -> Iterator[Given]:
        return iter(self._given)

    def has(self, *keys: str) -> bool:
        """Whether any of these options was given."""
        return not self._absent.issuperset(keys) and bool(self._uses(keys))

    def count(self, key: str) -> int:
        return len(self._uses((key,)))

    def last_of(self, *keys: str) -> str | None:
        """The key given last, among options that override each other."""
        uses = self._uses(keys)
        return uses[-1].key if uses else None

    @overload
    def value(self, key: str) -> str | None: ...
    @overload
    def value(self, key: str, default: str) -> str: ...
    def value(self, key: str, default: str | None = None) -> str | None:
        """The last value given."""
        values = None if key in self._absent else self.values(key)
        return values[-1] if values else default

    def values(self, key: str) -> list[str]:
        return [value for use in self._uses((key,)) for value in use.values]

    def integer(self, key: str, default: int, minimum: int = 0) -> int:
        value = self.value(key)
        if value is None:
            return default
        if not _INTEGER.fullmatch(value) or int(value) < minimum:
            raise UsageError(f"invalid number for {self._uses((key,))[-1].flag}: '{value}'")
        return int(value)

    def choice(self, key: str, choices: Sequence[str], default: str) -> str:
        """The last value, which may be any unambiguous start of one of `choices`."""
        value = self.value(key)
        if value is None or value in choices:
            return default if value is None else value
        matches = [choice for choice in choices if choice.startswith(value)]
        if len(matches) != 1:
            flag = self._uses((key,))[-1].flag
            raise UsageError(f"invalid argument '{value}' for '{flag}' (use {', '.join(choices)})")
        return matches[0]

    def _uses(self, keys: Sequence[str]) -> list[Given]:
        if self._absent.issuperset(keys):
            return []
        if not self._keys.issuperset(keys):
            raise KeyError(f"undeclared option among {keys}")
        return [use for use in self._given if use.key in keys]


class OptionParser:
    """Splits arguments into options and operands.

    With `in_order`, the first operand ends the options, as for xargs.
    """

    def __init__(self, options: Sequence[Option], in_order: bool = False) -> None:
        self._in_order = in_order
        self._keys = frozenset(option.key for option in options)
        self._flags = {
            flag: (option.key, takes) for option in options for flag, takes in option.flags.items()
        }

    def parse(self, arguments: Sequence[str]) -> tuple[Options, list[str]]:
        given: list[Given] = []
        operands: list[str] = []
        rest = iter(arguments)
        for argument in rest:
            if argument == "--":
                break
            if argument.startswith("--"):
                given.append(self._long(argument, rest, len(operands)))
            elif argument.startswith("-") and argument != "-":
                given += self._cluster(argument[1:], rest, len(operands))
            else:
                operands.append(argument)
                if self._in_order:
                    break
        return Options(given, self._keys), [*operands, *rest]

    def _long(self, argument: str, rest: Iterator[str], position: int) -> Given:
        typed, equals, attached = argument.partition("=")
        flag = self._complete(typed)
        key, takes = self._flags[flag]
        if equals and takes is Takes.NOTHING:
            raise UsageError(f"option '{flag}' doesn't allow an argument")
        return Given(key, flag, _values(flag, takes, [attached] if equals else [], rest), position)

    def _complete(self, typed: str) -> str:
        if typed in self._flags:
            return typed
        matches = [flag for flag in self._flags if flag.startswith(typed)]
        if not matches or typed == "--":
            raise UnsupportedOption(typed)
        if len({self._flags[flag] for flag in matches}) > 1:
            raise UsageError(f"option '{typed}' is ambiguous; possibilities: {' '.join(matches)}")
        return matches[0]

    def _cluster(self, letters: str, rest: Iterator[str], position: int) -> Iterator[Given]:
        while letters:
            flag = f"-{letters[0]}"
            if flag not in self._flags:
                digits = _DIGITS.match(letters)
                if not digits or _NUMBER not in self._flags:
                    raise UnsupportedOption(flag)
                yield Given(self._flags[_NUMBER][0], _NUMBER, (digits[0],), position)
                letters = letters[digits.end() :]
                continue
            key, takes = self._flags[flag]
            letters = letters[1:]
            attached = []
            if takes is not Takes.NOTHING and letters:
                attached, letters = [letters], ""
            yield Given(key, flag, _values(flag, takes, attached, rest), position)


def _values(flag: str, takes: Takes, values: list[str], rest: Iterator[str]) -> tuple[str, ...]:
    while takes is not Takes.OPTIONAL and len(values) < takes.value:
        value = next(rest, None)
        if value is None:
            raise UsageError(
                f"option '{flag}' requires an argument"
                if flag.startswith("--")
                else f"option requires an argument -- '{flag[1:]}'"
            )
        values.append(value)
    return tuple(values)
