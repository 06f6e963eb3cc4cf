from openlore.commands.context import Context
from openlore.commands.declare import Command, command
from openlore.commands.registry import command_groups


@command("skills", "List the skills: commands that print instructions for an agent.")
def skills(context: Context) -> None:
    built_in: list[Command] = [each for each in command_groups()["skills"] if each is not skills]
    abilities = context.host.facts.abilities
    rows = {each.name: each.summary for each in built_in if each.needs in (None, *abilities)}
    custom = context.host.facts.extra.get("skills", {})
    rows |= {name: skill["description"] for name, skill in custom.items()}
    width = max(map(len, rows))
    context.print("Available skills:")
    for name in sorted(rows):
        context.print(f"  {name:{width}}  {rows[name]}".rstrip())
