"""Puts together the MCP server for the documents of one session."""

from openlore.base.config.limits import GIB
from openlore.mcp.handler import Handler
from openlore.mcp.shell_tools import DEFAULT_BUDGET, ShellTools
from openlore.mcp.spool import SpoolSpace
from openlore.session.session import Session

SERVER_NAME = "openlore"


async def docs_handler(
    session: Session,
    name: str = SERVER_NAME,
    instructions: str | None = None,
    *,
    space: SpoolSpace | None = None,
    site_url: str | None = None,
) -> Handler:
    """With no `instructions`, they describe the caller's tree. Raises `Unauthenticated`.

    `site_url` is where people open the reader, if they can.
    """
    shell = ShellTools(session, space or SpoolSpace(GIB), DEFAULT_BUDGET)

    async def describe_tree() -> str:
        text: str = await session.call("openlore.mcp.instructions:instructions_for")
        return text

    return Handler(
        name=name,
        tools=await shell.tools(),
        instructions=describe_tree if instructions is None else instructions,
    )
