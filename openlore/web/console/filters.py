"""Template filters: times, durations and names as people read them."""

import time
from collections.abc import Callable
from datetime import datetime

from markupsafe import Markup

from openlore.base.text import printable, timestamp
from openlore.web.locations import page_url, quoted

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
# Each browser also names those that it descends from, so the order matters.
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "Safari": "Safari"}
_SYSTEMS = {"iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "Windows": "Windows"}
_SYSTEMS |= {"Mac OS": "macOS", "Linux": "Linux"}


def span(seconds: float) -> str:
    """A duration in its largest unit, as `3 hours`."""
    unit, length = next((each for each in _UNITS if seconds >= each[1]), _UNITS[-1])
    count = round(seconds / length)
    return f"{count} {unit}{'' if count == 1 else 's'}"


def moment(when: float | str) -> Markup:
    """A `<time>` element, relative within 30 days. `when` is in epoch seconds or RFC 3339."""
    seconds = datetime.fromisoformat(when).timestamp() if isinstance(when, str) else when
    exact, ago = timestamp(seconds), time.time() - seconds
    words = f"in {span(-ago)}" if ago < -1 else "just now" if ago < 60 else f"{span(ago)} ago"
    shown = exact[:10] if abs(ago) > 30 * 86400 else words
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(exact, shown)


def browser_name(user_agent: str) -> str:
    found = (
        next((name for mark, name in names.items() if mark in user_agent), "")
        for names in (_BROWSERS, _SYSTEMS)
    )
    return " on ".join(filter(None, found)) or user_agent[:40] or "A browser"


def history_url(path: str) -> str:
    return "/history" + quoted(path)


ALL: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (span, moment, browser_name, history_url, page_url, printable)
}
