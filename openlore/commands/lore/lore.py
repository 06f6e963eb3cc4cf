from openlore.commands.context import Context, Failure
from openlore.commands.declare import Command, command
from openlore.commands.registry import standard_commands


@command(
    "lore",
    "Learn about this server and the history of its files.",
    "SUBCOMMAND [ARGUMENT]...",
    literal=True,
)
def lore(context: Context) -> int:
    known = _subcommands(context)
    name, *arguments = context.arguments or ["help"]
    if name in ("help", "--help", "-h"):
        context.print(f"{lore.help()}\nSubcommands (each takes --help):")
        for each, declared in sorted(known.items()):
            context.print(f"  {each:<10}{declared.summary}")
        return 0
    if name not in known:
        raise Failure(f"unknown subcommand '{name}'; use one of {', '.join(sorted(known))}")
    return context.run([known[name].name, *arguments])


def _subcommands(context: Context) -> dict[str, Command]:
    return {
        declared.name.removeprefix("lore "): declared
        for declared in standard_commands()
        if declared.name.startswith("lore ")
        and (declared.needs is None or declared.needs in context.host.facts.enabled_commands)
    }
