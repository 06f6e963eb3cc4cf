"""The docs server's two tools, over a session."""

import attrs

from openlore.mcp.handler import Handler
from openlore.mcp.jsonrpc import Json
from openlore.mcp.tools import Arguments, Tool, ToolError, ToolResult
from openlore.session.session import Session

SERVER_NAME = "openlore"
DEFAULT_BUDGET = 40_000

_SHELL_DESCRIPTION = (
    "Run a bash command line against the documentation filesystem: search, outline, read-range, "
    "grep, rg, find, cat, sed, awk, jq and more, with pipes, loops and globs. Each call is a fresh "
    "shell with no stdin and no network. Long output is cut, so narrow broad commands."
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
_SYNTAX_HINT = (
    "Bash syntax works: pipes, && and ||, loops, variables, globs, $(…) and redirections. "
    "COMMAND --help lists a command's options."
)


@attrs.frozen
class ShellTools:
    session: Session
    budget: int = 0

    async def shell(self, arguments: Arguments) -> ToolResult:
        command: str = arguments["command"]
        if not command.strip():
            raise ToolError("The command is empty. Try: help")
        try:
            command.encode()
        except UnicodeEncodeError:
            raise ToolError("The command is not valid Unicode: it has a lone surrogate.") from None
        done = await self.session.capture(command, budget=self.budget)
        if done.busy:
            raise done.busy
        stdout, stderr = (data.decode("utf-8", "replace") for data in (done.stdout, done.stderr))
        text = stdout + (f"\n{stderr}" if stderr else "")
        text += f"\nexit code: {done.status}" if done.status else ""
        return ToolResult(text, {"stdout": stdout, "stderr": stderr, "exit_code": done.status})

    async def list_commands(self, arguments: Arguments) -> ToolResult:
        names = sorted(name.strip() for name in await self.session.complete("", None))
        rows = "".join(f"  {name}\n" for name in names)
        return ToolResult(f"Available commands:\n{rows}\n{_SYNTAX_HINT}")


async def docs_handler(
    session: Session, name: str = SERVER_NAME, instructions: str | None = None
) -> Handler:
    """With no `instructions`, they are written for the caller's tree. Raises `Unauthenticated`."""
    abilities = (await session.rights()).abilities
    tools = ShellTools(session, DEFAULT_BUDGET)
    shell = Tool(
        name="shell",
        title="Run a shell command on the docs",
        description=_SHELL_DESCRIPTION,
        run=tools.shell,
        parameters={"command": {"type": "string", "description": "The command line to run."}},
        required=("command",),
        output_schema=_SHELL_OUTPUT,
        # Any ability unlocks a command that changes something.
        read_only=not abilities,
        destructive="write" in abilities,
        open_world="spawn" in abilities,
    )
    list_commands = Tool(
        name="list_commands",
        title="List the shell's commands",
        description="List the commands that the shell tool offers.",
        run=tools.list_commands,
    )

    async def written_for_the_tree() -> str:
        text: str = await session.call("openlore.mcp.instructions:instructions_for")
        return text

    return Handler(
        name=name,
        tools=[shell, list_commands],
        instructions=written_for_the_tree if instructions is None else instructions,
    )
