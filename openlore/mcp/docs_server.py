"""Puts together the MCP server for the documents of one session."""

from collections.abc import Callable

from openlore.mcp.document_tools import DocumentTools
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
    page_url: Callable[[str], str] | None = None,
) -> Handler:
    """With no `instructions`, they describe the caller's tree. Raises `Unauthenticated`.

    `page_url` gives the reader's URL for a path. Leave it out only for a client on this host.
    """
    shell = ShellTools(session, space or SpoolSpace(session.limits.held_total), DEFAULT_BUDGET)
    documents = DocumentTools(session, page_url)

    async def describe_tree() -> str:
        text: str = await session.call("openlore.mcp.instructions:instructions_for")
        return text

    return Handler(
        name=name,
        tools=[*await shell.tools(), *documents.tools()],
        resources=documents,
        instructions=describe_tree if instructions is None else instructions,
    )
