"""What the docs lack: the report behind the console's page and `openlore insights`."""

import csv
import io
from typing import Any

from openlore.access.principal import Caller
from openlore.access.usage import Usage
from openlore.base.text import printable
from openlore.web.context import CONTENT, Web

_MOST_QUERIES = 2000
_MOST_PATHS = 100_000
_COLUMNS = ("kind", "item", "count", "last", "detail")
# A spreadsheet runs a cell that starts with one of these, also after spaces or in full width.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


async def insights_for(web: Web, caller: Caller, usage: Usage) -> dict[str, Any]:
    """The report on `usage`, cut down to the caller's view, with its unread pages and broken links.

    Its keys are `searches`, `missing`, `most_read`, `never_read`, `never_read_count`,
    `broken_links`, `broken_link_count` and `partial`.
    """
    seconds = web.settings.limits.command_time / 3
    with web.sessions.open(caller) as session:
        report: dict[str, Any] = await session.call(f"{CONTENT}:insights", *rows_of(usage), seconds)
    return report | {"partial": report["partial"] or usage.partial}


def rows_of(usage: Usage) -> tuple[list[tuple[str, int, str]], ...]:
    """The weak searches, the missing paths and the reads, as the worker's `insights` takes them."""
    return (
        usage.weak_searches.rows(_MOST_QUERIES),
        usage.missing.rows(_MOST_QUERIES),
        [(path, count, "") for path, count in usage.read.counts.most_common(_MOST_PATHS)],
    )


def as_csv(report: dict[str, Any]) -> str:
    """The report as one table, in which no cell is a formula. It starts with a mark for Excel."""
    rows = [
        *(
            (
                "no close match",
                each["query"],
                each["count"],
                each["last"],
                " | ".join(each["similar"]),
            )
            for each in report["searches"]
        ),
        *(("missing", each["path"], each["count"], each["last"], "") for each in report["missing"]),
        *(("most read", each["path"], each["count"], "", "") for each in report["most_read"]),
        *(("never read", path, 0, "", "") for path in report["never_read"]),
        *(
            ("broken link", f"{each['path']}:{each['line']}", 1, "", each["target"])
            for each in report["broken_links"]
        ),
    ]
    text = io.StringIO()
    # Quoted throughout: where the separator is a semicolon, one in a cell must not start another.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerows([_COLUMNS, *(map(_as_text, row) for row in rows)])
    return "\ufeff" + text.getvalue()


def _as_text(value: object) -> str:
    parts = printable(str(value)).split(";")
    return ";".join(f"'{p}" if p.lstrip(' "').startswith(_FORMULA_STARTS) else p for p in parts)
