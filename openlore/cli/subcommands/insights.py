"""`openlore insights`: what the docs lack, from the audit log."""

import json
import math
from typing import TYPE_CHECKING, Any

import click

from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.text import table
from openlore.cli.subcommands._audit_log import open_log, since_option, start_of
from openlore.cli.subcommands._server import json_option, with_folder

if TYPE_CHECKING:
    from openlore.vfs.tree import Tree

_SHOWN = 20


@click.command()
@since_option
@json_option
@click.option("--csv", "in_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
@with_folder
def command(settings: Settings, since: str | None, as_json: bool, in_csv: bool) -> None:
    """Show failed searches, missing paths, the most and never read pages, and broken links."""
    from openlore.access.usage import count_usage
    from openlore.base.config.last_start import as_last_started
    from openlore.web.insights import as_csv, rows_of
    from openlore.web.reader.content.insights import MAX_ROWS, insights

    if as_json and in_csv:
        raise click.UsageError("give --json or --csv, not both")
    start = start_of(since)
    if not (settings.docs or settings.folders):
        settings, _ = as_last_started(settings)
    with open_log(settings) as lines:
        usage = count_usage(lines, start)
    searches, missing, read = rows_of(usage)
    report = insights(_whole_tree(settings), searches, missing, read, math.inf)
    # Also the pages of projects and sources, which are not in that tree.
    report["most_read"] = [{"path": path, "count": count} for path, count, _ in read[:MAX_ROWS]]
    report["partial"] = usage.partial
    if as_json or in_csv:
        click.echo(json.dumps(report, indent=2) + "\n" if as_json else as_csv(report), nl=False)
    else:
        _print(report)


def _whole_tree(settings: Settings) -> "Tree":
    """The served folders and every docset of lore.json, whoever may read them."""
    from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant
    from openlore.access.policy.layout import Layout
    from openlore.cli.subcommands._policy import current_policy
    from openlore.vfs.tree import Tree

    layout = Layout(settings)
    docsets = [Docset("served", layout.served)]
    if not layout.served:
        print_warning(
            "no folder is named, so none is checked for links or unread pages; see --docs"
        )
    elif settings.auth_file:
        docsets += current_policy(settings).docsets.values()
    grants = [DocsetGrant(docset, AccessLevel.READ) for docset in docsets]
    return Tree(folder.open() for folder in layout.mounts(grants, ()))


def _print(report: dict[str, Any]) -> None:
    searches = [
        (each["count"], " | ".join([each["query"], *each["similar"][:3]]))
        for each in report["searches"]
    ]
    links = [(f"{each['path']}:{each['line']}", each["target"]) for each in report["broken_links"]]
    parts: list[tuple[str, list[Any], int | None]] = [
        ("Searches with no close match", searches, None),
        ("Paths asked for and not found", _counted(report["missing"]), None),
        ("Most read", _counted(report["most_read"]), None),
        ("Never read", [(path,) for path in report["never_read"]], report["never_read_count"]),
        ("Broken links", links, report["broken_link_count"]),
    ]
    for index, (title, rows, total) in enumerate(parts):
        click.echo("\n" * bool(index) + title)
        click.echo(table([("", *row) for row in rows[:_SHOWN] or [("none",)]]), nl=False)
        if (more := (total or len(rows)) - _SHOWN) > 0:
            click.echo(f"  and {more} more; --json lists further ones")
    if report["partial"]:
        click.echo("\nThe log is long, so only its newest entries were counted.")


def _counted(rows: list[dict[str, Any]]) -> list[tuple[int, str]]:
    return [(row["count"], row["path"]) for row in rows]
