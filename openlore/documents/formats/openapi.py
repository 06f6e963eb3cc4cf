"""OpenAPI 3 and Swagger 2 as Markdown: a section for each operation and each schema."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from openlore.base.text import to_text
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import writing
from openlore.documents.scalars import typed
from openlore.documents.yaml_values import BadYaml, read_yaml

DESCRIPTION = "an OpenAPI description"

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_CONSTRAINTS = (
    *("default", "const", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
    *("pattern", "example"),
)
_FLAGS = ("nullable", "readOnly", "writeOnly", "deprecated")
_CHOICES = {"oneOf": "one of", "anyOf": "any of"}
# Past either limit a named schema is only linked to: in a large API all refer to each other.
_MAX_NESTED_REFERENCES = 3
_MAX_EXPANDED_LINES = 120
_MAX_DEPTH = 12

_Object = dict[str, Any]


def convert(data: bytes) -> str:
    """The text form of the file whose bytes are `data`."""
    text = to_text(data)
    try:
        root = json.loads(text)
    except ValueError:
        try:
            root = read_yaml(text)[0]
        except BadYaml as error:
            raise UnreadableDocument(f"it is not valid YAML or JSON: {error}") from None
        # `version: 1.10` is no number.
        root = {**typed(root), "info": root.get("info")}
    info = _object(root.get("info"))
    return writing.document(_Writer(root).blocks(), title=str(info.get("title") or ""))


def _object(value: Any) -> _Object:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _inline(value: Any) -> str:
    return " ".join(str(value or "").split())


def _prose(value: Any) -> str:
    """A description, which is Markdown, with its headings kept below the section's own."""
    pattern = r"^(`{3,}|~{3,})(?s:.*?)^\1|^(#{1,3}) "
    return re.sub(
        pattern, lambda m: f"###{m[2]} " if m[2] else m[0], str(value or ""), flags=re.M
    ).strip()


def _code(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return writing.code_span(_inline(text)[:300] or '""')


def _anchor(*words: Any) -> str:
    return "#" + re.sub(r"[^\w.]+", "-", " ".join(map(str, words))).strip("-")


class _Writer:
    """Writes the blocks of Markdown for one API, following its local `$ref`s."""

    def __init__(self, root: _Object) -> None:
        self._root = root
        #: How many lines of fields the present section has.
        self._lines = 0

    def blocks(self) -> Iterator[str]:
        root, info = self._root, _object(self._root.get("info"))
        components = _object(root.get("components"))
        yield writing.heading(1, _inline(info.get("title")) or "API")
        yield f"Version {_inline(info['version'])}" if info.get("version") else ""
        yield _prose(info.get("description"))
        servers = [_object(server).get("url") for server in _list(root.get("servers"))]
        servers.append(f"{root.get('host') or ''}{root.get('basePath') or ''}")
        yield "\n".join(f"- Server: {_code(url)}" for url in servers if url)
        tags = (_object(tag) for tag in _list(root.get("tags")))
        yield "\n".join(
            f"- Tag {_code(t.get('name'))}: {_inline(t.get('description'))}" for t in tags
        )
        if schemes := _object(components.get("securitySchemes") or root.get("securityDefinitions")):
            yield writing.heading(2, "Authentication")
            yield "\n".join(self._scheme(name, scheme) for name, scheme in schemes.items())
        for title, key in (("Operations", "paths"), ("Webhooks", "webhooks")):
            if paths := _object(root.get(key)):
                yield writing.heading(2, title)
                for path, item in paths.items():
                    yield from self._path(path, self._resolved(item))
        if schemas := _object(components.get("schemas") or root.get("definitions")):
            yield writing.heading(2, "Schemas")
            for name, schema in schemas.items():
                yield from self._schema(name, _object(schema))

    def _target(self, reference: str) -> _Object | None:
        """What a local `$ref` points at."""
        if not reference.startswith("#/"):
            return None
        found: Any = self._root
        for part in unquote(reference[2:]).split("/"):
            part = part.replace("~1", "/").replace("~0", "~")
            if isinstance(found, list):
                found = {str(index): item for index, item in enumerate(found)}
            found = _object(found).get(part)
        return found if isinstance(found, dict) else None

    def _resolved(self, value: Any) -> _Object:
        """`value` with its `$ref` followed. One that leads nowhere stays."""
        found = _object(value)
        for _ in range(_MAX_DEPTH):
            if "$ref" not in found or (target := self._target(str(found["$ref"]))) is None:
                break
            found = target | {key: item for key, item in found.items() if key != "$ref"}
        return found

    def _scheme(self, name: str, value: Any) -> str:
        scheme = self._resolved(value)
        keys = ("type", "scheme", "bearerFormat", "in", "name", "openIdConnectUrl", "tokenUrl")
        facts = [f"{key} {_code(scheme[key])}" for key in keys if key in scheme]
        for flow, details in _object(scheme.get("flows")).items():
            facts += [f"{flow} {key} {_code(item)}" for key, item in _object(details).items()]
        return f"- {_code(name)}: {', '.join(facts)}. {_inline(scheme.get('description'))}".rstrip()

    def _path(self, path: str, item: _Object) -> Iterator[str]:
        if "$ref" in item:
            yield f"{_code(path)} is described in {_code(item['$ref'])}."
        for method in (key for key in item if key in _METHODS):
            operation = _object(item[method])
            self._lines = 0
            ids = [_anchor(method, path).lower()]
            ids += [_anchor(operation["operationId"])] if operation.get("operationId") else []
            title = writing.code_span(f"{method.upper()} {path}")
            yield writing.heading(3, title, [*ids, ".definition"])
            yield _prose(operation.get("summary") or item.get("summary"))
            yield _prose(operation.get("description") or item.get("description"))
            yield self._facts(operation)
            yield from self._parameters(
                [*_list(item.get("parameters")), *_list(operation.get("parameters"))]
            )
            if body := self._resolved(operation.get("requestBody")):
                yield f"**Request body**{' (required)' * bool(body.get('required'))}"
                yield _prose(body.get("description"))
                yield "\n".join(self._content(body, ""))
            if responses := _object(operation.get("responses")):
                yield "**Responses**"
                yield "\n".join(
                    line for pair in responses.items() for line in self._response(*pair)
                )

    def _facts(self, operation: _Object) -> str:
        security = _list(operation.get("security", self._root.get("security")))
        facts = {
            "Operation ID": _code(operation["operationId"]) if "operationId" in operation else "",
            "Tags": ", ".join(map(_inline, _list(operation.get("tags")))),
            "Authentication": " or ".join(
                " and ".join(
                    " ".join([name, *map(_code, _list(scopes))])
                    for name, scopes in _object(choice).items()
                )
                or "none"
                for choice in security
            ),
            "Deprecated": "yes" if operation.get("deprecated") else "",
        }
        return "\n".join(f"- {name}: {value}" for name, value in facts.items() if value)

    def _parameters(self, listed: list[Any]) -> Iterator[str]:
        # An operation's own parameter replaces its path's.
        found = {
            (str(each.get("name", each.get("$ref"))), str(each.get("in", ""))): each
            for each in map(self._resolved, listed)
        }
        lines: list[str] = []
        for (name, place), parameter in found.items():
            media = next(iter(_object(parameter.get("content")).values()), parameter)
            # In Swagger 2 a parameter is its own schema.
            schema = _object(_object(media).get("schema", parameter))
            schema = schema | {
                k: parameter[k] for k in ("description", "deprecated") if k in parameter
            }
            notes = [f"in {place}", *["required"] * bool(parameter.get("required"))]
            lines += self._field(_code(name), schema, notes, "", ())
        if lines:
            yield from ("**Parameters**", "\n".join(lines))

    def _response(self, status: str, value: Any) -> Iterator[str]:
        response = self._resolved(value)
        yield f"- {_code(status)}: {_inline(response.get('description') or response.get('$ref'))}"
        for name, header in _object(response.get("headers")).items():
            header = self._resolved(header)
            schema = _object(header.get("schema", header)) | {
                "description": header.get("description")
            }
            yield from self._field(_code(name), schema, ["header"], "  ", ())
        yield from self._content(response, "  ")

    def _content(self, holder: _Object, indent: str) -> Iterator[str]:
        content = _object(holder.get("content")) or ({"body": holder} if "schema" in holder else {})
        # Media types often share one schema.
        types: dict[str, list[str]] = {}
        for name, media in content.items():
            types.setdefault(json.dumps(_object(media).get("schema")), []).append(name)
        for names in types.values():
            media = _object(content[names[0]])
            yield from self._field(
                ", ".join(map(_code, names)), media.get("schema"), [], indent, ()
            )
            examples = [
                self._resolved(x).get("value") for x in _object(media.get("examples")).values()
            ]
            for example in filter(None, [media.get("example"), *examples]):
                yield f"{indent}  - Example: {_code(example)}"

    def _schema(self, name: str, schema: _Object) -> Iterator[str]:
        self._lines = 0
        yield writing.heading(3, writing.code_span(name), [_anchor("schema", name), ".definition"])
        yield _prose(self._resolved(schema).get("description"))
        yield f"Type: {', '.join(self._notes(schema))}"
        yield "\n".join(self._fields(schema, "", (name,)))

    def _field(
        self, label: str, value: Any, notes: list[str], indent: str, inside: tuple[str, ...]
    ) -> Iterator[str]:
        """A list item, and one below it for each of its own fields."""
        schema = _object(value)
        self._lines += 1
        said = ", ".join([*self._notes(schema), *notes])
        description = _inline(self._resolved(schema).get("description"))
        yield f"{indent}- {label} ({said}){f': {description}' if description else ''}"
        yield from self._fields(schema, indent + "  ", inside)

    def _fields(self, schema: _Object, indent: str, inside: tuple[str, ...]) -> Iterator[str]:
        """`inside` holds the names of the schemas around it, and "" for each part without one."""
        name = str(schema.get("$ref", "")).rpartition("/")[2]
        named = len([*filter(None, inside)])
        is_long = named >= _MAX_NESTED_REFERENCES or (named and self._lines > _MAX_EXPANDED_LINES)
        if len(inside) > 2 * _MAX_DEPTH or (name and (name in inside or is_long)):
            return
        schema, inside = self._resolved(schema), (*inside, name)
        for part in (*_list(schema.get("allOf")), schema.get("items")):
            if part:
                yield from self._fields(_object(part), indent, inside)
        for key, value in _object(schema.get("properties")).items():
            notes = ["required"] * (key in _list(schema.get("required")))
            yield from self._field(_code(key), value, notes, indent, inside)
        if _object(schema.get("additionalProperties")):
            yield from self._field(
                "any other key", schema["additionalProperties"], [], indent, inside
            )
        for key in _CHOICES:
            for number, choice in enumerate(_list(schema.get(key)), 1):
                if {"properties", "enum", "items", "allOf"} & self._resolved(choice).keys():
                    yield from self._field(f"choice {number}", choice, [], indent, inside)

    def _notes(self, value: _Object) -> list[str]:
        """The type, and its constraints."""
        schema = self._resolved(value)
        notes = [self._type(value, 0)]
        if values := _list(schema.get("enum") or self._resolved(schema.get("items")).get("enum")):
            notes.append(f"one of {' '.join(map(_code, values))}")
        notes += [f"{key} {_code(schema[key])}" for key in _CONSTRAINTS if key in schema]
        return notes + [flag for flag in _FLAGS if schema.get(flag)]

    def _type(self, schema: _Object, depth: int) -> str:
        if depth > _MAX_DEPTH:
            return "…"
        if reference := str(schema.get("$ref", "")):
            found = re.fullmatch(r"#/(?:components/schemas|definitions)/([^/]+)", reference)
            if self._target(reference) is None:
                return _code(reference)
            if found:
                return f"[{found[1]}]({_anchor('schema', unquote(found[1]))})"
            return self._type(self._resolved(schema), depth + 4)
        for key, words in (*_CHOICES.items(), ("allOf", "all of")):
            if parts := [self._type(_object(x), depth + 1) for x in _list(schema.get(key))]:
                return f"{words} {' | '.join(parts)}" if parts[1:] else parts[0]
        if "items" in schema:
            return f"array of {self._type(_object(schema['items']), depth + 1)}"
        kind = schema.get("type") or ("object" if "properties" in schema else "any")
        text = " or ".join(map(str, kind)) if isinstance(kind, list) else str(kind)
        return f"{text} as {schema['format']}" if "format" in schema else text
