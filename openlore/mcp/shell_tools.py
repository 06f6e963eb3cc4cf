"""The `shell` and `list_commands` tools, over a session."""

from collections.abc import Callable

import attrs

from openlore.mcp.jsonrpc import Json
from openlore.mcp.spool import Spool, SpoolSpace, joined
from openlore.mcp.tools import Arguments, Tool, ToolError, ToolResult
from openlore.session.session import Session

DEFAULT_BUDGET = 40_000

_SHELL_DESCRIPTION = (
    "Run a bash command line on the documentation: search, outline, section, grep, find, cat, sed, "
    "awk, jq and more. Each call is a fresh shell with no network. Long output is cut."
)
_SHELL_OUTPUT: Json = {
    "type": "object",
    "properties": {
        "stdout": {"type": "string"},
        "stderr": {"type": "string"},
        "exit_code": {"type": "integer"},
    },
    "required": ["stdout", "stderr", "exit_code"],
}
_NO_ROOM = (
    "openlore: the output was cut: there is no room for more replies (limits.held_total); "
    "narrow the command, or try again later\n"
)
_SYNTAX_HINT = (
    "Bash syntax works: pipes, && and ||, loops, variables, globs, $(…) and redirections. "
    "COMMAND --help lists a command's options."
)


@attrs.frozen
class ShellTools:
    """`budget` is the default for the bytes of output shown; 0 is no budget."""

    session: Session
    space: SpoolSpace
    budget: int = 0

    async def tools(self) -> list[Tool]:
        """Both tools, with hints that fit the caller's rights. Raises `Unauthenticated`."""
        enabled_commands = (await self.session.rights()).enabled_commands
        shell = Tool(
            name="shell",
            title="Run a shell command on the docs",
            description=_SHELL_DESCRIPTION,
            run=self.shell,
            parameters={
                "command": {"type": "string"},
                "stdin": {"type": "string", "description": "Input for it, such as a new file."},
            },
            required=("command",),
            output_schema=_SHELL_OUTPUT,
            # Any ability unlocks a command that changes something.
            read_only=not enabled_commands,
            destructive="write" in enabled_commands,
            open_world="spawn" in enabled_commands,
        )
        list_commands = Tool(
            name="list_commands",
            title="List the shell's commands",
            description="List the commands that the shell tool offers.",
            run=self.list_commands,
        )
        return [shell, list_commands]

    async def shell(self, arguments: Arguments) -> ToolResult:
        command, stdin = utf8("command", arguments["command"]), arguments.get("stdin")
        if not command.strip():
            raise ToolError("The command is empty. Try: help")
        data = utf8("stdin", stdin or "")
        output = _SpoolSink(Spool(self.space), Spool(self.space))
        run = self.session.new_run(output)
        output.on_full = run.interrupt
        run.feed(data)
        run.end_input()
        running = self.session.execute(
            run, command, stdin=stdin is not None, budget=self.budget, output_limit="held_output"
        )
        try:
            result = await run.cancellably(running)
        finally:
            # Or the cycle would keep the spools' room until the next garbage collection.
            out, errors = output.detach()
        if result.busy:
            raise result.busy
        status, notice = (1, _NO_ROOM) if output.is_cut else (result.status, "")
        separator = "\n" if errors.size or notice else ""
        text = joined(out, separator, errors, notice, f"\nexit code: {status}" if status else "")
        fields = {"stdout": joined(out), "stderr": joined(errors, notice), "exit_code": status}
        return ToolResult(text, fields)

    async def list_commands(self, arguments: Arguments) -> ToolResult:
        names = sorted(name.strip() for name in await self.session.complete("", None))
        rows = "".join(f"  {name}\n" for name in names)
        return ToolResult(f"Available commands:\n{rows}\n{_SYNTAX_HINT}")


def utf8(name: str, text: str) -> bytes:
    """The bytes of a tool's argument. Raises `ToolError`, since JSON can carry invalid text."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ToolError(f"The {name} is not valid Unicode: it has a lone surrogate.") from None


class _SpoolSink:
    """Takes a command's output into two spools, and calls `on_full` when they have no room."""

    def __init__(self, out: Spool, errors: Spool) -> None:
        self.on_full: Callable[[], None] = lambda: None
        self.is_cut = False
        self._spools = [out, errors]

    def stdout(self, data: bytes) -> None:
        self._write(0, data)

    def stderr(self, data: bytes) -> None:
        self._write(1, data)

    def wants_input(self) -> None:
        pass

    def detach(self) -> list[Spool]:
        """Hand over the spools. Later output is dropped."""
        spools, self._spools = self._spools, []
        return spools

    def _write(self, index: int, data: bytes) -> None:
        if self._spools and not self.is_cut and not self._spools[index].write(data):
            self.is_cut = True
            self.on_full()
