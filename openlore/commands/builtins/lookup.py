"""Commands that tell what a name means, or run it as one kind of thing."""

from collections.abc import Iterator

from attrs import frozen

from openlore.commands.builtins._builtin import Misuse, builtin, fail, shell_of
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.shell.errors import ShellError
from openlore.shell.expand.pathnames import expand_pathname
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.interpret.simple import dispatch, program_path
from openlore.shell.quoting import single_quoted
from openlore.shell.syntax.printer import function_text
from openlore.shell.syntax.scanner import RESERVED_WORDS


@frozen
class _Meaning:
    kind: str
    brief: str
    """As `command -v` prints it."""
    description: str


def _meanings(shell: Interpreter, name: str) -> Iterator[_Meaning]:
    """What a command name can stand for. In the order in which the shell tries them."""
    if (text := shell.syntax.aliases.get(name)) is not None:
        yield _Meaning("alias", f"alias {name}={single_quoted(text)}", f"aliased to `{text}'")
    if name in RESERVED_WORDS:
        yield _Meaning("keyword", name, "a shell keyword")
    if function := shell.state.functions.get(name):
        yield _Meaning("function", name, f"a function\n{function_text(name, function.body)}")
    if shell.shared.commands.is_builtin(name):
        yield _Meaning("builtin", name, "a shell builtin")
    if path := program_path(shell, name):
        yield _Meaning("file", path, path)


@builtin(
    "type",
    "Tell whether each name is an alias, keyword, function, builtin or program.",
    "[-afptP] NAME...",
    [
        Option("-a", "show every meaning, not only the first"),
        Option("-f", "skip functions"),
        Option("-t", "print one word for the kind"),
        Option("-p", "print the path, if it is a program"),
        Option("-P", "print the path of the program, even if something hides it"),
    ],
)
def type_(shell: Interpreter, context: Context) -> None:
    options = context.options
    style = options.last_of("t", "p", "P")
    for name in context.operands:
        meanings = [
            meaning
            for meaning in _meanings(shell, name)
            if meaning.kind == "file"
            or not (options.has("P") or (options.has("f") and meaning.kind == "function"))
        ]
        if not meanings and not style:
            fail(context, f"{name}: not found")
        context.status |= not meanings
        for meaning in meanings[: None if options.has("a") else 1]:
            if style is None:
                context.print(f"{name} is {meaning.description}")
            elif style == "t" or meaning.kind == "file":
                context.print(meaning.kind if style == "t" else meaning.brief)


@builtin(
    "command",
    "Run a command, passing over functions; or tell what a name means.",
    "[-pvV] NAME [ARGUMENT]...",
    [
        Option("-v", "print the name or path that would run"),
        Option("-V", "describe each name, as `type` does"),
        Option("-p", "no effect: commands are found whatever PATH says"),
    ],
)
def command_(shell: Interpreter, context: Context) -> int:
    style, names = context.options.last_of("v", "V"), context.operands
    if not names:
        return 0
    if style is None:
        return dispatch(shell, names, functions=False)
    status = 1
    for name in names:
        if meaning := next(_meanings(shell, name), None):
            context.print(meaning.brief if style == "v" else f"{name} is {meaning.description}")
            status = 0
        elif style == "V":
            fail(context, f"{name}: not found")
    return status


@builtin("builtin", "Run a builtin, even if a function has its name.", "NAME [ARGUMENT]...")
def builtin_(shell: Interpreter, context: Context) -> int:
    if not context.operands:
        return 0
    if not shell.shared.commands.is_builtin(context.operands[0]):
        raise ShellError(f"{context.operands[0]}: not a shell builtin")
    return dispatch(shell, context.operands, functions=False)


@builtin(
    "hash",
    "Succeed if each name is a command. There is no table of paths to keep.",
    "[-rt] [NAME]...",
    [Option("-r", "no effect"), Option("-t", "print each path")],
)
def hash_(shell: Interpreter, context: Context) -> None:
    if not context.arguments:
        context.print("hash: hash table empty")
    for name in context.operands:
        meanings = [
            each for each in _meanings(shell, name) if each.kind not in ("alias", "keyword")
        ]
        if not meanings:
            fail(context, f"{name}: not found")
        elif context.options.has("t"):
            context.print(meanings[-1].brief)


@command(
    "which",
    "Print the path that each command would have on a real system.",
    "[-as] NAME...",
    [Option("-a", "all paths; there is only ever one"), Option("-s", "print nothing")],
    in_order=True,
    error_status=2,
)
def which(context: Context) -> int:
    paths = [program_path(shell_of(context), name) for name in context.operands]
    if not context.options.has("s"):
        context.write("".join(f"{path}\n" for path in paths if path))
    return int(not paths or None in paths)


_COMPLETIONS = {
    "a": "aliases",
    "b": "builtins",
    "c": "commands",
    "e": "exported variables",
    "k": "keywords",
    "v": "variables",
}
_ACTIONS = {
    "alias": "a",
    "builtin": "b",
    "command": "c",
    "export": "e",
    "keyword": "k",
    "variable": "v",
}


@builtin(
    "compgen",
    "List the names of some kind that start with PREFIX.",
    "[OPTION]... [PREFIX]",
    [
        *(Option(f"-{letter}", text) for letter, text in _COMPLETIONS.items()),
        Option("-A KIND", "function, " + ", ".join(_ACTIONS)),
        Option("-G PATTERN", "paths that match a pattern"),
        Option("-W WORDS", "the given words"),
    ],
)
def compgen(shell: Interpreter, context: Context) -> int:
    state, commands = shell.state, shell.shared.commands
    variables = state.variables.visible()
    lists = {
        "a": sorted(state.aliases),
        "b": list(filter(commands.is_builtin, commands.names())),
        "c": [*sorted(state.functions), *commands.names()],
        "e": sorted(context.environment),
        "k": sorted(RESERVED_WORDS),
        "v": [name for name, variable in variables.items() if variable.value is not None],
        "function": sorted(state.functions),
    }
    prefix = "".join(context.operands[:1])
    found: list[str] = []
    for given in context.options:
        value = given.value or ""
        kind = _ACTIONS.get(value, value) if given.key == "A" else given.key
        if given.key == "G":
            paths = expand_pathname(value, state, shell.view)
            found += paths or [value] * shell.view.exists(shell.absolute(value))
        elif given.key == "W" or kind in lists:
            found += [name for name in lists.get(kind, value.split()) if name.startswith(prefix)]
        else:
            raise Misuse(f"{value}: this kind is not supported")
    context.write("".join(f"{name}\n" for name in found))
    return int(not found)
