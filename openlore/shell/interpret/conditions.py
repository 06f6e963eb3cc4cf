"""The tests that `[[ ]]` and `test` share, and the evaluation of `[[ ]]`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from openlore.base.text import encode
from openlore.patterns import Dialect, PatternError, compile_text_regex
from openlore.shell.arrays import IndexedArray
from openlore.shell.errors import ArithmeticFault
from openlore.shell.expand.store import split_reference
from openlore.shell.options import SET_OPTIONS
from openlore.shell.syntax import nodes
from openlore.shell.variables import UNSET, Variable
from openlore.vfs.devices import descriptor_named
from openlore.vfs.source import Kind, Stat
from openlore.vfs.streams import EmptyReader, NullWriter, Reader

if TYPE_CHECKING:
    from openlore.shell.interpret.interpreter import Interpreter

COMPARE_NUMBERS: dict[str, Callable[[int, int], bool]] = {
    "-eq": operator.eq,
    "-ne": operator.ne,
    "-lt": operator.lt,
    "-le": operator.le,
    "-gt": operator.gt,
    "-ge": operator.ge,
}
# The tests that are missing (block devices, sockets, set-id bits) hold for no file in a view.
_FILE_TESTS: dict[str, Callable[[Stat], bool]] = {
    **dict.fromkeys(["-a", "-e", "-r", "-O", "-G"], lambda _: True),
    "-f": lambda stat: stat.kind is Kind.FILE,
    "-d": lambda stat: stat.kind is Kind.DIRECTORY,
    "-x": lambda stat: stat.kind is Kind.DIRECTORY,
    "-c": lambda stat: stat.kind is Kind.DEVICE,
    "-p": lambda stat: stat.kind is Kind.PIPE,
    "-h": lambda stat: stat.kind is Kind.LINK,
    "-L": lambda stat: stat.kind is Kind.LINK,
    "-s": lambda stat: stat.size > 0 or stat.kind is Kind.DIRECTORY,
    "-w": lambda stat: bool(stat.permissions & 0o200),
}


def unary_test(shell: Interpreter, test: str, operand: str) -> bool:
    match test:
        case "-n":
            return operand != ""
        case "-z":
            return operand == ""
        case "-v":
            return shell.store.is_set(operand)
        case "-R":
            return "n" in (shell.state.lookup(operand) or UNSET).attributes
        case "-o":
            return operand in SET_OPTIONS and operand in shell.state.options
        case "-t":
            streams = shell.descriptors.streams.descriptors
            return any(str(n) == operand and each.is_terminal for n, each in streams.items())
    stat = _stat(shell, operand, follow=test not in ("-h", "-L"))
    return stat is not None and test in _FILE_TESTS and _FILE_TESTS[test](stat)


def binary_test(shell: Interpreter, test: str, left: str, right: str) -> bool:
    """Compare two strings or two files."""
    if test in ("=", "==", "!="):
        return (left == right) == (test != "!=")
    if test in ("<", ">"):
        return encode(left) < encode(right) if test == "<" else encode(left) > encode(right)
    if test == "-ot":
        left, right = right, left
    first, second = _stat(shell, left), _stat(shell, right)
    if first is None or second is None:
        return test != "-ef" and first is not None
    if test == "-ef":
        return len({shell.view.lookup(shell.absolute(word)).path for word in (left, right)}) == 1
    return first.mtime > second.mtime


def _stat(shell: Interpreter, word: str, *, follow: bool = True) -> Stat | None:
    path = shell.absolute(word)
    number = descriptor_named(path)
    if number is not None:
        stream = shell.descriptors.get(number)
        if isinstance(stream, Reader) and stream.size is not None:
            return Stat(Kind.FILE, stream.size)
        if stream is None:
            return None
        is_device = isinstance(stream, EmptyReader | NullWriter) or stream.is_terminal
        return Stat(Kind.DEVICE if is_device else Kind.PIPE)
    try:
        return shell.view.stat(path) if follow else shell.view.lstat(path)
    except OSError:
        return None


def evaluate(shell: Interpreter, test: nodes.Test) -> int:
    """The status of `[[ test ]]`."""
    match test:
        case nodes.UnaryTest():
            # The subscript in `-v m[$key]` is expanded once only, whatever the key holds.
            operand = test.operand.text
            if test.operator != "-v" or not split_reference(operand):
                operand = shell.expander.text(test.operand)
            shell.trace(lambda: f"[[ {test.operator} {operand or repr('')} ]]")
            return int(not unary_test(shell, test.operator, operand))
        case nodes.BinaryTest():
            return _compare(shell, test)
        case nodes.NotTest():
            return int(not evaluate(shell, test.operand))
        case nodes.GroupedTest():
            return evaluate(shell, test.operand)
        case nodes.JoinedTest():
            for member in test.operands:
                status = evaluate(shell, member)
                if (status == 0) == (test.operator == "||"):
                    break
            return status


def _compare(shell: Interpreter, test: nodes.BinaryTest) -> int:
    expander = shell.expander
    left = expander.text(test.left)
    if test.operator == "=~":
        regex = expander.regex(test.right)
        shell.trace(lambda: f"[[ {left} =~ {regex} ]]")
        return _match_regex(shell, left, regex)
    pieces = expander.pieces(test.right)
    right = "".join([text for text, _ in pieces])
    shell.trace(lambda: f"[[ {left or repr('')} {test.operator} {right or repr('')} ]]")
    if test.operator in ("=", "==", "!="):
        return int(expander.glob(pieces, extglob=True).matches(left) == (test.operator == "!="))
    if test.operator not in COMPARE_NUMBERS:
        return int(not binary_test(shell, test.operator, left, right))
    try:
        numbers = shell.store.evaluate(left), shell.store.evaluate(right)
    except ArithmeticFault as fault:
        shell.complain(f"[[: {fault}")
        return 1
    return int(not COMPARE_NUMBERS[test.operator](*numbers))


def _match_regex(shell: Interpreter, subject: str, pattern: str) -> int:
    folds = "nocasematch" in shell.state.options
    try:
        regex = compile_text_regex(pattern, Dialect.EXTENDED, ignore_case=folds)
    except PatternError:
        return 2
    found = regex.search(subject)
    groups = [found.group(), *found.groups("")] if found else []
    shell.state.variables.globals["BASH_REMATCH"] = Variable(IndexedArray.of(groups), "a")
    return int(not found)
