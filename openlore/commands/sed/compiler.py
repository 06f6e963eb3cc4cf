"""Turn instructions into steps for one line, and shortcuts for a whole block of lines."""

from collections.abc import Callable, Sequence

from attrs import frozen

from openlore.commands.sed import actions
from openlore.commands.sed.actions import Site, Step
from openlore.commands.sed.addresses import Range, Selector, selector
from openlore.commands.sed.regexes import Matcher
from openlore.commands.sed.script import Instruction, Last, Line, Pattern, Substitution
from openlore.commands.sed.state import State
from openlore.commands.sed.substitute import plain_text, substituter
from openlore.patterns.tree import Anchor

# Takes many lines and the number of the last. Returns them as the instruction would leave them,
# or None if it has to see them one by one. It changes no state.
Shortcut = Callable[[bytes, int], bytes | None]


@frozen
class Program:
    steps: Sequence[Step]
    #: One for each instruction outside any block.
    shortcuts: Sequence[Shortcut]
    ranges: Sequence[Range]


def compile_script(script: Sequence[Instruction], state: State) -> Program:
    """Raises ScriptError. Creates the files of `w` commands."""
    tracked = any(isinstance(each, Pattern) and not each.source for each in _patterns(script))
    steps, shortcuts, ranges = [], [], []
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
        step, shortcut = _action(site, tracked)
        skip = instruction.target if instruction.name == "{" else index + 1
        if instruction.name == "N" and _repeats_to_last_line(script, index):
            step = _guarded(actions.join_rest(site), state, chosen, instruction.negated, skip)
        elif _reads(instruction, "N", Last(), negated=True):
            step = actions.join_unless_last(site)
        elif _reads(instruction, "P") and any(
            _reads(each, "D") for each in script[skip : skip + 1]
        ):
            step = actions.print_and_delete_first_line(site)
        else:
            step = _guarded(step, state, chosen, instruction.negated, skip)
        steps.append(step)
        if index == outer:
            shortcuts.append(_guarded_shortcut(shortcut, chosen, instruction.negated))
            outer = skip
    return Program(steps, shortcuts, ranges)


def _reads(each: Instruction, name: str, first: Last | None = None, negated: bool = False) -> bool:
    return (each.name, each.first, each.last, each.negated) == (name, first, None, negated)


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


def _action(site: Site, tracked: bool) -> tuple[Step, Shortcut]:
    instruction = site.instruction
    if command := instruction.substitution:
        matcher = Matcher(command.pattern, site.state, tracked)
        step = actions.substitute(site, substituter(command, matcher), command.prints)
        return step, _substitution_shortcut(command, matcher, instruction.path)
    if instruction.first == Line(0) and not instruction.last:
        return actions.prepend(site), _no_shortcut
    step = actions.ACTIONS[instruction.name](site)
    if instruction.name == "y" and "\n" not in "".join(instruction.translation):
        convert = actions.translator(*instruction.translation)
        return step, lambda lines, _: convert(lines)
    return step, _no_shortcut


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
    return lambda lines, _: None if matcher.may_match(lines) else lines


def _guarded(step: Step, state: State, chosen: Selector | None, negated: bool, skip: int) -> Step:
    if chosen is None:
        return (lambda: skip) if negated else step
    test, matches = chosen.test, chosen.matches
    if matches:
        return lambda: skip if matches(state.space) is negated else step()
    if negated:
        return lambda: skip if test() else step()
    return lambda: step() if test() else skip


def _guarded_shortcut(shortcut: Shortcut, chosen: Selector | None, negated: bool) -> Shortcut:
    if negated:
        return _no_shortcut
    if chosen is None:
        return shortcut
    return lambda lines, last: None if chosen.may_select(lines, last) else lines
