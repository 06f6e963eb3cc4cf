"""`lore history`, `lore diff` and `lore restore`."""

import json
from hashlib import sha256

from openlore.base.text import decode, printable, table
from openlore.commands.compare.unified import unified_diff
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe
from openlore.vfs.writing import ABSENT, Action, Edit

_DEFAULT_COUNT = 1000


@command(
    "lore history",
    "List the changes at or below a path, newest first.",
    "[OPTION]... [PATH]",
    [
        Option("--json", "one JSON object for each change"),
        Option("-n, --max-count=NUM", f"list at most NUM changes (default {_DEFAULT_COUNT})"),
    ],
    details="The action 'outside' marks a version that was put on the server's disk directly.",
)
def history(context: Context) -> None:
    (word,) = _operands(context, 0, 1) or ["/"]
    most = context.options.integer("max-count", _DEFAULT_COUNT, minimum=1)
    try:
        changes, _ = context.host.ask("history", [context.path(word), most + 1])
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None
    if len(changes) > most and not context.options.has("max-count"):
        context.warn(f"showing the newest {most} changes; -n shows more")
    if context.options.has("json"):
        context.write("".join(json.dumps(change) + "\n" for change in changes[:most]))
    elif changes:
        rows = [
            (
                *(each["version"], each["time"], each["action"], each["identity"] or "-"),
                *(each["size"], (each["hash"] or "-")[:12], each["path"], each["note"] or ""),
            )
            for each in changes[:most]
        ]
        titles = ("VERSION", "TIME", "ACTION", "IDENTITY", "BYTES", "HASH", "PATH", "NOTE")
        context.write(table([titles, *rows]))


@command(
    "lore diff",
    "Show what has changed in a file since an earlier version.",
    "PATH [VERSION]",
    details="VERSION is a number or hash from 'lore history'; by default, the one before this.",
)
def diff(context: Context) -> None:
    word, *wanted = _operands(context, 1, 2)
    version, old = _old_version(context, word, next(iter(wanted), None))
    path = context.path(word)
    new = context.view.read_bytes(path) if context.view.exists(path) else b""
    text = decode(unified_diff(old, new, f"{word}@{version}", word))
    context.write(printable(text, keep="\n\t") if context.stdout.is_terminal else text)


@command(
    "lore restore",
    "Bring back an earlier version of a file, as a new change.",
    "PATH VERSION",
    details="Naming the version that removed a file brings back what it removed.",
    needs="write",
)
def restore(context: Context) -> None:
    word, wanted = _operands(context, 2, 2)
    version, content = _old_version(context, word, wanted)
    view, path = context.view, context.path(word)
    try:
        current = sha256(view.read_bytes(path)).hexdigest() if view.exists(path) else ABSENT
        notice = view.submit(Edit(Action.RESTORE, path, content, current))
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None
    if notice:
        context.warn(f"{word} {notice}")
    else:
        context.print(f"Restored {word} to version {version}")


def _old_version(context: Context, word: str, wanted: str | None) -> tuple[int, bytes]:
    try:
        return context.host.ask("old_version", [context.path(word), wanted])
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None


def _operands(context: Context, least: int, most: int) -> list[str]:
    if len(context.operands) < least:
        raise UsageError("missing operand")
    if len(context.operands) > most:
        raise UsageError(f"extra operand '{context.operands[most]}'")
    return context.operands
