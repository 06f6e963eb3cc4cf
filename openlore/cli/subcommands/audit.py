"""`openlore audit`: read the audit log."""

import json
import time
from collections import deque
from typing import Any

import click

from openlore.access.audit import audit_folder, read_audit
from openlore.base.config.scalars import duration
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.text import printable, timestamp
from openlore.cli.subcommands._server import json_option, with_settings
from openlore.vfs.source import below

_COMMON = ("time", "event", "identity", "agent", "door", "address", "principal", "credential")


@click.command()
@click.option("--identity", help="Only this identity.")
@click.option("--agent", help="One agent's trail: an SSH user name, a token's ID or an identity.")
@click.option("--event", type=click.Choice(["login", "command", "denial", "change", "account"]))
@click.option("--path", help="Only changes and denials at or below this path.")
@click.option("--since", metavar="DURATION", help="Only the last 30m, 24h, 7d and so on.")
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
    folder = audit_folder(settings.data_dir)
    if not folder.is_dir():
        raise ConfigError(f"there is no audit log in {settings.data_dir}; see --data-dir")
    try:
        earliest = timestamp(max(0, time.time() - duration(since)))[:-1] if since else ""
    except ValueError as error:
        raise ConfigError(f"--since: {error}, not {since!r}") from None
    entries = (
        entry
        for entry in read_audit(folder)
        if identity in (None, entry["identity"])
        and agent in (None, entry["agent"], entry["identity"])
        and event in (None, entry["event"])
        and (path is None or below(entry.get("path", ""), path.rstrip("/") or "/") is not None)
        and entry["time"] >= earliest
    )
    for entry in deque(entries, last) if last else entries:
        click.echo(json.dumps(entry) if as_json else _line(entry))


def _line(entry: dict[str, Any]) -> str:
    who = "/".join(filter(None, (entry["identity"], entry["agent"])))
    details = " ".join(
        f"{key}={json.dumps(value, ensure_ascii=False) if ' ' in str(value) else value}"
        for key, value in entry.items()
        if key not in _COMMON and value is not None
    )
    where = " ".join(filter(None, (entry["door"], entry["address"])))
    return printable(f"{entry['time']}  {entry['event']:<7}  {who}  ({where})  {details}".rstrip())
