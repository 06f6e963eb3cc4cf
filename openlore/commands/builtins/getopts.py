"""`getopts`."""

from attrs import frozen

from openlore.commands.builtins._builtin import Misuse, builtin, integer, not_an_identifier
from openlore.commands.context import Context
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.variables import is_name


@frozen
class _Step:
    """One option, or none if `letter` is empty, and where the next call is to look."""

    letter: str
    index: int
    offset: int = 0
    argument: str | None = None
    problem: str | None = None


@builtin(
    "getopts",
    "Put the next option of the positional parameters in NAME, and its argument in OPTARG.",
    "LETTERS NAME [ARGUMENT]...",
    details="A colon after a letter gives it an argument. A colon before all of them silences\n"
    "errors. OPTIND is the index of the next parameter. The status is 1 when no option is left.",
)
def getopts(shell: Interpreter, context: Context) -> int:
    if len(context.operands) < 2:
        raise Misuse("usage: getopts optstring name [arg ...]")
    letters, name, *given = context.operands
    state, store = shell.state, shell.store
    index = max(integer(shell.variable("OPTIND") or "") or 1, 1)
    step = _advance(letters, given or list(state.positional), index, state.getopts_offset)
    result, argument = step.letter or "?", step.argument
    if step.problem and letters.startswith(":"):
        result, argument = "?" if step.problem == "illegal option" else ":", step.letter
    elif step.problem:
        result = "?"
        if shell.variable("OPTERR") != "0":
            shell.descriptors.report(f"{state.name}: {step.problem} -- {step.letter}\n")
    store.assign_to("OPTIND", str(step.index))
    state.getopts_offset = step.offset
    if argument is None:
        store.unset("OPTARG")
    else:
        store.assign_to("OPTARG", argument)
    if not is_name(name):
        raise not_an_identifier(name)
    store.assign_to(name, result)
    return int(not step.letter)


def _advance(letters: str, words: list[str], index: int, offset: int) -> _Step:
    if index > len(words):
        return _Step("", len(words) + 1)
    word = words[index - 1]
    if not 0 < offset < len(word):
        if word == "--":
            return _Step("", index + 1)
        if not word.startswith("-") or word == "-":
            return _Step("", index)
        offset = 1
    letter, rest = word[offset], word[offset + 1 :]
    following = (index, offset + 1) if rest else (index + 1, 0)
    if letter == ":" or letter not in letters:
        return _Step(letter, *following, problem="illegal option")
    if not letters.startswith(":", letters.index(letter) + 1):
        return _Step(letter, *following)
    if rest:
        return _Step(letter, index + 1, argument=rest)
    if index < len(words):
        return _Step(letter, index + 2, argument=words[index])
    return _Step(letter, index + 1, problem="option requires an argument")
