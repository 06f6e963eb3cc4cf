"""`lore history`, `lore show`, `lore diff`, `lore restore` and `lore undo`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from attrs import asdict

from openlore.base.text import decode, printable, table
from openlore.commands.changing.requests import (
    HistoryEntry,
    ListHistory,
    ReadVersion,
    RestoreFolder,
    Reverted,
    Undo,
)
from openlore.commands.compare.unified import unified_diff
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.utilities.dates.parsing import BILLION, InvalidDate, parse_date
from openlore.commands.utilities.dates.zones import zone_named
from openlore.vfs.errors import describe
from openlore.vfs.writing import ABSENT, Action, Edit

_DEFAULT_COUNT = 1000
_DRY_RUN = Option("-n, --dry-run", "list what would change, and change nothing")
_VERSIONS = "VERSION is a number or hash from 'lore history'. It needs the right to write the file."
_TITLES = ("VERSION", "TIME", "ACTION", "IDENTITY", "BYTES", "HASH", "PATH", "CHANGE", "NOTE")


@command(
    "lore history",
    "List the changes at or below a path, newest first.",
    "[OPTION]... [PATH]",
    [
        Option("--json", "one JSON object for each change"),
        Option("-n, --max-count=NUM", f"list at most NUM changes (default {_DEFAULT_COUNT})"),
    ],
    details="The action 'outside' marks a version that was put on the server's disk directly.\n"
    "All changes of one command line have the same CHANGE, which 'lore undo' takes.",
)
def history(context: Context) -> None:
    (word,) = _operands(context, 0, 1) or ["/"]
    most = context.options.integer("max-count", _DEFAULT_COUNT, minimum=1)
    with _naming(word):
        changes = context.host.request(ListHistory(context.path(word), most + 1))
    if len(changes) > most and not context.options.has("max-count"):
        context.warn(f"showing the newest {most} changes; -n shows more")
    if context.options.has("json"):
        context.write("".join(json.dumps(asdict(change)) + "\n" for change in changes[:most]))
    elif changes:
        context.write(table([_TITLES, *map(_row, changes[:most])]))


@command("lore show", "Print an earlier version of a file.", "PATH VERSION", details=_VERSIONS)
def show(context: Context) -> None:
    word, wanted = _operands(context, 2, 2)
    context.write(_read_version(context, word, wanted)[1])


@command(
    "lore diff",
    "Show what has changed in a file since an earlier version, by default the previous one.",
    "PATH [VERSION]",
    details=_VERSIONS,
)
def diff(context: Context) -> None:
    word, *wanted = _operands(context, 1, 2)
    version, old = _read_version(context, word, next(iter(wanted), None))
    path = context.path(word)
    new = context.view.read_bytes(path) if context.view.exists(path) else b""
    text = decode(unified_diff(old, new, f"{word}@{version}", word))
    context.write(printable(text, keep="\n\t") if context.stdout.is_terminal else text)


@command(
    "lore restore",
    "Bring back an earlier version of a file, or a folder as it was at a time, as one new change.",
    "PATH VERSION\n[OPTION]... PATH --at TIME",
    [Option("--at=TIME", "a time as in 'lore history', or as date -d takes it"), _DRY_RUN],
    details="Naming the version that removed a file brings back what it removed.\n"
    "With --at, files that were created since are removed. 'lore undo' reverses a restore.",
    needs="write",
)
def restore(context: Context) -> None:
    if context.options.has("at"):
        _restore_at(context)
        return
    if context.options.has("dry-run"):
        raise UsageError("--dry-run needs --at; 'lore diff PATH VERSION' compares a version")
    if len(context.operands) == 1:
        raise UsageError("name a VERSION, or a time with --at")
    word, wanted = _operands(context, 2, 2)
    version, content = _read_version(context, word, wanted)
    view, path = context.view, context.path(word)
    with _naming(word):
        current = sha256(view.read_bytes(path)).hexdigest() if view.exists(path) else ABSENT
        notice = view.submit(Edit(Action.RESTORE, path, content, current))
    if notice:
        context.warn(f"{word} {notice}")
    else:
        context.print(f"Restored {word} to version {version}")


@command(
    "lore undo",
    "Reverse all changes of one command line, as one new change.",
    "[OPTION]... CHANGE",
    [_DRY_RUN],
    details="CHANGE is an id from 'lore history'. Later changes to other lines of a file stay.\n"
    "If a later change overlaps, nothing is undone.",
    needs="write",
)
def undo(context: Context) -> None:
    (change,) = _operands(context, 1, 1)
    with _naming(change):
        _report(context, change, context.host.request(Undo(change, context.options.has("dry-run"))))


def _restore_at(context: Context) -> None:
    if not context.operands:
        raise UsageError("missing operand")
    # `ssh` strips quotes, so `--at 2 hours ago` arrives as several words.
    word, *rest = context.operands
    text = " ".join([context.options.value("at", ""), *rest]).strip()
    try:
        at = parse_date(text or "?", zone_named(context.environment.get("TZ")))
    except InvalidDate:
        raise Failure(f"invalid time '{text}'; use a form such as 2026-03-02T09:14:05Z") from None
    # The history shows whole seconds, so a time takes in all changes that are listed with it.
    at += 0 if at % BILLION else BILLION - 1000
    request = RestoreFolder(context.path(word), at / BILLION, context.options.has("dry-run"))
    with _naming(word):
        _report(context, word, context.host.request(request))


def _report(context: Context, word: str, reverted: Reverted) -> None:
    if reverted.notice:
        context.warn(f"{word} {reverted.notice}")
        return
    done = {"restore": "Restored", "remove": "Removed", "mkdir": "Created"}
    planned = {"restore": "Would restore", "remove": "Would remove", "mkdir": "Would create"}
    words = planned if context.options.has("dry-run") else done
    lines = [f"{words[action]} {printable(path)}" for action, path in reverted.paths]
    context.print("\n".join(lines) or "Nothing to change")


def _row(change: HistoryEntry) -> tuple[object, ...]:
    moved = (change.moved_from and f"from {change.moved_from}") or (
        change.moved_to and f"to {change.moved_to}"
    )
    return (
        *(change.version, change.time, change.action, change.identity or "-", change.size),
        *((change.hash or "-")[:12], change.path, change.change or "-"),
        "; ".join(filter(None, (moved, change.note))),
    )


def _read_version(context: Context, word: str, wanted: str | None) -> tuple[int, bytes]:
    with _naming(word):
        return context.host.request(ReadVersion(context.path(word), wanted))


@contextmanager
def _naming(word: str) -> Iterator[None]:
    """Turn an `OSError` into a failure that names the operand."""
    try:
        yield
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None


def _operands(context: Context, least: int, most: int) -> list[str]:
    if len(context.operands) < least:
        raise UsageError("missing operand")
    if len(context.operands) > most:
        raise UsageError(f"extra operand '{context.operands[most]}'")
    return context.operands
