"""Reads the audit log into the entries of the activity page."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from attrs import frozen

from openlore.access.audit import time_of
from openlore.web.console.audit_view import AuditEntry, AuditView

KINDS = ("searched", "read", "wrote")
PAGE_SIZE = 100
_MOST_SCANNED = 50_000
_OF_INTEREST = re.compile(rb'"event": "(command|change)".*"principal": ')


@frozen
class ActivityFilter:
    """Which entries to show. An empty field allows all."""

    who: str = ""
    agent: str = ""
    kind: str = ""
    #: Only what happened before this time, in the log's own format.
    before: str = ""


@frozen
class ActivityEntry:
    """One command or change, cut down to what the viewer may know."""

    time: str
    who: str
    is_removed: bool
    agent: str
    protocol: str
    #: One of `KINDS`, or `ran`.
    kind: str
    paths: list[str]
    #: Empty unless the viewer may see it.
    command: str = ""
    status: int = 0
    #: What a change did.
    action: str = ""
    #: The request as which a change was held.
    request: str | None = None


@frozen
class ActivityList:
    """One page of entries, newest first."""

    entries: list[ActivityEntry]
    #: The `before` of the next page, if there is one.
    older: str = ""


def recent(
    lines: Iterable[bytes], view: AuditView, wanted: ActivityFilter, since: str = ""
) -> ActivityList:
    """The newest entries from the time `since` on, from lines that come newest first.

    A page ends when it is full, or when enough of the log has been searched.
    """
    entries, last = list[ActivityEntry](), ""
    for scanned, logged in enumerate(_parsed(lines, since, wanted.before)):
        # Never inside one millisecond, which the next page could not tell apart.
        if (len(entries) >= PAGE_SIZE or scanned >= _MOST_SCANNED) and logged["time"] != last:
            return ActivityList(entries, last)
        last = logged["time"]
        if wanted.who in ("", logged["identity"]) and wanted.agent in ("", logged["agent"]):
            entry = _entry(logged, view)
            if entry and _is_kind(entry, wanted.kind):
                entries.append(entry)
    return ActivityList(entries)


def joined(newer: ActivityList, earlier: ActivityList, since: str) -> ActivityList:
    """One page of `newer`, which was read from `since` on, and of what `earlier` had before."""
    if newer.older:
        return newer
    entries = [*newer.entries, *(each for each in earlier.entries if each.time < since)]
    if len(entries) <= PAGE_SIZE:
        return ActivityList(entries, earlier.older)
    last = entries[PAGE_SIZE - 1].time
    return ActivityList([each for each in entries if each.time >= last], last)


def _parsed(lines: Iterable[bytes], since: str, before: str) -> Iterator[AuditEntry]:
    """Lines are sifted before they are parsed, which takes far longer."""
    for line in lines:
        time = time_of(line)
        if time and time < since:
            return
        if time < (before or "~") and _OF_INTEREST.search(line):
            with suppress(ValueError):
                yield json.loads(line)


def _entry(logged: AuditEntry, view: AuditView) -> ActivityEntry | None:
    parts = view.parts(logged)
    if parts is None:
        return None
    paths = parts.paths
    who = (logged["time"], logged["identity"], parts.by_removed, logged["agent"], logged["door"])
    if logged["event"] == "change":
        if not paths or logged.get("outcome") in (None, "unchanged"):
            return None
        held = logged.get("request") if logged["outcome"] == "pending" else None
        return ActivityEntry(*who, "wrote", paths, action=logged["action"], request=held)
    if logged["door"] == "web":
        return None
    if parts.shows_text:
        kind = "searched" if logged.get("searched") else "read" if paths else "ran"
        return ActivityEntry(*who, kind, paths, logged["command"], logged["status"])
    return ActivityEntry(*who, "read", paths) if paths else None


def _is_kind(entry: ActivityEntry, kind: str) -> bool:
    also_read = kind == "read" and entry.kind == "searched" and bool(entry.paths)
    return kind in ("", entry.kind) or also_read
