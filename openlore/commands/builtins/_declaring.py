"""Declares one variable, for `declare`, `local`, `export` and `readonly`."""

import re

from attrs import frozen

from openlore.commands.builtins._builtin import not_an_identifier
from openlore.shell.errors import ScriptFault, ShellError
from openlore.shell.expand.arithmetic import subscript_end
from openlore.shell.expand.store import ArrayEntry, split_reference
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.interpret.simple import ArrayArgument
from openlore.shell.syntax import ParseError
from openlore.shell.syntax.parser import parse_array
from openlore.shell.variables import ATTRIBUTE_ORDER, UNSET, ScopeKind, Variable

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CASES = "clu"


@frozen
class Declaration:
    """The attribute letters to turn on and off, and where the variable is to live."""

    on: str
    off: str = ""
    local: bool = False
    outermost: bool = False


@frozen
class _Operand:
    name: str
    subscript: str | None
    append: bool
    value: str | list[ArrayEntry] | None


def declare_variable(shell: Interpreter, word: str, request: Declaration) -> None:
    operand = _parse(word)
    variables = shell.state.variables
    if request.outermost:
        with variables.globals_only():
            _declare(shell, operand.name, operand, request)
        return
    name = operand.name
    if request.local and "n" in request.on and operand.value == name:
        # With no local to hide it, the name goes on meaning the caller's variable.
        shell.complain(f"warning: {name}: circular name reference")
        return
    if request.local:
        _make_local(shell, name, inherit="I" in request.on)
    elif set(request.on) & set("rx"):
        # `x=1 export x` outlives its command.
        innermost = variables.scopes[0]
        if innermost.kind is ScopeKind.COMMAND and name in innermost:
            variables.put(name, innermost.pop(name))
    _declare(shell, name, operand, request)


def _parse(word: str) -> _Operand:
    name = _NAME.match(word)
    if not name:
        raise not_an_identifier(word)
    end, subscript = name.end(), None
    if word.startswith("[", end) and (close := subscript_end(word, end)) > end + 1:
        end, subscript = close + 1, word[end + 1 : close]
    operator, equals, value = word[end:].partition("=")
    if operator + equals not in ("", "=", "+="):
        raise not_an_identifier(word)
    given = word.entries if isinstance(word, ArrayArgument) else value if equals else None
    return _Operand(name[0], subscript, operator == "+", given)


def _make_local(shell: Interpreter, name: str, *, inherit: bool) -> None:
    variables = shell.state.variables
    scope = variables.locals
    assert scope is not None
    outer, home = variables.find(name) or UNSET, variables.scope_of(name)
    if home is scope:
        return
    if "r" in outer.attributes and home is variables.globals:
        raise ShellError(f"{name}: readonly variable")
    if home.kind is ScopeKind.COMMAND:
        scope[name] = home.pop(name) if home is variables.scopes[0] else outer
    elif inherit or "localvar_inherit" in shell.state.options:
        value = outer.value
        scope[name] = Variable(
            value if isinstance(value, str | None) else value.copy(), outer.attributes
        )
    else:
        scope[name] = Variable(None, "x" if "x" in outer.attributes else "")


def _declare(shell: Interpreter, name: str, operand: _Operand, request: Declaration) -> None:
    store, variables = shell.store, shell.state.variables
    subscript, value = operand.subscript, operand.value
    if "n" in request.on:
        _declare_reference(shell, operand, request)
        return
    if "n" not in request.off:
        name, implied = store.resolve(name)
        subscript = implied if subscript is None else subscript
    if not name:
        raise ShellError(f"{operand.name}: circular name reference")
    variable = shell.state.lookup(name) or UNSET
    _check(name, variable, request, assigns=value is not None)
    wants_array = subscript is not None or isinstance(value, list)
    kind = "a" if wants_array and "A" not in variable.attributes + request.on else ""
    variables.put(name, _changed(variable, request.on.replace("r", "") + kind, request.off))
    if isinstance(value, str) and _is_array_text(value, store.variable(name), subscript, request):
        value = _entries(shell, name, value)
    if isinstance(value, list):
        if subscript is not None:
            raise ShellError(f"{name}[{subscript}]: cannot assign list to array member")
        store.assign_array(name, value, append=operand.append)
    elif value is not None:
        store.assign(store.locate(name, subscript), value, append=operand.append)
    if "r" in request.on and "r" not in request.off:
        variables.put(name, store.variable(name).with_attributes("r"))


def _check(name: str, variable: Variable, request: Declaration, *, assigns: bool) -> None:
    if "r" in variable.attributes and (assigns or "r" in request.off):
        raise ShellError(f"{name}: readonly variable")
    if set(request.off) & set(variable.attributes) & set("aA"):
        raise ShellError(f"{name}: cannot destroy array variables in this way")
    if "A" in request.on and "a" in variable.attributes:
        raise ShellError(f"{name}: cannot convert indexed to associative array")
    if "a" in request.on and "A" in variable.attributes + request.on:
        raise ShellError(f"{name}: cannot convert associative to indexed array")


def _changed(variable: Variable, on: str, off: str) -> Variable:
    # Asking for one case drops the others, and asking for two drops all.
    off += "".join(other for case in _CASES if case in on for other in _CASES if other != case)
    changed = variable.with_attributes("".join(c for c in on if c in ATTRIBUTE_ORDER), off)
    if changed.is_array and isinstance(changed.value, str):
        return Variable(changed.as_array(), changed.attributes)
    return changed


def _is_array_text(
    value: str, variable: Variable, subscript: str | None, request: Declaration
) -> bool:
    whole = subscript is None or "a" in request.on or "A" in request.on
    return variable.is_array and whole and value.startswith("(") and value.endswith(")")


def _entries(shell: Interpreter, name: str, text: str) -> list[ArrayEntry]:
    try:
        literal = parse_array(text, shell.syntax)
    except ParseError as error:
        raise ScriptFault(error.message) from None
    return shell.expander.entries(literal, associative="A" in shell.store.variable(name).attributes)


def _declare_reference(shell: Interpreter, operand: _Operand, request: Declaration) -> None:
    name, variables = operand.name, shell.state.variables
    variable = variables.find(name) or UNSET
    _check(name, variable, request, assigns=operand.value is not None)
    target = variable.value if operand.value is None else operand.value
    if operand.subscript is not None or variable.is_array or not isinstance(target, str | None):
        raise ShellError(f"{name}: reference variable cannot be an array")
    if target is not None and not split_reference(target):
        raise ShellError(f"`{target}': invalid variable name for name reference")
    if target == name:
        raise ShellError(f"{name}: nameref variable self references not allowed")
    variables.put(name, _changed(Variable(target, variable.attributes), request.on, request.off))
