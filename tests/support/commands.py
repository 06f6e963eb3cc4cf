"""Running commands in this process, without a server."""

from pathlib import Path

from attrs import frozen

from openlore.base.config.limits import LimitExceeded, Limits
from openlore.commands.registry import Registry, standard_commands
from openlore.shell.call import Call, Host, Streams
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.streams import BufferWriter, BytesReader, EmptyReader
from openlore.vfs.view import View

DOCS = Path(__file__).parent.parent / "cases" / "docs"
VARIABLES = {"HOME": "/docs", "LC_ALL": "C.UTF-8", "TZ": "UTC"}


@frozen
class Outcome:
    stdout: bytes
    stderr: bytes
    status: int


def view_of(folder=DOCS, rules=UNFILTERED, **options):
    return View([Mount("/docs", FolderSource(str(folder), rules))], **options)


def piped(data):
    """Input that, like a pipe, has no known size."""
    if data is None:
        return EmptyReader()
    reader = BytesReader(data)
    reader.size = None
    return reader


@frozen
class BareRuntime:
    view: View
    host: Host
    cwd: str = "/docs"

    def environment(self):
        return VARIABLES

    def timeout(self):
        return None

    def watch_input(self):
        return lambda: False


def run_command(command, *arguments, stdin=None, view=None, host=None):
    """Call one declared command directly, with no shell around it."""
    stdout, stderr = BufferWriter(), BufferWriter()
    streams = Streams.standard(piped(stdin), stdout, stderr)
    runtime = BareRuntime(view or view_of(), host or Host())
    status = command(Call([command.name, *arguments], streams, runtime))
    return Outcome(stdout.value(), stderr.value(), status)


def run_script(script, stdin=None, view=None, limits=None, host=None):
    """Run a script in a fresh shell, with `view` (the sample docs) at /docs."""
    from openlore.shell.interpret import Shell

    host = host or Host(limits=limits or Limits())
    commands = Registry(standard_commands(), host.facts.enabled_commands)
    shell = Shell(view or view_of(), commands, host, cwd="/docs", variables=VARIABLES)
    stdout, stderr = BufferWriter(), BufferWriter()
    streams = Streams.standard(piped(stdin), stdout, stderr)
    try:
        status = shell.finish(streams, shell.run(script, streams))
    except LimitExceeded as error:
        stderr.write(error.message.encode())
        status = error.status
    return Outcome(stdout.value(), stderr.value(), status)
