"""`yq`: jq's filters over YAML, TOML and front matter."""

import json
from typing import Any

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options, UsageError
from openlore.documents.formats import format_of
from openlore.documents.front_matter import FrontMatter
from openlore.documents.scalars import typed
from openlore.documents.text import text_of
from openlore.vfs.errors import describe
from openlore.vfs.source import Kind
from openlore.vfs.streams import BufferWriter, BytesReader

_FOR_JQ = ("null-input", "slurp", "exit-status", "sort-keys")
_FORMATS = {"y": "yaml", "yml": "yaml", "j": "json", "a": "auto"}


@command(
    "yq",
    "Filter YAML with the jq language.",
    "[eval] [OPTION]... [FILTER] [FILE]...",
    [
        Option("-o, --output-format=FORMAT", "yaml (the default) or json"),
        Option("-p, --input-format=FORMAT", "yaml, json or toml; by default, as FILE's name says"),
        Option("-y, --yaml-output", "print YAML"),
        Option("-P, --prettyPrint", "print YAML"),
        Option("-j, --tojson", "print JSON"),
        Option("-c, --compact-output", "print JSON, each result on one line"),
        Option("-I, --indent=N", "indent JSON by N spaces; 0 is as -c"),
        Option("-r, --raw-output", "print strings without quotes in JSON too"),
        Option("-N, --no-doc", "print no --- between results"),
        Option("-M, --no-colors", "never colour the output (always so)"),
        Option("-n, --null-input", "run once, on null"),
        Option("-s, --slurp", "read all documents into one array"),
        Option("-S, --sort-keys", "sort the keys of objects"),
        Option("-e, --exit-status", "status 1 if the last result is false or null"),
        Option("--arg NAME VALUE", "set $NAME to a string"),
        Option("--argjson NAME JSON", "set $NAME to a JSON value"),
        Option("--front-matter=MODE", "`extract`: read the front matter, as is done for Markdown"),
    ],
    details="FILTER is jq's. Strings are printed bare, and other results as YAML, without "
    "comments. It does not edit files in place.",
)
def yq(context: Context) -> int:
    from openlore.documents.yaml_values import write_yaml

    options = context.options
    program, words = _operands(context)
    arguments = ["jq", "-c", *(f"--{key}" for key in _FOR_JQ if options.has(key))]
    for given in options:
        if given.key in ("arg", "argjson"):
            arguments += [f"--{given.key}", *given.values]
    is_json = _format(options, "output-format", ("yaml", "json")) == "json"
    is_json = is_json or options.has("tojson", "compact-output")
    values = [] if options.has("null-input") else [x for w in words for x in _read(context, w)]
    source = BytesReader(
        "".join(json.dumps(value, default=str) + "\n" for value in values).encode()
    )
    results = BufferWriter()
    status = context.run([*arguments, "--", program], stdin=source, stdout=results)
    for index, line in enumerate(results.value().splitlines()):
        value = json.loads(line)
        if isinstance(value, str) and (not is_json or options.has("raw-output")):
            context.print(value)
        elif is_json:
            indent = 0 if options.has("compact-output") else _indent(options)
            separators = None if indent else (",", ":")
            context.print(
                json.dumps(value, ensure_ascii=False, indent=indent or None, separators=separators)
            )
        else:
            is_parted = index and isinstance(value, dict | list) and not options.has("no-doc")
            context.write(("---\n" if is_parted else "") + write_yaml(value))
    return status


def _operands(context: Context) -> tuple[str, list[str]]:
    """The filter and the files. A lone file needs no filter."""
    words = context.operands[context.operands[:1] in (["e"], ["eval"]) :]
    is_file = bool(words) and context.view.kind(context.path(words[0])) is Kind.FILE
    return (".", words or ["-"]) if is_file or not words else (words[0], words[1:] or ["-"])


def _format(options: Options, key: str, known: tuple[str, ...]) -> str:
    name = options.value(key, "auto").removeprefix("=")
    if (name := _FORMATS.get(name, name)) not in ("auto", *known):
        raise UsageError(f"--{key} takes {' or '.join(known)}, not '{name}'")
    return name


def _indent(options: Options) -> int:
    text = options.value("indent", "2").removeprefix("=")
    if text not in list("012345678"):
        raise UsageError(f"--indent takes a number from 0 to 8, not '{text}'")
    return int(text)


def _read(context: Context, word: str) -> list[Any]:
    """Each document of a file."""
    import tomllib

    from openlore.documents.yaml_values import read_yaml

    kind = _format(context.options, "input-format", ("yaml", "json", "toml"))
    kind = word.lower().rpartition(".")[2] if kind == "auto" else kind
    try:
        text = text_of(context.read(word))
        if text is None:
            raise Failure(f"{word}: not a text file")
        if context.options.has("front-matter") or format_of(word) == "markdown":
            return [FrontMatter.of(text).as_json()]
        if kind == "toml":
            return [tomllib.loads(text)]
        return [json.loads(text)] if kind == "json" else [*map(typed, read_yaml(text))]
    except OSError as error:
        raise Failure(f"{word}: {describe(error)}") from None
    except ValueError as error:
        raise Failure(f"{word}: {error}") from None
