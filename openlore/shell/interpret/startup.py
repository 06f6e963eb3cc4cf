"""The state that a shell starts with: fresh, or saved by an earlier one."""

from collections.abc import Mapping
from typing import Any

from openlore.shell.arrays import Array, AssociativeArray, IndexedArray
from openlore.shell.expand.splitting import DEFAULT_IFS
from openlore.shell.state import Function, State
from openlore.shell.syntax import Syntax, nodes, parse
from openlore.shell.syntax.printer import function_text
from openlore.shell.variables import Variable

_VERSION = ["5", "2", "15", "1", "release", "x86_64-pc-linux-gnu"]
_DEFAULTS = {
    # Scripts ask these which language they may use.
    "BASH_VERSION": Variable("{}.{}.{}({})-{}".format(*_VERSION)),
    "BASH_VERSINFO": Variable(IndexedArray.of(_VERSION), "ar"),
    "OSTYPE": Variable("linux-gnu"),
    "HOSTTYPE": Variable("x86_64"),
    "MACHTYPE": Variable(_VERSION[-1]),
    "HOSTNAME": Variable("lore-shell"),
    "UID": Variable("1000", "ir"),
    "EUID": Variable("1000", "ir"),
    "PPID": Variable("1", "ir"),
    "PATH": Variable("/usr/bin:/bin", "x"),
    "SHLVL": Variable("1", "x"),
    "OLDPWD": Variable(None, "x"),
    "OPTERR": Variable("1"),
    "PS4": Variable("+ "),
}
# How each field of `State` that outlives a line is made again from its JSON form.
_KEPT: dict[str, Any] = {
    **dict.fromkeys(["cwd", "last_argument"], str),
    **dict.fromkeys(["positional", "directory_stack", "history", "pipe_statuses"], tuple),
    **dict.fromkeys(["options", "readonly_functions", "exported_functions"], frozenset),
    **dict.fromkeys(["aliases", "traps"], dict),
    **dict.fromkeys(["status", "umask", "getopts_offset"], int),
    "started": float,
}


def initial_state(cwd: str, environment: Mapping[str, str], *, interactive: bool = False) -> State:
    state = State(cwd, interactive)
    state.variables.globals.update(
        _DEFAULTS,
        **{name: Variable(value, "x") for name, value in environment.items()},
    )
    state.variables.globals.update(
        PWD=Variable(cwd, "x"), IFS=Variable(DEFAULT_IFS), OPTIND=Variable("1", "i")
    )
    state.switch("expand_aliases", interactive)
    return state


def saved_state(state: State) -> dict[str, Any]:
    saved = {name: getattr(state, name) for name in _KEPT}
    return {
        **{name: list(v) if isinstance(v, tuple | frozenset) else v for name, v in saved.items()},
        "variables": {name: _saved_variable(v) for name, v in state.variables.globals.items()},
        "functions": {name: function_text(name, f.body) for name, f in state.functions.items()},
    }


def restored_state(saved: Mapping[str, Any], *, interactive: bool, nesting: int) -> State:
    state = State(
        interactive=interactive, **{name: make(saved[name]) for name, make in _KEPT.items()}
    )
    for name, (attributes, value) in saved["variables"].items():
        if isinstance(value, list):
            value = (AssociativeArray if "A" in attributes else IndexedArray)(dict(value))
        state.variables.globals[name] = Variable(value, attributes)
    for name, text in saved["functions"].items():
        # Printing turns each `elif` into a nested `if`, so the text may be deeper than it was.
        syntax = Syntax(nesting + text.count("else"), extglob=True)
        [definition] = parse("function " + text, syntax).commands
        assert isinstance(definition, nodes.FunctionDefinition)
        state.functions[name] = Function(definition.body)
    return state


def _saved_variable(variable: Variable) -> list[Any]:
    value = variable.value
    if isinstance(value, Array):
        return [variable.attributes, [list(pair) for pair in value.elements.items()]]
    return [variable.attributes, value]
