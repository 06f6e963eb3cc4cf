"""A tool as a value: what `tools/list` says of it, and the function behind `tools/call`."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import attrs

from openlore.base.errors import Refusal
from openlore.mcp import jsonrpc
from openlore.mcp.errors import message_of
from openlore.mcp.jsonrpc import Json
from openlore.mcp.spool import LongText

Arguments = Mapping[str, Any]

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class ToolError(Refusal):
    """The call failed in a way that the model should read and correct; it sets `isError`."""


@attrs.frozen
class ToolResult:
    """What a tool answers: text for the model, and perhaps the same as data."""

    text: str | LongText
    structured: Json | None = None
    is_error: bool = False

    def describe(self) -> Json:
        result: Json = {"content": [{"type": "text", "text": self.text}], "isError": self.is_error}
        if self.structured is not None:
            result["structuredContent"] = self.structured
        return result


@attrs.frozen(kw_only=True)
class Tool:
    """A tool. `parameters` maps each argument to its JSON Schema, which has a single `type`.

    `run` gets arguments that fit the schemas. When the client cancels a call, `run` sees Twisted's
    CancelledError at its current `await`.
    """

    name: str
    title: str
    description: str
    run: Callable[[Arguments], Awaitable[ToolResult]]
    parameters: Mapping[str, Json] = attrs.field(factory=dict)
    required: tuple[str, ...] = ()
    #: String parameters for which an integer is accepted too, and passed on in decimal.
    or_integer: tuple[str, ...] = ()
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
        """Run the tool. A refusal is a result with `is_error`, which the model gets to read."""
        try:
            return await self.run(self._checked(arguments))
        except (Refusal, OSError) as error:
            return ToolResult(message_of(error), is_error=True)

    def _checked(self, arguments: Arguments) -> Arguments:
        """The declared arguments. Models send null for "not given", and some clients add keys."""
        given = {n: v for n, v in arguments.items() if v is not None and n in self.parameters}
        for name in self.or_integer:
            if type(number := _converted(given.get(name), "integer")) is int:
                given[name] = str(number)
        for name in self.required:
            if name not in given:
                raise ToolError(f'{self.name}: the argument "{name}" is required')
        return {
            name: _as_declared(f'{self.name}: the argument "{name}"', value, self.parameters[name])
            for name, value in given.items()
        }


def _as_declared(subject: str, value: object, schema: Json) -> object:
    """`value` as the schema's type. Raises `ToolError` unless it plainly stands for one."""
    declared = schema["type"]
    names = [declared] if isinstance(declared, str) else declared
    if not any(type(value) in _PYTHON_TYPES[name] for name in names):
        value = _converted(value, names[0])
        if type(value) not in _PYTHON_TYPES[names[0]]:
            raise ToolError(f"{subject} must be of type {' or '.join(names)}")
    if isinstance(value, list) and "items" in schema:
        return [_as_declared(f"{subject}: each item", item, schema["items"]) for item in value]
    return value


def _converted(value: object, wanted: str) -> object:
    """Undo what clients do to arguments: numbers as floats, JSON in a string, a list's one item."""
    if wanted == "array" and isinstance(value, str) and not value.lstrip().startswith("["):
        return [value]
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = jsonrpc.loads(value.encode())
    if wanted == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value
