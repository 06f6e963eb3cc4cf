"""Compiles a script to a cycle for single lines, and shortcuts for whole blocks of lines."""

from collections.abc import Callable, Sequence

from attrs import frozen

from openlore.commands.sed import actions, cycle
from openlore.commands.sed.actions import Site, Step
from openlore.commands.sed.addresses import Range, Selector, selector
from openlore.commands.sed.cycle import CycleBuilder
from openlore.commands.sed.regexes import Matcher
from openlore.commands.sed.script import Instruction, Last, Line, Pattern, Substitution
from openlore.commands.sed.state import State
from openlore.commands.sed.substitute import line_substituter, plain_text, substituter
from openlore.patterns.tree import Anchor

# Takes many lines and the number of the last. Returns them as the instruction would leave them,
# or None if it has to see them one by one. It changes no state.
Shortcut = Callable[[bytes, int], bytes | None]
_WINDOW = [("P", None, False), ("D", None, False)]


@frozen
class Program:
    """A compiled script."""

    #: Edits the lines that the state has loaded.
    cycle: Callable[[], None]
    #: One for each instruction outside any block.
    shortcuts: Sequence[Shortcut]
    ranges: Sequence[Range]


def compile_script(script: Sequence[Instruction], state: State) -> Program:
    """Compile the instructions, and create the files of `w` commands. Raises `ScriptError`."""
    tracked = any(isinstance(each, Pattern) and not each.source for each in _patterns(script))
    builder, shortcuts, ranges = (
        CycleBuilder(state, any(each.name in "tT" for each in script)),
        [],
        [],
    )
    outer = 0
    for index, instruction in enumerate(script):
        first, span, chosen = instruction.first, None, None
        if first and instruction.last:
            span = Range(first, instruction.last, state, tracked)
            ranges.append(span)
            chosen = Selector(span.test, span.may_select)
        elif first and first != Line(0):
            chosen = selector(first, state, tracked)
        site = Site(instruction, state, span, index + 1, len(script))
        condition = _condition(instruction, chosen, builder)
        shortcut: Shortcut = _no_shortcut
        if instruction.name == "{":
            code = cycle.JUMP_FORWARD.format(target=instruction.target)
            condition = f"not ({condition})"
        elif instruction.name == "N" and _repeats_to_last_line(script, index):
            code = _call(actions.join_rest(site), site, builder)
        elif [
            (each.name, each.first, each.negated) for each in script[index : index + 2]
        ] == _WINDOW:
            code = cycle.PRINT_AND_DELETE
        else:
            code, shortcut = _action(site, tracked, builder)
        builder.add(f"if {condition}:\n{cycle.nested(code)}")
        if index == outer:
            shortcuts.append(_guarded_shortcut(shortcut, chosen, instruction.negated))
            outer = instruction.target if instruction.name == "{" else index + 1
    return Program(builder.build({each.target for each in script}), shortcuts, ranges)


def _condition(instruction: Instruction, chosen: Selector | None, builder: CycleBuilder) -> str:
    """The Python expression for whether an instruction applies to the current line."""
    if chosen is None:
        test = "True"
    elif chosen.code:
        template, values = chosen.code
        test = template.format(*map(builder.name, values))
    else:
        test = f"{builder.name(chosen.test)}()"
    return f"not ({test})" if instruction.negated else test


def _call(step: Step, site: Site, builder: CycleBuilder) -> str:
    return cycle.CALL.format(step=builder.name(step), onward=site.onward)


def _patterns(script: Sequence[Instruction]) -> list[object]:
    addresses = [address for each in script for address in (each.first, each.last)]
    return [*addresses, *(each.substitution.pattern for each in script if each.substitution)]


def _repeats_to_last_line(script: Sequence[Instruction], start: int) -> bool:
    """Whether, on any line but the last, only jumps lie between this instruction and itself."""
    at = start + 1
    for _ in script:
        if at == len(script) or script[at].last or script[at].first not in (None, Last()):
            return False
        each = script[at]
        selected = (each.first is None) != each.negated
        if at == start or (selected and each.name not in "b{"):
            return at == start and selected
        jumps = each.name == ("b" if selected else "{")
        at = each.target if jumps else at + 1
    return False


def _no_shortcut(lines: bytes, last: int) -> None:
    return None


def _action(site: Site, tracked: bool, builder: CycleBuilder) -> tuple[str, Shortcut]:
    instruction, name = site.instruction, site.instruction.name
    if command := instruction.substitution:
        matcher = Matcher(command.pattern, site.state, tracked)
        code = cycle.SUBSTITUTE.format(replace=builder.name(substituter(command, matcher)))
        if command.prints or instruction.path:
            code += f"    {builder.name(actions.after_substitution(site, command.prints))}()\n"
        return code, _substitution_shortcut(command, matcher, instruction.path)
    if instruction.first == Line(0) and not instruction.last:
        return _call(actions.prepend(site), site, builder), _no_shortcut
    step = builder.name(actions.ACTIONS[name](site)) if name in actions.ACTIONS else None
    template = cycle.template_for(name, site.state.settings.quiet)
    code = template.format(step=step, onward=site.onward, target=instruction.target)
    if name == "y" and "\n" not in "".join(instruction.translation):
        convert = actions.translator(*instruction.translation)
        return code, lambda lines, _: convert(lines)
    return code, _no_shortcut


def _substitution_shortcut(command: Substitution, matcher: Matcher, path: str) -> Shortcut:
    regex, new = matcher.fixed, plain_text(command.replacement)
    simple = command.occurrence == 1 and not (command.prints or path)
    if simple and regex and new is not None and b"\n" not in new:
        if regex.syntax.root is Anchor.TEXT_START:
            return lambda lines, _: new + lines.replace(b"\n", b"\n" + new)
        if regex.syntax.root is Anchor.TEXT_END:
            return lambda lines, _: lines.replace(b"\n", new + b"\n") + new
        if command.every and (old := regex.literal) and b"\n" not in old:
            return lambda lines, _: lines.replace(old, new)
    if simple and regex and (every_line := line_substituter(command, matcher)):
        return lambda lines, _: every_line(lines) if matcher.may_match(lines) else lines
    return lambda lines, _: None if matcher.may_match(lines) else lines


def _guarded_shortcut(shortcut: Shortcut, chosen: Selector | None, negated: bool) -> Shortcut:
    if negated:
        return _no_shortcut
    if chosen is None:
        return shortcut
    return lambda lines, last: None if chosen.may_select(lines, last) else lines
