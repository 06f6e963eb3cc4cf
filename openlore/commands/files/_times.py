"""File times, shown and read in the caller's time zone."""

import time

from openlore.commands.context import Context

_HALF_A_YEAR = 31556952 / 2
FULL_ISO = "%Y-%m-%d %H:%M:%S.%N %z"
ISO_STYLES = {"full-iso": FULL_ISO, "long-iso": "%Y-%m-%d %H:%M"}
#: For old files, and for recent ones.
LISTING_STYLE = ("%b %e  %Y", "%b %e %H:%M")


class Clock:
    def __init__(self, context: Context) -> None:
        self.now = time.time()

    def format(self, template: str, seconds: float) -> str:
        return time.strftime(template, time.gmtime(seconds))

    def by_age(self, templates: tuple[str, str], seconds: float) -> str:
        return self.format(templates[self.now - _HALF_A_YEAR < seconds <= time.time()], seconds)

    def parse(self, text: str, base: float | None = None) -> float | None:
        return None
