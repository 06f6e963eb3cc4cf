"""File times, shown and read in the caller's time zone."""

import time
from functools import lru_cache

from openlore.commands.context import Context
from openlore.commands.options import UsageError
from openlore.commands.utilities.dates.formatting import format_time
from openlore.commands.utilities.dates.parsing import BILLION, InvalidDate, parse_date, split_moment
from openlore.commands.utilities.dates.zones import zone_named

_HALF_A_YEAR = 31556952 / 2
FULL_ISO = "%Y-%m-%d %H:%M:%S.%N %z"
#: For old files, and for recent ones.
LISTING_STYLE = ("%b %e  %Y", "%b %e %H:%M")
_STYLES = {"full-iso": FULL_ISO, "long-iso": "%Y-%m-%d %H:%M"}


def nanoseconds(seconds: float) -> int:
    """Convert a file time to nanoseconds, rounded to the microsecond that a float can hold."""
    return round(seconds * 1_000_000) * 1000


def time_style(name: str, **others: str) -> str:
    """The format that `--time-style=NAME` means. `others` are a command's own styles."""
    if name.startswith("+"):
        return name[1:]
    styles = _STYLES | others
    matches = [template for word, template in styles.items() if word.startswith(name)]
    if len(matches) != 1:
        known = ", ".join(styles)
        raise UsageError(f"invalid argument ‘{name}’ for ‘time style’ (use {known} or +FORMAT)")
    return matches[0]


class Clock:
    """Formats and parses times in the zone that TZ names."""

    def __init__(self, context: Context) -> None:
        self.now = time.time()
        self._zone = zone_named(context.environment.get("TZ"))
        # Files that were unpacked or checked out together share their time.
        self.format = lru_cache(maxsize=256)(self._format)

    def _format(self, template: str, seconds: float) -> str:
        try:
            return format_time(template, *split_moment(nanoseconds(seconds), self._zone))
        except (OverflowError, ValueError):
            return str(int(seconds))

    def by_age(self, templates: tuple[str, str], seconds: float) -> str:
        return self.format(templates[self.now - _HALF_A_YEAR < seconds <= time.time()], seconds)

    def parse(self, text: str, base: float | None = None) -> float | None:
        """Parse a date to epoch seconds; None if invalid. Relative dates count from `base`."""
        now = nanoseconds(self.now if base is None else base)
        try:
            return parse_date(text, self._zone, now) / BILLION
        except InvalidDate:
            return None
