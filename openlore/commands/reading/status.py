from contextlib import suppress

from openlore.base.errors import Refusal
from openlore.base.text import table
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import print_json
from openlore.search.exact.coverage import Snapshots
from openlore.search.exact.pack import DIRECTORY, LINK
from openlore.search.reports import STATUS_VERB, reports_from
from openlore.vfs.source import Kind
from openlore.vfs.view import SCRATCH


@command(
    "lore status",
    "Show how many files you can see, and whether their indexes are ready.",
    "[--json]",
    [Option("--json", "print one object: files, bytes, index")],
    details="The index is `building`, `ready` or `off`. Searches work in all three states.",
)
def status(context: Context) -> None:
    if context.operands:
        raise UsageError(f"extra operand '{context.operands[0]}'")
    try:
        index, _ = context.host.ask(STATUS_VERB)
    except Refusal:
        index = "off"
    files, size = _measure(context)
    found = {"files": files, "bytes": size, "index": index}
    if context.options.has("json"):
        print_json(context, found)
    else:
        context.write(table(list(found.items())))


def _measure(context: Context) -> tuple[int, int]:
    """The number and the size of the view's files, without those in /tmp."""
    snapshots = Snapshots(reports_from(context.host.ask, Refusal))
    sizes: list[int] = []
    pending = [context.view.lookup("/")]
    while pending:
        node = pending.pop()
        with suppress(OSError):
            if node.kind is Kind.FILE:
                sizes.append(node.stat().size)
            elif not node.is_directory or node.path == SCRATCH:
                continue
            elif packed := snapshots.find(node):
                pack, top = packed
                entries = range(top, pack.ends[top])
                sizes += [pack.sizes[i] for i in entries if pack.kinds[i] not in (DIRECTORY, LINK)]
            else:
                pending += node.children()
    return len(sizes), sum(sizes)
