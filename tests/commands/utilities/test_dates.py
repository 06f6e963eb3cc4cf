"""Dates relative to the present, which a recorded case cannot hold."""

import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.commands.utilities.dates import date
from openlore.commands.utilities.dates.formatting import format_nanoseconds
from openlore.commands.utilities.dates.parsing import BILLION, InvalidDate, parse_date
from openlore.commands.utilities.dates.zones import zone_named
from support.commands import DOCS, run_command

TUESDAY = int(datetime(2024, 11, 5, 9, 30, 15, tzinfo=UTC).timestamp()) * BILLION


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("now", "2024-11-05 09:30:15"),
        ("yesterday", "2024-11-04 09:30:15"),
        ("2 hours ago", "2024-11-05 07:30:15"),
        ("-7 days", "2024-10-29 09:30:15"),
        ("last month", "2024-10-05 09:30:15"),
        ("tomorrow 5pm", "2024-11-06 17:00:00"),
        ("tuesday", "2024-11-05 00:00:00"),
        ("next tuesday", "2024-11-12 00:00:00"),
        ("last tuesday", "2024-10-29 00:00:00"),
        ("next friday", "2024-11-08 00:00:00"),
        ("last friday", "2024-11-01 00:00:00"),
        ("Dec 24", "2024-12-24 00:00:00"),
    ],
)
def test_relative_dates(text, expected):
    assert format_nanoseconds("%F %T", parse_date(text, UTC, TUESDAY), UTC) == expected


def test_the_default_is_the_present():
    before = int(time.time())
    assert before <= int(run_command(date, "+%s").stdout) <= time.time()


def test_the_time_of_a_file():
    shown = int(run_command(date, "-r", "README.md", "+%s").stdout)
    assert shown == int((DOCS / "README.md").stat().st_mtime)


@pytest.mark.parametrize("name", ["../../etc/passwd", "/etc/localtime", "AAA99", "EST5EDT,M99"])
def test_a_zone_that_is_not_one_means_utc(name):
    assert format_nanoseconds("%T %z", 0, zone_named(name)) == "00:00:00 +0000"


WORDS = "1 12 2024 99999999999 -3 +0530 1.5 : / , @ T Z pm nov friday next day seconds ago dst ("


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_text_is_a_date_or_is_refused(words):
    try:
        result = parse_date(" ".join(words), zone_named("EST5EDT,M3.2.0,M11.1.0"), TUESDAY)
    except InvalidDate:
        return
    assert isinstance(result, int)
