"""Compile control flow. A statement leaves its block by returning a Signal."""

from collections.abc import Callable, Sequence

from openlore.commands.awk import nodes
from openlore.commands.awk.calls import key_sorter
from openlore.commands.awk.compiler import (
    BREAK,
    CONTINUE,
    NEXT,
    RETURN,
    Code,
    Compiler,
    Kind,
    Run,
    Signal,
    nothing,
)
from openlore.commands.awk.errors import Exit, NextFile, NextRecord, ProgramError
from openlore.commands.awk.operators import COMPARISONS, value_comparer
from openlore.commands.awk.ordering import mark_integers
from openlore.commands.awk.values import UNSET, Value, truncate

_FORBIDDEN_PHASES = {
    "next": ("BEGIN", "END", "BEGINFILE", "ENDFILE"),
    "nextfile": ("BEGIN", "END", "ENDFILE"),
}


def _kind_of(*parts: Code) -> Kind:
    return Kind.JUMP if any(part.kind is Kind.JUMP for part in parts) else Kind.EFFECT


def sequence(parts: Sequence[Code]) -> Code:
    """Run statements in turn, until one of them jumps."""
    if len(parts) < 2:
        return parts[0] if parts else Code(Kind.EFFECT, nothing)
    *leading, last = (part.run for part in parts)
    first = leading[0]

    def two() -> object:
        first()
        return last()

    def two_with_jump() -> object:
        return signal if type(signal := first()) is Signal else last()

    def many() -> object:
        for statement in leading:
            statement()
        return last()

    def many_with_jumps() -> object:
        for statement in leading:
            if type(signal := statement()) is Signal:
                return signal
        return last()

    if _kind_of(*parts[:-1]) is Kind.JUMP:
        return Code(Kind.JUMP, two_with_jump if len(parts) == 2 else many_with_jumps)
    return Code(_kind_of(*parts), two if len(parts) == 2 else many)


def guarded(test: Run, action: Code) -> Code:
    run = action.run
    return Code(_kind_of(action), lambda: test() and run())


def _block(compiler: Compiler, node: nodes.Block) -> Code:
    return sequence([compiler.code(statement) for statement in node.statements])


def _if(compiler: Compiler, node: nodes.If) -> Code:
    test, first = compiler.truth(node.test), compiler.code(node.then)
    if node.otherwise is None:
        return guarded(test, first)
    second = compiler.code(node.otherwise)
    then, otherwise = first.run, second.run
    return Code(_kind_of(first, second), lambda: then() if test() else otherwise())


def _loop(compiler: Compiler, node: nodes.Loop) -> Code:
    test = compiler.truth(node.test or nodes.Constant(1.0))
    step = compiler.code(node.step).run if node.step else nothing
    with compiler.allowing("break", "continue"):
        code = compiler.code(node.body)
    body, body_first = code.run, node.body_first

    def plain_loop() -> None:
        while test():
            body()
            step()

    def loop() -> object:
        going = body_first or test()
        while going:
            signal = body()
            if type(signal) is Signal and signal is not CONTINUE:
                return None if signal is BREAK else signal
            step()
            going = test()
        return None

    return Code(_kind_of(code), loop if body_first or code.kind is Kind.JUMP else plain_loop)


def _for_in(compiler: Compiler, node: nodes.ForIn) -> Code:
    locate, array = compiler.place(node.variable), compiler.array(node.array)
    with compiler.allowing("break", "continue"):
        code = compiler.code(node.body)
    body, machine, sort_keys = code.run, compiler.machine, key_sorter(compiler)

    def keys() -> list[str]:
        source, order = array(), machine.procinfo.get("sorted_in", "")
        listed = sort_keys(source, order)
        if compiler.usage.compares_keys and order not in ("@ind_str_asc", "@ind_str_desc"):
            return mark_integers(source, listed)
        return listed

    def loop() -> object:
        place = locate()
        for place.value in keys():
            signal = body()
            if type(signal) is Signal and signal is not CONTINUE:
                return None if signal is BREAK else signal
        return None

    return Code(_kind_of(code), loop)


def _switch(compiler: Compiler, node: nodes.Switch) -> Code:
    subject = compiler.scalar(node.subject)
    with compiler.allowing("break"):
        bodies = [compiler.code(case.body).run for case in node.cases]
    labels = [
        (number, _label(compiler, case.label))
        for number, case in enumerate(node.cases)
        if case.label is not None
    ]
    defaults = [number for number, case in enumerate(node.cases) if case.label is None]
    default = defaults[0] if defaults else len(bodies)

    def switch() -> object:
        value = subject()
        start = next((number for number, matches in labels if matches(value)), default)
        for body in bodies[start:]:
            if type(signal := body()) is Signal:
                return None if signal is BREAK else signal
        return None

    return Code(Kind.JUMP, switch)


def _label(compiler: Compiler, label: nodes.Constant | nodes.Regex) -> Callable[[Value], object]:
    if isinstance(label, nodes.Regex):
        pattern, to_text = compiler.pattern(label), compiler.machine.to_text
        return lambda value: pattern().matches(to_text(value))
    equal = value_comparer(compiler, COMPARISONS["=="])
    return lambda value: equal(value, label.value)


def _jump(compiler: Compiler, node: nodes.Jump) -> Code:
    keyword = node.keyword
    if keyword == "exit":
        return _exit(compiler, node)
    if keyword == "return":
        return _return(compiler, node)
    if compiler.phase in _FORBIDDEN_PHASES.get(keyword, ()):
        raise ProgramError(f"error: `{keyword}' used in {compiler.phase} action", node.line)
    if keyword in ("break", "continue") and keyword not in compiler.jumps:
        where = "a loop or switch" if keyword == "break" else "a loop"
        raise ProgramError(f"error: `{keyword}' is not allowed outside {where}", node.line)
    if keyword == "nextfile" or (keyword == "next" and compiler.phase == "function"):

        def leave() -> None:
            raise NextFile if keyword == "nextfile" else NextRecord

        return Code(Kind.EFFECT, leave)
    signal = {"break": BREAK, "continue": CONTINUE, "next": NEXT}[keyword]
    return Code(Kind.JUMP, lambda: signal)


def _exit(compiler: Compiler, node: nodes.Jump) -> Code:
    status = compiler.number(node.value) if node.value else None

    def leave() -> None:
        if status:
            compiler.machine.status = truncate(status()) & 0xFF
        raise Exit

    return Code(Kind.EFFECT, leave)


def _return(compiler: Compiler, node: nodes.Jump) -> Code:
    if compiler.phase != "function":
        raise ProgramError("`return' used outside function context", node.line)
    machine = compiler.machine
    result = compiler.scalar(node.value) if node.value else lambda: UNSET

    def leave() -> Signal:
        machine.returned = result()
        return RETURN

    return Code(Kind.JUMP, leave)


def _delete(compiler: Compiler, node: nodes.Delete) -> Code:
    if isinstance(node.target, nodes.Variable):
        whole = compiler.array(node.target)
        return Code(Kind.EFFECT, lambda: whole().clear())
    array, key = compiler.array(node.target.array), compiler.key(node.target.subscripts)
    return Code(Kind.EFFECT, lambda: array().pop(key(), None))


RULES = {
    nodes.Block: _block,
    nodes.If: _if,
    nodes.Loop: _loop,
    nodes.ForIn: _for_in,
    nodes.Switch: _switch,
    nodes.Jump: _jump,
    nodes.Delete: _delete,
}
