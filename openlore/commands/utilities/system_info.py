"""whoami, hostname, id, uname, nproc and version. None reveals anything about the real host."""

import re

from openlore.base.version import VERSION
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError

_ANONYMOUS = "lore"
_HOST_NAME = "lore-shell"
_USER_NUMBER = 1000
_UNKNOWN = "unknown"
_SYSTEM = {
    "-s, --kernel-name": "Linux",
    "-n, --nodename": _HOST_NAME,
    "-r, --kernel-release": VERSION,
    "-v, --kernel-version": "OpenLore",
    "-m, --machine": "virtual",
    "-p, --processor": _UNKNOWN,
    "-i, --hardware-platform": _UNKNOWN,
    "-o, --operating-system": "GNU/Linux",
}
_SYSTEM_FIELDS = {
    Option(spelling, f"print the {spelling[6:].replace('-', ' ')}"): value
    for spelling, value in _SYSTEM.items()
}


def _user(context: Context) -> str:
    return context.host.facts.identity or _ANONYMOUS


def _refuse_operands(context: Context) -> None:
    if context.operands:
        raise UsageError(f"extra operand ‘{context.operands[0]}’")


@command("whoami", "Print your identity.")
def whoami(context: Context) -> None:
    _refuse_operands(context)
    context.print(_user(context))


@command(
    "hostname",
    "Print the name of this shell's host.",
    "[OPTION]",
    [
        Option("-s, --short", "the name up to the first dot"),
        Option("-f, --fqdn, --long", "the full name"),
    ],
)
def hostname(context: Context) -> None:
    if context.operands:
        raise Failure("the host name cannot be changed")
    context.print(_HOST_NAME)


@command(
    "id",
    "Print your identity as a user and a group.",
    "[OPTION]... [USER]",
    [
        Option("-u, --user", "print only the user"),
        Option("-g, --group", "print only the group"),
        Option("-G, --groups", "print only the groups"),
        Option("-n, --name", "print a name, not a number"),
        Option("-r, --real", "print the real ID, which is the same"),
        Option("-z, --zero", "end with NUL, not newline"),
        Option("-a", "no effect"),
    ],
    details="The numbers are the same for everybody. `lore docsets` shows your rights.",
)
def id_(context: Context) -> None:
    options, user = context.options, _user(context)
    chosen = sum(map(options.has, ("user", "group", "groups")))
    if chosen > 1:
        raise Failure('cannot print "only" of more than one choice')
    if not chosen and options.has("name", "real"):
        raise Failure("cannot print only names or real IDs in default format")
    if not chosen and options.has("zero"):
        raise Failure("option --zero not permitted in default format")
    both = f"{_USER_NUMBER}({user})"
    text = user if options.has("name") else str(_USER_NUMBER)
    end = "\0" if options.has("zero") else "\n"
    for name in context.operands or [user]:
        if name in (user, str(_USER_NUMBER)):
            context.write((text if chosen else f"uid={both} gid={both} groups={both}") + end)
        else:
            context.error(f"‘{name}’: no such user")


@command(
    "uname",
    "Describe the system that this shell imitates.",
    "[OPTION]...",
    [Option("-a, --all", "print all that is known"), *_SYSTEM_FIELDS],
)
def uname(context: Context) -> None:
    _refuse_operands(context)
    if context.options.has("all"):
        values = [value for value in _SYSTEM_FIELDS.values() if value != _UNKNOWN]
    else:
        values = [value for each, value in _SYSTEM_FIELDS.items() if context.options.has(each.key)]
    context.print(" ".join(values or ["Linux"]))


@command(
    "nproc",
    "Print how many processors a command can use: one, unless OMP_NUM_THREADS says more.",
    "[OPTION]...",
    [
        Option("--all", "disregard OMP_NUM_THREADS"),
        Option("--ignore=N", "leave out N of them, if possible"),
    ],
)
def nproc(context: Context) -> None:
    _refuse_operands(context)
    threads = re.match(r"[0-9]{1,9}", context.environment.get("OMP_NUM_THREADS", ""))
    count = int(threads[0]) if threads and not context.options.has("all") else 1
    context.print(str(max(count - context.options.integer("ignore", 0), 1)))


@command("version", "Print the version of OpenLore.")
def version(context: Context) -> None:
    _refuse_operands(context)
    context.print(f"openlore {VERSION}")
