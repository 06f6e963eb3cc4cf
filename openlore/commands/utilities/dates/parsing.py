"""Read the dates that GNU's `date -d` reads: "2024-11-05 09:00", "last friday", "@1700000000"."""

import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from attrs import define, field, frozen

from openlore.commands.utilities.dates.formatting import EPOCH, MONTHS, WEEKDAYS
from openlore.commands.utilities.dates.zones import zone_named

BILLION = 10**9

_MONTHS = {name.lower()[:size]: n for n, name in enumerate(MONTHS, 1) for size in (3, 9)}
_MONTHS |= {"sept": 9}
_WEEKDAYS = {name.lower()[:size]: n for n, name in enumerate(WEEKDAYS) for size in (3, 9)}
_WEEKDAYS |= {"tues": 1, "wednes": 2, "thur": 3, "thurs": 3}
_ORDINALS = {"last": -1, "this": 0, "next": 1, "first": 1, "third": 3, "fourth": 4, "fifth": 5}
_ORDINALS |= {"sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}
_ORDINALS |= {"eleventh": 11, "twelfth": 12}
_DAY_SHIFTS = {"tomorrow": 1, "yesterday": -1, "today": 0, "now": 0}
_UNITS = {
    "year": ("months", 12),
    "month": ("months", 1),
    "fortnight": ("days", 14),
    "week": ("days", 7),
    "day": ("days", 1),
    "hour": ("nanoseconds", 3600 * BILLION),
    "minute": ("nanoseconds", 60 * BILLION),
    "min": ("nanoseconds", 60 * BILLION),
    "second": ("nanoseconds", BILLION),
    "sec": ("nanoseconds", BILLION),
}
_ZONES_BY_HOURS = {
    -12: "y",
    -11: "x",
    -10: "hst hast w",
    -9: "akst hadt v",
    -8: "pst akdt u",
    -7: "mst pdt t",
    -6: "cst mdt s",
    -5: "est cdt r",
    -4: "ast clt edt q",
    -3.5: "nst",
    -3: "art brt adt clst p",
    -2.5: "ndt",
    -2: "brst o",
    -1: "n",
    0: "gmt ut utc wet z",
    1: "west bst wat cet met mez a",
    2: "cest mest mesz eet cat sast b",
    3: "eest eat msk c",
    4: "msd d",
    5: "e",
    5.5: "ist",
    6: "f",
    7: "g",
    8: "sgt h",
    9: "kst jst i",
    10: "gst k",
    11: "l",
    12: "nzst m",
    13: "nzdt",
}
_ZONES = {name: int(h * 60) for h, names in _ZONES_BY_HOURS.items() for name in names.split()}

# Each token becomes one letter, so that a regex can state the grammar. n: number, s: signed
# number, f and g: the same with a fraction, M: month, W: weekday, O: ordinal, U: unit, A: ago,
# D: a word such as "tomorrow", P: am or pm, Z: zone, T: the letter T, S: "dst".
_CLOCK = r"n:n(?::[nf])?(?:P|s(?::n)?)?|nP"
_ITEM = re.compile(
    rf"""(?P<iso> nss (?:T (?:{_CLOCK}|ns(?::n)?) | (?!T)) )
       | (?P<clock> {_CLOCK} )
       | (?P<slashed> n/n(?:/n)? )
       | (?P<relative> [nsfgO]?UA? )
       | (?P<day_first> nM[ns]? )
       | (?P<month_first> Mss | Mn(?:,n)? )
       | (?P<weekday> [nO]?W,? )
       | (?P<shift> D )
       | (?P<zone> [ZT] (?: S | s(?!U)(?::n)? )? )
       | (?P<number> n )""",
    re.VERBOSE,
)
_TOKEN = re.compile(
    r"\s+|\([^()]*\)|(?:([-+])\s*)?([0-9]{1,18})(?:[.,]([0-9]+))?|([a-z][a-z.]*)|[-+]|(.)",
    re.DOTALL,
)
_ZONE_PREFIX = re.compile(r'\s*TZ="([^"]*)"')


class InvalidDate(ValueError):
    pass


@frozen
class _Token:
    kind: str
    value: int = 0
    text: str = ""  # the digits of a number, or the word
    nanoseconds: int = 0
    negative: bool = False


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text.lower()):
        sign, digits, fraction, word, other = match.groups()
        if digits:
            kind = ("g" if sign else "f") if fraction else "s" if sign else "n"
            nanoseconds = int((fraction or "")[:9].ljust(9, "0"))
            tokens.append(_Token(kind, int(digits), digits, nanoseconds, sign == "-"))
        elif word:
            tokens.append(_word(word.replace(".", "")))
        elif other:
            tokens.append(_Token(other if other in ":/,@" else "?"))
    return tokens


def _word(word: str) -> _Token:
    tables = {
        "P": {"am": 0, "pm": 12},
        "M": _MONTHS,
        "W": _WEEKDAYS,
        "O": _ORDINALS,
        "D": _DAY_SHIFTS,
        "A": {"ago": -1, "hence": 1},
        "S": {"dst": 60},
        "T": {"t": _ZONES["t"]},
        "Z": _ZONES,
    }
    for kind, table in tables.items():
        if word in table:
            return _Token(kind, table[word])
    unit = word.removesuffix("s")
    return _Token("U" if unit in _UNITS else "?", text=unit)


def _signed(token: _Token, scale: int = 1) -> int:
    size = token.value * scale + token.nanoseconds
    return -size if token.negative else size


def _minutes_east(tokens: list[_Token]) -> int:
    """Convert `+HH`, `+HHMM` or `+HH:MM` to minutes east of UTC."""
    first = tokens[0]
    if len(tokens) > 1 or len(first.text) <= 2:
        minutes = first.value * 60 + (tokens[2].value if len(tokens) > 1 else 0)
    else:
        minutes = first.value // 100 * 60 + first.value % 100
    return -minutes if first.negative else minutes


@define
class _DateParts:
    """The parts of a date parsed so far. Each group of `_ITEM` has a method of the same name."""

    year: int | None = None
    month_and_day: tuple[int, int] | None = None
    time: tuple[int, int, int] | None = None
    fraction: int = 0
    offset: int | None = None
    day_name: tuple[int, int] | None = None  # the ordinal, and the day of the week
    shifts: dict[str, int] = field(factory=dict)

    def _set(self, name: str, value: object) -> None:
        if getattr(self, name) is not None:
            raise InvalidDate
        setattr(self, name, value)

    def _set_date(self, year: _Token | None, month: _Token, day: _Token) -> None:
        self._set("month_and_day", (month.value, day.value))
        if year:
            self._set_year(year.text)

    def _set_year(self, digits: str) -> None:
        year = int(digits)
        self.year = year + (2000 if year < 69 else 1900) if len(digits) == 2 else year

    def iso(self, tokens: list[_Token]) -> None:
        self._set_date(*tokens[:3])
        if tokens[4:]:
            self.clock(tokens[4:])

    def clock(self, tokens: list[_Token]) -> None:
        kinds = "".join(token.kind for token in tokens)
        if "s" in kinds:
            self._set("offset", _minutes_east(tokens[kinds.index("s") :]))
            tokens = tokens[: kinds.index("s")]
        numbers = [token for token in tokens if token.kind in "nf"]
        hour, minute, second = [*(token.value for token in numbers), 0, 0][:3]
        if "P" in kinds:
            if not 1 <= hour <= 12:
                raise InvalidDate
            hour = hour % 12 + tokens[-1].value
        self._set("time", (hour, minute, second))
        self.fraction = numbers[-1].nanoseconds

    def slashed(self, tokens: list[_Token]) -> None:
        first, second, *rest = tokens[::2]
        if rest and len(first.text) >= 4:
            self._set_date(first, second, rest[0])
        else:
            self._set_date(rest[0] if rest else None, first, second)

    def day_first(self, tokens: list[_Token]) -> None:
        self._set_date(tokens[2] if tokens[2:] else None, tokens[1], tokens[0])

    def month_first(self, tokens: list[_Token]) -> None:
        self._set_date(tokens[-1] if tokens[2:] else None, tokens[0], tokens[1])

    def relative(self, tokens: list[_Token]) -> None:
        direction = tokens.pop().value if tokens[-1].kind == "A" else 1
        name, scale = _UNITS[tokens.pop().text]
        if tokens and tokens[0].kind in "fg" and scale != BILLION:
            raise InvalidDate
        amount = _signed(tokens[0], scale) if tokens else scale
        self.shifts[name] = self.shifts.get(name, 0) + direction * amount

    def shift(self, tokens: list[_Token]) -> None:
        self.shifts["days"] = self.shifts.get("days", 0) + tokens[0].value

    def weekday(self, tokens: list[_Token]) -> None:
        values = [token.value for token in tokens if token.kind != ","]
        self._set("day_name", (values[0] if values[1:] else 0, values[-1]))

    def zone(self, tokens: list[_Token]) -> None:
        name, *rest = tokens
        extra = 0 if not rest else rest[0].value if rest[0].kind == "S" else _minutes_east(rest)
        self._set("offset", name.value + extra)

    def number(self, tokens: list[_Token]) -> None:
        value, digits = tokens[0].value, tokens[0].text
        wants_year = self.month_and_day and self.year is None and not self.shifts
        if wants_year and (self.time or len(digits) > 2):
            self._set_year(digits)
        elif len(digits) > 4:
            self._set("month_and_day", (value // 100 % 100, value % 100))
            self._set_year(digits[:-4])
        else:
            self._set("time", (*divmod(value, 100), 0) if len(digits) > 2 else (value, 0, 0))

    def resolve(self, zone: tzinfo, now: int) -> int:
        here, fraction = split_moment(now, zone)
        if not self.shifts or self.time or self.month_and_day or self.day_name:
            hour, minute, second = self.time or (0, 0, 0)
            here, fraction = here.replace(hour=hour, minute=minute, second=second), self.fraction
        month, day = self.month_and_day or (here.month, here.day)
        here = here.replace(
            year=here.year if self.year is None else self.year, month=month, day=day
        )
        if self.offset is not None:
            here = here.replace(tzinfo=timezone(timedelta(minutes=self.offset)))
        elif here.astimezone(UTC).astimezone(zone).hour != here.hour:
            raise InvalidDate  # the clocks skip this hour
        if self.day_name and not self.month_and_day:
            ordinal, wanted = self.day_name
            ahead = (wanted - here.weekday()) % 7
            here += timedelta(days=ahead + 7 * (ordinal - (ordinal > 0 and ahead > 0)))
        years, month = divmod(here.month - 1 + self.shifts.get("months", 0), 12)
        days = timedelta(days=here.day - 1 + self.shifts.get("days", 0))
        if self.shifts.get("months") or self.shifts.get("days"):
            here = here.replace(year=here.year + years, month=month + 1, day=1) + days
        seconds = (here - EPOCH) // timedelta(seconds=1)
        return seconds * BILLION + fraction + self.shifts.get("nanoseconds", 0)


def split_moment(nanoseconds: int, zone: tzinfo) -> tuple[datetime, int]:
    """A time since the epoch, as whole seconds in a zone and the nanoseconds left over."""
    seconds, fraction = divmod(nanoseconds, BILLION)
    return (EPOCH + timedelta(seconds=seconds)).astimezone(zone), fraction


def parse_date(text: str, zone: tzinfo = UTC, now: int | None = None) -> int:
    """Parse a date to nanoseconds since the epoch, the unit of `now` too. Raises `InvalidDate`."""
    if prefix := _ZONE_PREFIX.match(text):
        zone, text = zone_named(prefix[1]), text[prefix.end() :]
    tokens = _tokens(text)
    kinds = "".join(token.kind for token in tokens)
    if re.fullmatch("@[nsfg]", kinds):
        return _signed(tokens[1], BILLION)
    description = _DateParts()
    position = 0
    while position < len(tokens):
        item = _ITEM.match(kinds, position)
        if item is None or item.lastgroup is None:
            raise InvalidDate
        getattr(description, item.lastgroup)(tokens[position : item.end()])
        position = item.end()
    try:
        return description.resolve(zone, time.time_ns() if now is None else now)
    except (ValueError, OverflowError):
        raise InvalidDate from None
