"""Everything that a subshell gets a copy of, and the variables that are computed from it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from copy import copy

from attrs import Factory, define, frozen

from openlore.shell.arrays import IndexedArray
from openlore.shell.options import LETTERS, SET_DEFAULTS, SET_OPTIONS, SHOPT_DEFAULTS, SHOPT_OPTIONS
from openlore.shell.syntax.nodes import Command
from openlore.shell.variables import Variable, Variables

SHELL_NAME = "bash"
#: There are no processes here, and the worker's own id is not the client's business.
SHELL_ID = 1000


@frozen
class Frame:
    """A function call or a sourced file."""

    name: str
    source: str
    called_from_line: int


@frozen
class Function:
    """A shell function."""

    body: Command
    source: str = "environment"
    """The file that defined it, for BASH_SOURCE."""


def _entropy() -> int:
    return int.from_bytes(os.urandom(4))


@define
class State:
    """One shell's directory, variables, functions, options and traps."""

    cwd: str
    interactive: bool = False
    variables: Variables = Factory(Variables)
    name: str = SHELL_NAME
    """`$0`."""
    positional: tuple[str, ...] = ()
    options: frozenset[str] = SET_DEFAULTS | SHOPT_DEFAULTS
    """The `set -o` and `shopt` options that are on."""
    functions: dict[str, Function] = Factory(dict)
    readonly_functions: frozenset[str] = frozenset()
    exported_functions: frozenset[str] = frozenset()
    aliases: dict[str, str] = Factory(dict)
    traps: dict[str, str] = Factory(dict)
    directory_stack: tuple[str, ...] = ()
    history: tuple[str, ...] = ()
    umask: int = 0o022
    frames: tuple[Frame, ...] = ()
    """Innermost first."""
    status: int = 0
    pipe_statuses: tuple[int, ...] = ()
    last_argument: str = SHELL_NAME
    last_job: int | None = None
    shell_id: int = SHELL_ID
    """`$$`, which a subshell keeps."""
    process_id: int = SHELL_ID
    subshell_depth: int = 0
    line: int = 0
    current_command: Callable[[], str] = str
    getopts_offset: int = 0
    """How far `getopts` is into a word of several options."""
    started: float = Factory(time.time)
    random_seed: int | None = None

    def fork(self) -> State:
        child = copy(self)
        child.variables = self.variables.fork()
        child.functions = dict(self.functions)
        child.aliases = dict(self.aliases)
        child.traps = dict(self.traps)
        child.random_seed = None
        return child

    def switch(self, option: str, on: bool) -> None:
        self.options = self.options | {option} if on else self.options - {option}

    @property
    def option_letters(self) -> str:
        """`$-`."""
        letters = "".join(letter for letter, name in LETTERS.items() if name in self.options)
        return letters + ("is" if self.interactive else "c")

    def lookup(self, name: str) -> Variable | None:
        variable = self.variables.find(name)
        if variable is None and name in COMPUTED:
            return COMPUTED[name](self)
        return variable

    def scalar(self, name: str) -> str | None:
        variable = self.lookup(name)
        return variable.scalar if variable else None

    def next_random(self) -> int:
        """The generator of bash 5.1 and later, so that a seeded script gives the same numbers."""
        seed = _entropy() if self.random_seed is None else self.random_seed
        self.random_seed = seed = (seed or 123459876) * 16807 % 0x7FFFFFFF
        return (seed >> 16 ^ seed & 0xFFFF) & 0x7FFF


def _array(values: list[str]) -> Variable:
    return Variable(IndexedArray.of(values), "a")


def _option_list(state: State, names: list[str]) -> Variable:
    return Variable(":".join(name for name in names if name in state.options), "r")


COMPUTED: dict[str, Callable[[State], Variable | None]] = {
    "_": lambda state: Variable(state.last_argument),
    "BASHOPTS": lambda state: _option_list(state, SHOPT_OPTIONS),
    "BASHPID": lambda state: Variable(str(state.process_id), "i"),
    "BASH_COMMAND": lambda state: Variable(state.current_command()),
    "BASH_LINENO": lambda state: _array([str(frame.called_from_line) for frame in state.frames]),
    "BASH_SOURCE": lambda state: _array([frame.source for frame in state.frames]),
    "BASH_SUBSHELL": lambda state: Variable(str(state.subshell_depth)),
    "DIRSTACK": lambda state: _array([state.cwd, *state.directory_stack]),
    "EPOCHREALTIME": lambda _: Variable(f"{time.time():.6f}"),
    "EPOCHSECONDS": lambda _: Variable(str(int(time.time()))),
    "FUNCNAME": lambda state: (
        _array([frame.name for frame in state.frames])
        if state.variables.locals is not None
        else None
    ),
    "LINENO": lambda state: Variable(str(state.line)),
    "PIPESTATUS": lambda state: _array([str(status) for status in state.pipe_statuses]),
    "RANDOM": lambda state: Variable(str(state.next_random()), "i"),
    "SECONDS": lambda state: Variable(str(int(time.time() - state.started)), "i"),
    "SHELLOPTS": lambda state: _option_list(state, SET_OPTIONS),
    "SRANDOM": lambda _: Variable(str(_entropy()), "i"),
}
