import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from openlore.base.errors import Refusal
from openlore.base.text import printable
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import print_json
from openlore.search.reports import reports_from
from openlore.vfs.tree import VirtualPath
from openlore.vfs.view import SCRATCH

if TYPE_CHECKING:
    from openlore.search.ranked.engine import Hit

DEFAULT_HITS = 10
_NO_MATCH = 1


def _load_engine() -> None:
    """It brings numpy, which is slow to import and would start a thread for each core."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for module in ("engine", "gathering"):
        import_module(f"openlore.search.ranked.{module}")


@command(
    "search",
    "Rank files for some words or a question, and show the best passage of each.",
    "[OPTION]... QUERY [PATH]...",
    [
        Option("-k, --limit=N", f"show the best N files (default {DEFAULT_HITS})"),
        Option("--json", "one object a line: path, start_line, end_line, heading, score, snippet"),
        Option("--explain", "say why each file ranks where it does"),
        Option("-l, --files-with-matches", "print only the paths"),
        Option("-0, --null", "with -l, end each path with a NUL, for xargs -0"),
    ],
    details="QUERY is any text, as one argument: it has no operators. Without a PATH, all that you "
    "can see is searched, but for /tmp. The status is 1 if nothing matches, and 2 after an error.",
    error_status=2,
    warm_up=_load_engine,
)
def search(context: Context) -> int:
    if not context.operands or not context.operands[0].strip():
        raise UsageError("missing QUERY")
    query, *words = context.operands
    limit = context.options.integer("limit", DEFAULT_HITS, minimum=1)
    _load_engine()
    from openlore.search.ranked import engine, gathering

    ask = reports_from(context.host.ask, Refusal)
    files = gathering.FileCollector(context.view, ask, seconds=context.limits.command_time / 2)
    for top in _tops(context, words):
        files.add(top, skip=None if top.path == SCRATCH else SCRATCH)
    found = [_print(context, hit) for hit in engine.search(query, files.pools(), limit)]
    if files.left_out:
        context.error(
            f"{files.left_out} files were not ranked: there is too much to read without an index "
            "(see `lore status`); name a narrower PATH"
        )
    return context.status or (0 if any(found) else _NO_MATCH)


def _tops(context: Context, words: list[str]) -> list[VirtualPath]:
    tops, is_split = [], False
    for word in words or ["/"]:
        try:
            tops.append(context.view.lookup(context.path(word)))
        except OSError as error:
            context.error(word, error)
            is_split = is_split or "/" not in word
    if is_split:
        context.warn("a query of several words needs quotes: ssh HOST \"search 'two words'\"")
    return tops


def _print(context: Context, hit: "Hit") -> bool:
    options, path = context.options, hit.node.path
    if options.has("files-with-matches"):
        context.write(path + ("\0" if options.has("null") else "\n"))
        return True
    try:
        passage = hit.passage()
    except OSError:
        return False
    lines = {"start_line": passage.start_line, "end_line": passage.end_line}
    explanation = hit.explanation() if options.has("explain") else None
    if options.has("json"):
        found = {"heading": passage.heading, "score": hit.score, "snippet": passage.snippet}
        extra = {"explain": explanation} if explanation else {}
        print_json(context, {"path": path, **lines, **found, **extra})
        return True
    place = f"{path}:{passage.start_line}-{passage.end_line}"
    shown = [f"{place}  {hit.score:.2f}  {passage.heading}".rstrip(), f"  {passage.snippet}"]
    shown += _reasons(explanation) if explanation else []
    context.print("\n".join(map(printable, shown)))
    return True


def _reasons(facts: dict[str, Any]) -> list[str]:
    def spread(each: dict[str, Any]) -> str:
        return f"in {each['files']} of {facts['files_searched']} files"

    reasons = {
        "score": " + ".join(
            f"{name} {part:.2f}" for name, part in facts["signals"].items() if part
        ),
        "words": ", ".join(f"{w['word']} x{w['count']} ({spread(w)})" for w in facts["words"]),
        "missing": ", ".join(facts["missing"]),
        "clause": facts["clause"],
        "labels": ", ".join(f"{f['field']}: {f['value']} ({spread(f)})" for f in facts["labels"]),
    }
    return [f"    {name + ':':<9}{text}" for name, text in reasons.items() if text]
