"""Builtins that declare, list and remove variables and functions."""

from collections.abc import Callable

from openlore.commands.builtins._builtin import builtin, fail, not_an_identifier
from openlore.commands.builtins._declaring import Declaration, declare_variable
from openlore.commands.context import Context
from openlore.commands.options import Option, UnsupportedOption
from openlore.shell import quoting
from openlore.shell.arrays import Array
from openlore.shell.errors import ShellError
from openlore.shell.expand.store import split_reference
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.state import State
from openlore.shell.syntax.printer import function_text
from openlore.shell.variables import ATTRIBUTE_ORDER, Variable

_OPTIONS = {
    letter: Option(f"-{letter}", text)
    for letter, text in {
        "a": "an indexed array",
        "A": "an associative array",
        "i": "evaluate assigned values as arithmetic",
        "l": "lower-case assigned values",
        "u": "upper-case assigned values",
        "c": "capitalise assigned values",
        "n": "a reference to the variable that the value names",
        "r": "read-only",
        "t": "traced (an attribute with no effect)",
        "x": "exported",
        "g": "global, even inside a function",
        "I": "a local starts with the value of the variable that it hides",
        "p": "print declarations",
        "f": "the names are functions",
        "F": "print only the names of functions",
    }.items()
}
_USAGE = "[OPTION]... [NAME[=VALUE]]..."


def _flags(context: Context) -> tuple[str, str, list[str]]:
    """The letters given after `-`, those given after `+`, and the operands."""
    given, words = {"-": "", "+": ""}, context.operands
    while words and len(words[0]) > 1 and words[0][0] in given:
        word = words.pop(0)
        if word == "--":
            break
        if unknown := [letter for letter in word[1:] if letter not in _OPTIONS]:
            raise UnsupportedOption(word if unknown[0] == "-" else f"-{unknown[0]}")
        given[word[0]] += word[1:]
    return given["-"], given["+"], words


def _for_each(context: Context, words: list[str], action: Callable[[str], object]) -> None:
    for word in words:
        try:
            action(word)
        except ShellError as error:
            fail(context, error)


@builtin(
    "declare",
    "Give variables attributes and values, or print them. In a function they are local.",
    _USAGE,
    list(_OPTIONS.values()),
    details="A + instead of the - takes an attribute away.",
    aliases=["typeset"],
    raw=True,
)
def declare(shell: Interpreter, context: Context) -> None:
    on, off, words = _flags(context)
    if words or on.strip("g"):
        _declare(shell, context, on, off, words)
    else:
        print_definitions(context, shell.state)


@builtin(
    "local", "Declare variables local to a function.", _USAGE, list(_OPTIONS.values()), raw=True
)
def local(shell: Interpreter, context: Context) -> None:
    state = shell.state
    scope = state.variables.locals
    if scope is None:
        raise ShellError("can only be used in a function")
    on, off, words = _flags(context)
    if not words:
        _print_variables(context, dict(sorted(scope.items())), "")
    if "-" in words:
        shell.local_options[-1] = shell.local_options[-1] or state.options
    if words := [word for word in words if word != "-"]:
        _declare(shell, context, on, off, words)


def _declare(shell: Interpreter, context: Context, on: str, off: str, words: list[str]) -> None:
    state = shell.state
    if "f" in on or "F" in on:
        _functions(context, state, on, off, words)
    elif not words:
        _print_variables(context, state.variables.visible(), on)
    elif "p" in on:
        _for_each(context, words, lambda name: _print_variable(context, state, name))
    else:
        is_local = state.variables.locals is not None and "g" not in on
        request = Declaration(on, off, local=is_local, outermost="g" in on)
        _for_each(context, words, lambda word: declare_variable(shell, word, request))


def _print_variable(context: Context, state: State, name: str) -> None:
    variable = state.lookup(name)
    if variable is None:
        raise ShellError(f"{name}: not found")
    context.print(quoting.declaration(name, variable))


def _print_variables(context: Context, variables: dict[str, Variable], letters: str) -> None:
    kinds = set(letters) & set("aA")
    others = set(letters) & set(ATTRIBUTE_ORDER) - kinds
    for name, variable in variables.items():
        attributes = set(variable.attributes)
        if kinds <= attributes and (not others or others & attributes):
            context.print(quoting.declaration(name, variable))


def print_definitions(context: Context, state: State) -> None:
    """Every variable and function, as a bare `set` shows them."""
    for name, variable in state.variables.visible().items():
        if isinstance(variable.value, Array):
            context.print(f"{name}={quoting.array_text(variable.value)}")
        elif variable.value is not None:
            context.print(f"{name}={quoting.quoted_if_needed(variable.value)}")
    for name in sorted(state.functions):
        context.print(function_text(name, state.functions[name].body))


def _functions(context: Context, state: State, on: str, off: str, names: list[str]) -> None:
    changes = bool(names) and "p" not in on and bool(set(on + off) & set("rxt"))
    for name in names or sorted(state.functions):
        marks = "r" * (name in state.readonly_functions) + "x" * (name in state.exported_functions)
        if name not in state.functions:
            context.status = 1
            if "p" in on or context.name in ("export", "readonly"):
                fail(context, f"{name}: not a function")
        elif changes:
            state.readonly_functions |= {name} if "r" in on else set()
            state.exported_functions |= {name} if "x" in on else set()
            state.exported_functions -= {name} if "x" in off else set()
        elif names or set(on) & set("rx") <= set(marks):
            listing = not names or "p" in on
            if "F" not in on:
                context.print(function_text(name, state.functions[name].body))
            if listing and ("F" in on or marks):
                context.print(f"declare -f{marks} {name}")
            elif "F" in on:
                context.print(name)


def _mark(shell: Interpreter, context: Context, on: str, off: str) -> None:
    """`export` and `readonly`, which never make a variable local."""
    words = context.operands
    letters = "".join(given.key for given in context.options)
    if "f" in letters:
        _functions(context, shell.state, on, off, words)
        return
    kinds = "".join(letter for letter in letters if letter in "aA")
    if not words:
        _print_variables(context, shell.state.variables.visible(), on + off + kinds)

    def mark(word: str) -> None:
        name, equals, _ = word.partition("=")
        if "[" in name:
            raise not_an_identifier(name)
        if equals or on or shell.state.lookup(name):
            try:
                declare_variable(shell, word, Declaration(on + kinds * bool(equals), off))
            except ShellError:
                # The mark is given even though the value is refused.
                if equals and shell.state.lookup(name := name.removesuffix("+")):
                    declare_variable(shell, name, Declaration(on, off))
                raise

    _for_each(context, words, mark)


@builtin(
    "export",
    "Put variables in the environment of commands.",
    _USAGE,
    [Option("-n", "take them out again"), *(_OPTIONS[letter] for letter in "aAfp")],
)
def export(shell: Interpreter, context: Context) -> None:
    _mark(shell, context, *(("", "x") if context.options.has("n") else ("x", "")))


@builtin("readonly", "Make variables read-only.", _USAGE, [_OPTIONS[letter] for letter in "aAfp"])
def readonly(shell: Interpreter, context: Context) -> None:
    _mark(shell, context, "r", "")


@builtin(
    "unset",
    "Remove variables, array elements or functions.",
    "[-fvn] [NAME]...",
    [
        _OPTIONS["f"],
        Option("-v", "the names are variables"),
        Option("-n", "remove a reference itself, not what it refers to"),
    ],
)
def unset(shell: Interpreter, context: Context) -> None:
    options, state, store = context.options, shell.state, shell.store
    if options.has("f") and options.has("v"):
        raise ShellError("cannot simultaneously unset a function and a variable")

    def remove(word: str) -> None:
        name, subscript = split_reference(word) or ("", None)
        if options.has("f") or not (options.has("v", "n") or subscript or state.lookup(name)):
            _unset_function(state, word)
        elif not name:
            raise not_an_identifier(word)
        elif options.has("n"):
            if "n" in (state.lookup(name) or Variable()).attributes:
                store.unset(name)
        else:
            name, implied = store.resolve(name)
            subscript = implied if subscript is None else subscript
            store.unset(name) if subscript is None else _unset_element(shell, name, subscript)

    _for_each(context, context.operands, remove)


def _unset_function(state: State, name: str) -> None:
    if name in state.readonly_functions:
        raise ShellError(f"{name}: cannot unset: readonly function")
    state.functions.pop(name, None)
    state.exported_functions -= {name}


def _unset_element(shell: Interpreter, name: str, subscript: str) -> None:
    store, variable = shell.store, shell.state.lookup(name)
    if variable is None or (variable.is_array and variable.value is None):
        return
    if "r" in variable.attributes:
        raise ShellError(f"{name}: cannot unset: readonly variable")
    if subscript in ("@", "*") and "a" in variable.attributes:
        store.assign_array(name, [])
        return
    key = subscript if subscript in ("@", "*") else store.key(name, subscript)
    if not variable.is_array:
        if key != 0:
            raise ShellError(f"{name}: not an array variable")
        store.unset(name)
    elif isinstance(key, int) and key < 0:
        raise ShellError(f"[{subscript}]: bad array subscript")
    else:
        shell.state.variables.writable_array(name, variable).remove(key)
