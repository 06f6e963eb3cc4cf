import json

from openlore.base.text import table
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError

_DENIED = 126


@command(
    "bootstrap",
    "Say who you are here, with your projects, paths and scopes.",
    "[--json]",
    [Option("--json", "print it as JSON")],
    error_status=2,
    needs="workspace",
)
def bootstrap(context: Context) -> None:
    if context.operands:
        raise UsageError(f"extra operand '{context.operands[0]}'")
    manifest = context.host.facts.extra.get("manifest")
    if manifest is None:
        raise Failure("access denied: this needs the scope bootstrap:read", _DENIED)
    if context.options.has("json"):
        context.print(json.dumps(manifest, indent=2))
        return
    paths, principal = manifest["paths"], manifest["principal"]
    rows = {
        "principal": f"{principal['login']} ({principal['kind']})",
        "tenant": manifest["tenant"],
        "project": paths["project"],
        "projects": " ".join(each["slug"] for each in manifest["projects"]),
        "home": paths["home"],
        "scopes": " ".join(manifest["scopes"]),
        "read first": paths["rootReadme"],
    }
    context.write(table([(f"{name}:", value or "none") for name, value in rows.items()]))
