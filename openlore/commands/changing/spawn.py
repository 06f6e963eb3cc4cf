import shlex

from openlore.commands.changing.requests import Spawn
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe


@command(
    "spawn",
    "Run a command on the server's host, and write its output to a file when it ends.",
    "--writes PATH [--append] -- COMMAND [ARGUMENT]...\n--writes PATH [--append] -- 'SCRIPT'",
    [
        Option("-w, --writes=PATH", "the file that gets the output"),
        Option("-a, --append", "add to the file"),
    ],
    details="Several words are a command and its arguments, kept exactly; one is a script for sh.\n"
    "Nothing is written unless it ends with status 0. Follow it in /jobs.",
    in_order=True,
    needs="spawn",
)
def spawn(context: Context) -> None:
    word, words = context.options.value("writes"), context.operands
    if word is None:
        raise UsageError("--writes PATH is required")
    if not words:
        raise UsageError("no command to run")
    script = words[0] if len(words) == 1 else shlex.join(words)
    try:
        request = Spawn(context.path(word), script, context.options.has("append"))
        job, target = context.host.request(request)
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None
    context.print(f"Spawned {job} — writing to {target} when done")
    context.print(f"  track: /jobs/{job}")
