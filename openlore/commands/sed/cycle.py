"""Generates the Python function that runs a script on each line of a block.

A function call for each command would cost more than most commands do, so the simple ones are
written out in place. The source holds only the templates below, numbers and generated names:
nothing of a script's own text is ever part of it.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from textwrap import indent
from types import CodeType
from typing import Any

from openlore.commands.sed.state import State
from openlore.commands.sed.streams import LONG_LINE, MANY_LINES

# `at` is the index of the next instruction. `finish`, one past the last, prints the pattern space.
_CYCLE = """\
def cycle(state=state, end=end):
    output, appends, block_ended = state.output, state.appends, state.block.ended
    write, pending = output.line, output.pending
    for state.space in state.lines:
        state.number += 1
        state.ended = block_ended
        state.replaced = False
        at = 0
        while True:
{body}
            break
        if appends:
            state.write_appends()
"""
_PRINT = f"""\
if state.ended and len(state.space) < {LONG_LINE}:
    pending.append(state.space)
else:
    write(state.space, state.ended)
"""
# A loop can print without end.
_JUMP = f"""\
if len(pending) > {MANY_LINES}:
    output.flush()
at = {{target}}
continue
"""
_NEXT_LINE = """\
if state.number < state.block_last and not appends:
{before}    state.number += 1
    state.replaced = False
    state.ended = state.block.ended
    state.space {assign} next(state.lines)
else:
"""
#: Calls a closure of `actions`, which returns the index of the next instruction.
CALL = """\
if (at := {step}()) != {onward}:
    continue
"""
SUBSTITUTE = """\
if (result := {replace}(state.space)) is not None:
    state.space = result
    state.replaced = True
"""
#: `P;D`, which scripts that slide a window of two lines run on every line.
PRINT_AND_DELETE = f"""\
first, found, state.space = state.space.partition(end)
if found and len(first) < {LONG_LINE}:
    pending.append(first)
elif found:
    write(first)
else:
    write(first, state.ended)
    break
""" + _JUMP.format(target=0)
JUMP_FORWARD = "at = {target}\ncontinue\n"
_SETS_REPLACED = re.compile(r"^ *state\.replaced = \w+\n", re.MULTILINE)

_INLINE = {
    "p": _PRINT,
    "P": f"""\
first, found, _ = state.space.partition(end)
if found and len(first) < {LONG_LINE}:
    pending.append(first)
else:
    write(first, state.ended or bool(found))
""",
    "d": "break\n",
    "D": """\
_, found, state.space = state.space.partition(end)
if not found:
    break
"""
    + _JUMP.format(target=0),
    "g": "state.space, state.ended = bytes(state.hold), state.hold_ended\n",
    "G": "state.space, state.ended = state.space + end + state.hold, state.hold_ended\n",
    "h": "state.hold, state.hold_ended = state.space, state.ended\n",
    "H": """\
if isinstance(state.hold, bytes):
    state.hold = bytearray(state.hold)
state.hold += end + state.space
state.hold_ended = state.ended
""",
    "x": """\
state.space, state.hold = bytes(state.hold), state.space
state.ended, state.hold_ended = state.hold_ended, state.ended
""",
    "z": 'state.space = b""\n',
    "b": _JUMP,
    "t": "if state.replaced:\n    state.replaced = False\n" + indent(_JUMP, "    "),
    "T": "if not state.replaced:\n" + indent(_JUMP, "    ") + "state.replaced = False\n",
}


def nested(code: str) -> str:
    return indent(code, "    ")


def template_for(command: str, quiet: bool) -> str:
    """The code of a command, with `{step}`, `{onward}` and `{target}` to fill in."""
    if command == "n":
        return _NEXT_LINE.format(before="" if quiet else nested(_PRINT), assign="=") + nested(CALL)
    if command == "N":
        return _NEXT_LINE.format(before="", assign="+= end +") + nested(CALL)
    return _INLINE.get(command, CALL)


class CycleBuilder:
    """Collects the code of each instruction in order."""

    def __init__(self, state: State, tests_replaced: bool) -> None:
        self._tests_replaced = tests_replaced
        self._quiet = state.settings.quiet
        self._names: dict[str, Any] = {"state": state, "end": state.settings.end}
        self._code: list[str] = []

    def name(self, value: object) -> str:
        """A name by which the code can refer to `value`."""
        name = f"v{len(self._names)}"
        self._names[name] = value
        return name

    def add(self, code: str) -> None:
        self._code.append(code)

    def build(self, targets: set[int]) -> Callable[[], None]:
        """`targets` are the instructions to which a jump may lead."""
        finish = len(self._code)
        body = []
        for index, code in enumerate([*self._code, "pass\n" if self._quiet else _PRINT]):
            if index in (0, finish) or index in targets:
                body.append(f"if at <= {index}:\n")
            body.append(nested(code))
        source = _CYCLE.format(body=indent("".join(body), " " * 12))
        if not self._tests_replaced:
            source = _SETS_REPLACED.sub("", source)
        exec(_compiled(source), self._names)
        cycle: Callable[[], None] = self._names["cycle"]
        return cycle


@lru_cache(maxsize=64)
def _compiled(source: str) -> CodeType:
    return compile(source, "<sed>", "exec")
