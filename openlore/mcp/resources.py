"""What a server offers through MCP's `resources/*` methods."""

from collections.abc import Sequence
from typing import Protocol

from openlore.mcp.jsonrpc import Json


class Resources(Protocol):
    """Each method returns the result of its MCP request, and may raise `Refusal` or `OSError`."""

    @property
    def templates(self) -> Sequence[Json]: ...

    async def list(self, cursor: str | None) -> Json: ...

    async def read(self, uri: str) -> Json: ...
