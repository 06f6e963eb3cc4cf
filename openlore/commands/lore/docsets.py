"""`lore docsets`: where the caller stands."""

from collections.abc import Iterator
from typing import Any

from openlore.base.text import table
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.lore._docsets import CallerDocsets
from openlore.commands.options import UsageError


@command(
    "lore docsets",
    "List your docsets, with the grant that you hold on each.",
    details="There is a row for each path and each alias, whose TARGET is the real path. The "
    "attributes are home, inbox (you can `publish` there), agent-skills (a skills collection) "
    "and alias.",
)
def docsets(context: Context) -> None:
    if context.operands:
        raise UsageError(f"extra operand '{context.operands[0]}'")
    known = CallerDocsets(context)
    rows = [row for docset in known.all for row in _rows(context, known, docset)]
    context.write(table([("DOCSET", "GRANTS", "ATTRIBUTES", "PATH", "TARGET"), *rows]))


def _rows(
    context: Context, known: CallerDocsets, docset: dict[str, Any]
) -> Iterator[tuple[str, ...]]:
    name, grant, paths = docset["name"], docset["grant"], docset["paths"]
    for path in paths:
        attributes = [each for each in ("home", "inbox") if docset[each]]
        is_folder = known.has_collections and context.view.is_directory(path)
        if is_folder and known.collection_of(context.view.lookup(path)):
            attributes.append("agent-skills")
        yield name, grant, ",".join(attributes) or "-", path, "-"
    for alias in docset["aliases"]:
        yield name, grant, "alias", alias, paths[0]
