"""`lore sources`."""

import json

from attrs import asdict

from openlore.base.provenance import GetProvenance, ListSources
from openlore.base.text import table
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option


@command(
    "lore sources",
    "List the ingested sources, or tell where files came from and when.",
    "[FILE]...",
    [Option("--json", "print one JSON object a line")],
)
def sources(context: Context) -> None:
    records = _origins(context) if context.operands else _listing(context)
    if context.options.has("json"):
        for record in records:
            context.print(json.dumps(record, ensure_ascii=False))
    elif records:
        rows = [[value or "-" for value in record.values()] for record in records]
        context.print(table([[key.upper() for key in records[0]], *rows]).rstrip("\n"))
    elif not context.operands:
        context.print("There are no sources.")


def _listing(context: Context) -> list[dict[str, object]]:
    return [asdict(status) for status in context.host.request(ListSources())]


def _origins(context: Context) -> list[dict[str, object]]:
    paths = []
    for word in context.operands:
        try:
            paths.append(context.view.lookup(context.path(word)).path)
        except OSError as error:
            context.error(word, error)
    records: list[dict[str, object]] = []
    origins = context.host.request(GetProvenance(paths))
    for path, origin in zip(paths, origins, strict=True):
        if origin is None:
            context.error(f"{path}: not part of a fetched source")
        else:
            records.append({"path": path, **asdict(origin)})
    return records
