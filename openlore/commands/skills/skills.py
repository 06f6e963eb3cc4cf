"""`skills`: lists the instruction commands, and manages collections of agent skills."""

from collections.abc import Callable
from functools import partial

from openlore.base.errors import Refusal
from openlore.commands.context import Context
from openlore.commands.declare import Command, command
from openlore.commands.lore._docsets import CallerDocsets
from openlore.commands.options import UsageError
from openlore.commands.registry import command_groups
from openlore.commands.skills._collections import Collections, reason_of
from openlore.commands.skills._report import Report
from openlore.commands.skills._specs import parse_spec
from openlore.documents.conventions.findings import error

_GUIDE = """\
A collection is a folder of agent skills: NAME/SKILL.md, with `name` and `description` in its front
matter. Every write of a SKILL.md there is checked. `lore meta --filter skills /` finds them all.

  skills status [DIR]          list the collections and the imported skills
  skills validate [DIR]        check every SKILL.md
  skills enable [DIR]          make a collection, if it is valid; `disable` ends that
  skills import SPEC [DIR]     copy a skill from a git repository to DIR/NAME, linked and read-only
  skills update [DIR]          fetch the imported skills that follow a branch
  skills remove-remote [DIR]   unlink an imported skill, so that it can be edited

SPEC is OWNER/REPO[/PATH][@REF] on GitHub, or the HTTPS URL of a repository or a folder on GitHub,
GitLab, Bitbucket or Gitea. Changes need the grant rw. Output is JSON lines, the last a `result`.
"""

_SUBCOMMANDS: dict[str, Callable[[Collections], str]] = {
    "status": Collections.status,
    "validate": Collections.validate,
    "enable": Collections.enable,
    "disable": Collections.disable,
    "update": Collections.update,
    "remove-remote": Collections.remove_remote,
}


@command(
    "skills",
    "List the commands that print instructions for an agent, or manage skills collections.",
    "\nstatus|validate|enable|disable|update|remove-remote [DIR]\nimport SPEC [DIR]",
    details=_GUIDE,
    error_status=2,
)
def skills(context: Context) -> int:
    if not context.operands:
        _print_list(context)
        return 0
    name, *words = context.operands
    run = _SUBCOMMANDS.get(name)
    if name == "import":
        if not words:
            raise UsageError("import needs a SPEC")
        run = partial(Collections.import_, wanted=parse_spec(words.pop(0)))
    if run is None:
        raise UsageError(f"unknown subcommand '{name}'")
    if words[1:]:
        raise UsageError(f"extra operand '{words[1]}'")
    path = context.path(words[0]) if words else context.cwd
    report = Report(context, name, path)
    if not CallerDocsets(context).has_collections:
        context.warn("collections are off; the operator sets plugins.skills.enabled")
        return report.finish("unsupported")
    try:
        folder = context.view.lookup(path and f"{path}/")
        report.path = folder.path
        return report.finish(run(Collections(context, report, folder)))
    except (Refusal, OSError) as cause:
        report.findings(report.path, [error("skill/refused", reason_of(cause))])
        return report.finish("rejected")


def _print_list(context: Context) -> None:
    built_in: list[Command] = [each for each in command_groups()["skills"] if each is not skills]
    enabled_commands = context.host.facts.enabled_commands
    rows = {each.name: each.summary for each in built_in if each.needs in (None, *enabled_commands)}
    custom = context.host.facts.extra.get("skills", {})
    rows |= {name: skill["description"] for name, skill in custom.items()}
    width = max(map(len, rows))
    if CallerDocsets(context).has_collections:
        context.print(_GUIDE)
    context.print("Available skills:")
    for name in sorted(rows):
        context.print(f"  {name:{width}}  {rows[name]}".rstrip())
