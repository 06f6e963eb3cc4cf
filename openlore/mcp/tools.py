"""A tool as a value: what `tools/list` says of it, and the function behind `tools/call`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import attrs

from openlore.base.errors import Busy
from openlore.mcp.jsonrpc import Json

Arguments = Mapping[str, Any]

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


class ToolError(Exception):
    """The call failed in a way that the model should read and correct; it sets `isError`."""


@attrs.frozen
class ToolResult:
    text: str
    structured: Json | None = None
    is_error: bool = False

    def describe(self) -> Json:
        result: Json = {"content": [{"type": "text", "text": self.text}], "isError": self.is_error}
        if self.structured is not None:
            result["structuredContent"] = self.structured
        return result


@attrs.frozen(kw_only=True)
class Tool:
    """`parameters` maps each argument to its JSON Schema; `run` gets arguments that fit them.

    When the client cancels a call, `run` sees Twisted's CancelledError at its current `await`.
    """

    name: str
    title: str
    description: str
    run: Callable[[Arguments], Awaitable[ToolResult]]
    parameters: Mapping[str, Json] = attrs.field(factory=dict)
    required: tuple[str, ...] = ()
    output_schema: Json | None = None
    read_only: bool = True
    destructive: bool = False
    open_world: bool = False

    def describe(self) -> Json:
        schema: Json = {"type": "object", "properties": dict(self.parameters)}
        if self.required:
            schema["required"] = list(self.required)
        description: Json = {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": schema,
            "annotations": {
                "title": self.title,
                "readOnlyHint": self.read_only,
                "destructiveHint": self.destructive,
                "idempotentHint": self.read_only,
                "openWorldHint": self.open_world,
            },
        }
        if self.output_schema is not None:
            description["outputSchema"] = self.output_schema
        return description

    async def call(self, arguments: Arguments) -> ToolResult:
        try:
            return await self.run(self._checked(arguments))
        except (ToolError, Busy) as error:
            return ToolResult(str(error), is_error=True)

    def _checked(self, arguments: Arguments) -> Arguments:
        """The declared arguments. Models send null for "not given", and some clients add keys."""
        given = {n: v for n, v in arguments.items() if v is not None and n in self.parameters}
        for name in self.required:
            if name not in given:
                raise ToolError(f'{self.name}: the argument "{name}" is required')
        for name, value in given.items():
            _check_type(f'{self.name}: the argument "{name}"', value, self.parameters[name])
        return given


def _check_type(subject: str, value: object, schema: Json) -> None:
    declared = schema.get("type", list(_PYTHON_TYPES))
    names = [declared] if isinstance(declared, str) else declared
    if not any(type(value) in _PYTHON_TYPES[name] for name in names):
        raise ToolError(f"{subject} must be of type {' or '.join(names)}")
    if isinstance(value, list) and "items" in schema:
        for item in value:
            _check_type(f"{subject}: each item", item, schema["items"])
