"""`openlore audit`: read the audit log."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import click

from openlore.access.audit import EVENTS, time_of
from openlore.base.config.settings import Settings
from openlore.base.text import printable, timestamp
from openlore.cli.subcommands._audit_log import open_log, since_option, start_of
from openlore.cli.subcommands._server import json_option, with_settings
from openlore.vfs.source import below

_COMMON = ("time", "event", "identity", "agent", "door", "address", "principal", "credential")


@click.command()
@click.option("--identity", help="Only this identity.")
@click.option("--agent", help="Only this agent: an SSH user name, a token's ID or an identity.")
@click.option("--event", type=click.Choice(EVENTS))
@click.option("--path", help="Only changes and denials at or below this path.")
@since_option
@click.option("-n", "--last", type=click.IntRange(1), help="Only the last N entries.")
@json_option
@with_settings
def command(
    settings: Settings,
    identity: str | None,
    agent: str | None,
    event: str | None,
    path: str | None,
    since: str | None,
    last: int | None,
    as_json: bool,
) -> None:
    """Show logins, commands, denials and changes, oldest first."""
    earliest = timestamp(start_of(since))[:-1]

    def is_wanted(entry: dict[str, Any]) -> bool:
        return (
            identity in (None, entry["identity"])
            and agent in (None, entry["agent"], entry["identity"])
            and event in (None, entry["event"])
            and (path is None or below(entry.get("path", ""), path.rstrip("/") or "/") is not None)
        )

    with open_log(settings) as lines:
        found = _matching(lines, is_wanted, earliest, last)
    for line in reversed(found):
        click.echo(line.decode() if as_json else _line(json.loads(line)))


def _matching(
    lines: Iterable[bytes],
    is_wanted: Callable[[dict[str, Any]], bool],
    earliest: str,
    most: int | None,
) -> list[bytes]:
    """Up to `most` wanted lines from `lines`, which come newest first."""
    found: list[bytes] = []
    for line in lines:
        if len(found) == most or "" < time_of(line) < earliest:
            break
        # A crash or a full disk can cut a line short.
        with suppress(ValueError):
            if is_wanted(json.loads(line)):
                found.append(line)
    return found


def _line(entry: dict[str, Any]) -> str:
    who = "/".join(filter(None, (entry["identity"], entry["agent"])))
    details = " ".join(
        f"{key}={json.dumps(value, ensure_ascii=False) if ' ' in str(value) else value}"
        for key, value in entry.items()
        if key not in _COMMON and value is not None
    )
    where = " ".join(filter(None, (entry["door"], entry["address"])))
    return printable(f"{entry['time']}  {entry['event']:<7}  {who}  ({where})  {details}".rstrip())
