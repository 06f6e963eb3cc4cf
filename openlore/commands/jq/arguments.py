"""The filter, the files and the variables on jq's command line."""

import re
from collections.abc import Sequence
from contextlib import closing

from attrs import evolve

from openlore.base.text import decode, encode
from openlore.commands.context import Context, Failure
from openlore.commands.jq.inputs import InputError, Inputs
from openlore.commands.jq.libjq import Library, Value
from openlore.commands.options import Given, Option, OptionParser, Options, UsageError
from openlore.vfs.errors import describe

_NAMING = ("arg", "argjson", "slurpfile", "rawfile")


def parse(context: Context, declared: Sequence[Option]) -> None:
    """Fill in the context's options and operands. To jq, `-1` and `-.a` are not options."""
    words = [re.sub(r"\A(?=-[^-A-Za-z])", "\0", word) for word in context.arguments]
    options, operands = OptionParser(declared).parse(words)
    given = [evolve(each, values=tuple(v.lstrip("\0") for v in each.values)) for each in options]
    context.options = Options(given, frozenset(option.key for option in declared))
    context.operands = [word.lstrip("\0") for word in operands]


def _positional_kinds(context: Context) -> list[str | None]:
    """For each operand, whether --args or --jsonargs was the last to come before it."""
    switches = [given for given in context.options if given.key in ("args", "jsonargs")]
    return [
        next((given.key for given in reversed(switches) if given.position <= index), None)
        for index in range(len(context.operands))
    ]


def filter_source(context: Context) -> bytes:
    if not context.operands:
        if context.options.has("from-file") or context.stdin.is_terminal:
            raise UsageError("no filter given")
        return b"."
    if not context.options.has("from-file"):
        return encode(context.operands[0])
    path = context.operands[0]
    try:
        source = context.read(path).removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise Failure(f"Could not open {path}: {describe(error)}") from None
    if b"\0" in source:
        raise Failure(f"{path}: a filter cannot hold a NUL byte")
    return source


def input_files(context: Context) -> list[str]:
    operands = zip(context.operands, _positional_kinds(context), strict=True)
    return [word for word, kind in list(operands)[1:] if kind is None] or ["-"]


def variables(context: Context, jq: Library) -> dict[bytes, Value]:
    """Each named argument, and `$ARGS`. Of two with one name, the first counts."""
    named: dict[bytes, Value] = {}
    positional: list[Value] = []
    try:
        for given in context.options:
            if given.key in _NAMING and (name := encode(given.values[0])) not in named:
                named[name] = _named_value(context, jq, given)
        for word, kind in list(zip(context.operands, _positional_kinds(context), strict=True))[1:]:
            if kind:
                positional.append(
                    jq.string(encode(word)) if kind == "args" else _json(jq, word, kind)
                )
    except BaseException:
        for value in (*named.values(), *positional):
            jq.c.jv_free(value)
        raise
    copies = {name: jq.c.jv_copy(value) for name, value in named.items()}
    everything = jq.object({b"positional": jq.array(positional), b"named": jq.object(copies)})
    return {b"ARGS": everything} | named


def _json(jq: Library, text: str, option: str) -> Value:
    try:
        return jq.parse(encode(text))
    except ValueError:
        raise UsageError(f"invalid JSON text passed to --{option}") from None


def _named_value(context: Context, jq: Library, given: Given) -> Value:
    name, word = given.values
    if given.key == "arg":
        return jq.string(encode(word))
    if given.key == "argjson":
        return _json(jq, word, given.key)
    try:
        chunks = [(word, True, context.read(word))]
        with closing(Inputs(jq, chunks, raw=given.key == "rawfile", slurp=True, flags=0)) as inputs:
            return inputs.next()
    except OSError as error:
        reason = f"Could not open {word}: {describe(error)}"
    except InputError as error:
        reason = decode(error.args[0])
    raise Failure(f"Bad JSON in --{given.key} {name} {word}: {reason}")
