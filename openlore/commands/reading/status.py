"""`lore status`: the size of the caller's view, and how far its indexes are."""

import os
from collections.abc import Iterator
from contextlib import suppress

from openlore.base.errors import Refusal
from openlore.base.text import printable, table
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import print_json
from openlore.search.exact.pack import pack_coverage
from openlore.search.requests import GetReadiness, Readiness
from openlore.search.segment import DIRECTORY, LINK
from openlore.vfs.source import Kind
from openlore.vfs.view import SCRATCH


@command(
    "lore status",
    "Show how many files you can see, and whether their indexes are ready.",
    "[--json]",
    [Option("--json", "print one object: files, bytes, index, meaning, and what else applies")],
    details="`index` and `meaning` are `building`, `ready` or `off`. Searches work in every state. "
    "While they build, `index_progress` and `meaning_progress` give the percentage that is done. "
    "`index_problem` and `meaning_problem` say why one has stopped or is off, and `not_ranked` "
    "names the files that cannot be read.",
)
def status(context: Context) -> None:
    if context.operands:
        raise UsageError(f"extra operand '{context.operands[0]}'")
    try:
        readiness = context.host.request(GetReadiness())
    except Refusal:
        readiness = Readiness()
    sizes = list(_file_sizes(context))
    found: dict[str, object] = {"files": len(sizes), "bytes": sum(sizes)}
    found |= {"index": readiness.index, "meaning": readiness.meaning}
    problems: dict[str, str] = {}
    # A hook on reads would take the measuring for a read of every file.
    if readiness.index != "off" and not context.view.before_read:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from openlore.search.ranked.progress import measure_progress

        progress = measure_progress(context.view, context.host.request, SCRATCH)
        problems, indexed = progress.problems, 100
        if readiness.index == "building":
            indexed = found["index_progress"] = min(100 * progress.files // max(len(sizes), 1), 99)
        if readiness.meaning == "building":
            embedded = indexed * progress.embedded // max(progress.passages, 1)
            found["meaning_progress"] = min(embedded, 99)
    causes = {
        "index_problem": readiness.index_problem,
        "meaning_problem": readiness.meaning_problem,
    }
    found |= {name: cause for name, cause in causes.items() if cause}
    if context.options.has("json"):
        print_json(context, found | ({"not_ranked": problems} if problems else {}))
        return
    rows = [(k, f"{v}%" if k.endswith("_progress") else v) for k, v in found.items()]
    rows += [("not_ranked", printable(f"{path}: {cause}")) for path, cause in problems.items()]
    context.write(table(rows))


def _file_sizes(context: Context) -> Iterator[int]:
    """Of the view's files, without those in /tmp and without text forms."""
    coverage = pack_coverage(context.view, context.host.request)
    pending = [context.view.lookup("/")]
    while pending:
        node = pending.pop()
        with suppress(OSError):
            if node.kind is Kind.FILE and not node.original:
                yield node.stat().size
            elif not node.is_directory or node.path == SCRATCH:
                continue
            elif spans := coverage.spans(node):
                for pack, start, end in spans:
                    entries = zip(pack.kinds[start:end], pack.sizes[start:end], strict=True)
                    yield from (size for kind, size in entries if kind not in (DIRECTORY, LINK))
            else:
                pending += node.children()
