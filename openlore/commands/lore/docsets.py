from openlore.base.text import table
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import UsageError


@command("lore docsets", "List your docsets, with the grant that you hold on each.")
def docsets(context: Context) -> None:
    if context.operands:
        raise UsageError(f"extra operand '{context.operands[0]}'")
    rows = [("DOCSET", "GRANT", "ATTRIBUTES", "PATHS")]
    for docset in context.host.facts.extra.get("docsets", ()):
        attributes = ",".join(name for name in ("home", "inbox") if docset[name])
        rows.append((docset["name"], docset["grant"], attributes or "-", ",".join(docset["paths"])))
    context.write(table(rows))
