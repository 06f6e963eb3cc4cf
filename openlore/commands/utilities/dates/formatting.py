"""GNU's strftime in the C locale, independent of the host's C library."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_CYCLE_SECONDS = 146097 * 86400
_PER_CYCLE = {"Y": 400, "G": 400, "C": 4, "s": _CYCLE_SECONDS}
_DIRECTIVE = re.compile(r"%([-_0^#+]*)([0-9]{0,4})[EO]?(:{1,3}z|.)", re.DOTALL)
_COMPOSITES = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
_WORDS: dict[str, Callable[[datetime], str]] = {
    "a": lambda t: WEEKDAYS[t.weekday()][:3],
    "A": lambda t: WEEKDAYS[t.weekday()],
    "b": lambda t: MONTHS[t.month - 1][:3],
    "h": lambda t: MONTHS[t.month - 1][:3],
    "B": lambda t: MONTHS[t.month - 1],
    "p": lambda t: "AM" if t.hour < 12 else "PM",
    "P": lambda t: "am" if t.hour < 12 else "pm",
    "Z": lambda t: t.tzname() or "",
    "n": lambda _: "\n",
    "t": lambda _: "\t",
    "%": lambda _: "%",
}


def _day_of_year(moment: datetime) -> int:
    return moment.timetuple().tm_yday


# The width, the padding flag and the value of each number.
_NUMBERS: dict[str, tuple[int, str, Callable[[datetime], int]]] = {
    "C": (2, "0", lambda t: t.year // 100),
    "d": (2, "0", lambda t: t.day),
    "e": (2, "_", lambda t: t.day),
    "g": (2, "0", lambda t: t.isocalendar().year % 100),
    "G": (4, "0", lambda t: t.isocalendar().year),
    "H": (2, "0", lambda t: t.hour),
    "I": (2, "0", lambda t: t.hour % 12 or 12),
    "j": (3, "0", _day_of_year),
    "k": (2, "_", lambda t: t.hour),
    "l": (2, "_", lambda t: t.hour % 12 or 12),
    "m": (2, "0", lambda t: t.month),
    "M": (2, "0", lambda t: t.minute),
    "q": (1, "0", lambda t: (t.month + 2) // 3),
    "s": (1, "0", lambda t: (t - EPOCH) // timedelta(seconds=1)),
    "S": (2, "0", lambda t: t.second),
    "u": (1, "0", lambda t: t.isoweekday()),
    "U": (2, "0", lambda t: (_day_of_year(t) + 6 - t.isoweekday() % 7) // 7),
    "V": (2, "0", lambda t: t.isocalendar().week),
    "w": (1, "0", lambda t: t.isoweekday() % 7),
    "W": (2, "0", lambda t: (_day_of_year(t) + 6 - t.weekday()) // 7),
    "y": (2, "0", lambda t: t.year % 100),
    "Y": (4, "0", lambda t: t.year),
}


def format_nanoseconds(
    template: str, nanoseconds: int, zone: tzinfo, *, extensions: bool = True
) -> str:
    """Format a time since the epoch, also one beyond Python's last year. May overflow."""
    seconds, fraction = divmod(nanoseconds, 10**9)
    cycles = max(seconds // _CYCLE_SECONDS - 1, 0)
    moment = (EPOCH + timedelta(seconds=seconds - cycles * _CYCLE_SECONDS)).astimezone(zone)
    return format_time(template, moment, fraction, extensions=extensions, cycles=cycles)


def format_time(
    template: str,
    moment: datetime,
    nanoseconds: int | None = None,
    *,
    extensions: bool = True,
    cycles: int = 0,
) -> str:
    """Format `moment`, which must have a time zone. `extensions` enables date's %N, %q and %:z.

    The time shown is `cycles` times 400 years later; the calendar repeats with that period.
    """
    fraction = moment.microsecond * 1000 if nanoseconds is None else nanoseconds

    def expand(match: re.Match[str]) -> str:
        flags, digits, letter = match.groups()
        padding = flags.strip("^#")[-1:]
        width = int(digits) if digits else None
        if not extensions and letter[0] in "Nq:":
            return match[0]
        if letter == "N":
            return f"{fraction:09d}"[: width or 9].ljust(width or 9, "0")
        if letter.endswith("z"):
            return _offset(moment, len(letter) - 1, padding or "0", width)
        if letter in _NUMBERS:
            usual_width, usual_padding, value = _NUMBERS[letter]
            number = value(moment) + cycles * _PER_CYCLE.get(letter, 0)
            return _pad(str(number), padding or usual_padding, width or usual_width)
        if letter in _COMPOSITES:
            text = format_time(_COMPOSITES[letter], moment, cycles=cycles)
        else:
            text = _WORDS[letter](moment) if letter in _WORDS else match[0]
        if "#" in flags and letter in "aAbBhpZ":
            text = text.lower() if letter in "pZ" else text.upper()
        elif "^" in flags and letter != "P":
            text = text.upper()
        return _pad(text, padding or ("0" if letter == "F" else "_"), width or 0)

    return _DIRECTIVE.sub(expand, template)


def _pad(text: str, padding: str, width: int) -> str:
    if padding == "-":
        return text
    return text.rjust(width) if padding == "_" else text.zfill(width)


def _offset(moment: datetime, colons: int, padding: str, width: int | None) -> str:
    total = int((moment.utcoffset() or timedelta()).total_seconds())
    minutes, seconds = divmod(abs(total), 60)
    hours, minutes = divmod(minutes, 60)
    if colons == 3:
        colons = 2 if seconds else 1 if minutes else 3
    text, usual_width = (
        (f"{hours * 100 + minutes}", 5),
        (f"{hours}:{minutes:02d}", 6),
        (f"{hours}:{minutes:02d}:{seconds:02d}", 9),
        (f"{hours}", 3),
    )[colons]
    return _pad(("-" if total < 0 else "+") + text, padding, width or usual_width)
