"""Reads and assigns variables as scripts do: through namerefs, subscripts and attributes."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING

from attrs import frozen

from openlore.shell.arrays import Array, AssociativeArray, IndexedArray, Key
from openlore.shell.errors import ArithmeticFault, ReadonlyError, ScriptFault, ShellError
from openlore.shell.expand.arithmetic import Place, compile_expression, subscript_end, wrapped
from openlore.shell.expand.letters import with_case
from openlore.shell.state import COMPUTED
from openlore.shell.syntax import ParseError
from openlore.shell.syntax.parser import parse_arithmetic, parse_text
from openlore.shell.variables import UNSET, Variable, is_name

if TYPE_CHECKING:
    from openlore.shell.expand.expander import Expander

_LONGEST_NAMEREF_CHAIN = 8
_DECIMAL = re.compile(r"-?[1-9][0-9]{0,17}|0").fullmatch
_HAS_EXPANSION = re.compile(r"""[$`"'\\]""").search


@frozen
class ArrayEntry:
    """One expanded element of an array literal."""

    value: str
    key: str | None = None
    append: bool = False

    @property
    def text(self) -> str:
        lead = "" if self.key is None else f"[{self.key}]{'+' * self.append}="
        return lead + self.value


def split_reference(text: str) -> tuple[str, str | None] | None:
    """The name and subscript in `name` or `name[subscript]`; None if `text` is neither."""
    name, bracket, rest = text.partition("[")
    if not is_name(name):
        return None
    if not bracket:
        return name, None
    closes_last = subscript_end(text, len(name)) in (len(text) - 1, -1) and rest.endswith("]")
    return (name, rest[:-1]) if closes_last and len(rest) > 1 else None


class VariableAccess:
    """Reads and assigns one shell's variables, evaluating subscripts and attributes."""

    def __init__(self, expander: Expander) -> None:
        self._expander = expander
        self._state = expander.state
        self._depth = 0

    def resolve(self, name: str) -> tuple[str, str | None]:
        """The name, and perhaps the subscript, that `name` leads to through namerefs."""
        target, subscript = name, None
        for _ in range(_LONGEST_NAMEREF_CHAIN):
            variable = self._state.variables.find(target)
            if variable is None or "n" not in variable.attributes or not variable.scalar:
                return target, subscript
            target, subscript = split_reference(variable.scalar) or ("", None)
        self._expander.complain(f"warning: {name}: circular name reference")
        return "", None

    def variable(self, name: str) -> Variable:
        return self._state.lookup(self.resolve(name)[0]) or UNSET

    def locate(self, name: str, subscript: str | None) -> Place:
        """Follow namerefs, and expand and evaluate the subscript."""
        name, implied = self.resolve(name)
        subscript = implied if subscript is None else subscript
        return name, None if subscript is None else self.key(name, subscript)

    def key(self, name: str, subscript: str) -> Key:
        """An index stays negative, and a key empty, only if it is out of range."""
        variable = self._state.lookup(name) or UNSET
        associative, written = "A" in variable.attributes, subscript
        if _HAS_EXPANSION(subscript):
            try:
                parse = parse_text if associative else parse_arithmetic
                subscript = self._expander.text(parse(subscript, self._expander.syntax))
            except ParseError:
                pass
        if associative:
            return subscript
        if subscript in ("@", "*") or not written:
            return ""
        index = self._strictly_evaluate(subscript)
        if index < 0 and isinstance(variable.value, IndexedArray):
            return index + variable.value.end
        return index

    def get(self, place: Place) -> str | None:
        name, key = place
        variable = self._state.lookup(name) or UNSET
        if key is None:
            return variable.scalar
        if is_bad_key(key):
            self._expander.complain(f"{name}: bad array subscript")
        return variable.as_array().elements.get(key)

    def is_set(self, reference: str) -> bool:
        """As `test -v` sees it."""
        if reference.isascii() and reference.isdigit():
            return len(reference) < 10 and int(reference) <= len(self._state.positional)
        name, subscript = split_reference(reference) or ("", None)
        variable = self.variable(name)
        if subscript in ("@", "*") and "A" not in variable.attributes:
            return bool(variable.as_array().elements)
        return self.get(self.locate(name, subscript)) is not None

    def assign(self, place: Place, value: str, *, append: bool = False) -> None:
        name, key = place
        variable = self._writable(name)
        attributes = variable.attributes
        if key is None and variable.is_array:
            key = "0" if "A" in attributes else 0
        if key == -1 and isinstance(variable.value, str):
            key = 0
        if key is not None:
            if is_bad_key(key):
                raise ShellError(f"{name}: bad array subscript")
            old = variable.as_array().elements.get(key) if append else None
            value = self._converted(attributes, old, value)
            self._state.variables.writable_array(name, self._writable(name)).put(key, value)
            return
        if attributes or append:
            value = self._converted(attributes, variable.scalar if append else None, value)
        if "n" in attributes and not split_reference(value):
            raise ShellError(f"`{value}': not a valid identifier")
        if "allexport" in self._state.options:
            attributes = variable.with_attributes("x").attributes
        if (name in COMPUTED or name == "OPTIND") and self._assign_special(name, value):
            return
        self._state.variables.put(name, Variable(value, attributes))

    def assign_to(self, reference: str, value: str) -> None:
        """Assign to `name` or `name[subscript]`, as `read` and `printf -v` do."""
        target = split_reference(reference)
        if target is None:
            raise ShellError(f"`{reference}': not a valid identifier")
        self.assign(self.locate(*target), value)

    def assign_array(self, name: str, entries: list[ArrayEntry], *, append: bool = False) -> None:
        name, subscript = self.resolve(name)
        if subscript is not None:
            raise ShellError(f"`{name}[{subscript}]': not a valid identifier")
        variable = self._writable(name).with_attributes(remove="n")
        previous = variable.as_array()
        if not append:
            variable = Variable(None, variable.attributes)
        array = self._state.variables.writable_array(name, variable)
        if isinstance(array, IndexedArray):
            self._fill_indexed(array, entries, variable.attributes)
        elif isinstance(array, AssociativeArray):
            self._fill_associative(name, array, entries, array if append else previous)

    def unset(self, name: str) -> None:
        variable = self._state.lookup(name)
        if variable and "r" in variable.attributes:
            raise ShellError(f"{name}: cannot unset: readonly variable")
        self._state.variables.remove(name)
        if name in COMPUTED:
            self._state.variables.put(name, UNSET)  # From now on it is an ordinary variable.
        if name == "OPTIND":
            self._state.getopts_offset = 0

    def evaluate(self, expression: str) -> int:
        if _DECIMAL(expression):
            return int(expression)
        if self._depth > self._expander.syntax.nesting:
            raise ArithmeticFault(f"{expression}: expression recursion level exceeded")
        self._depth += 1
        try:
            return compile_expression(expression)(self)
        finally:
            self._depth -= 1

    def number_at(self, place: Place) -> int:
        value = self.get(place)
        if value is None and (self._state.lookup(place[0]) or UNSET).value is None:
            self._expander.require_set(place[0])
        return self.evaluate(value) if value else 0

    def set_number(self, place: Place, value: int) -> None:
        if is_bad_key(place[1]):
            self._expander.complain(f"{place[0]}: bad array subscript")
        else:
            self.assign(place, str(value))

    def _strictly_evaluate(self, expression: str) -> int:
        try:
            return self.evaluate(expression)
        except ArithmeticFault as fault:
            raise ScriptFault(str(fault)) from None

    def _writable(self, name: str) -> Variable:
        variable = self._state.lookup(name) or UNSET
        if "r" in variable.attributes:
            raise ReadonlyError(name)
        if not name:
            raise ShellError("cannot assign through this name reference")
        return variable

    def _converted(self, attributes: str, old: str | None, value: str) -> str:
        if "i" in attributes:
            return str(wrapped(sum(map(self._strictly_evaluate, (old or "0", value)))))
        value = (old or "") + value
        if "c" in attributes:
            return with_case(value[:1], "^") + with_case(value[1:], ",")
        if "u" in attributes or "l" in attributes:
            return with_case(value, "^" if "u" in attributes else ",")
        return value

    def _assign_special(self, name: str, value: str) -> bool:
        """Apply the effect of assigning to one of the shell's special variables.

        Returns whether the value is used up, and is not to be stored.
        """
        state = self._state
        if name == "OPTIND":
            state.getopts_offset = 0
        if state.variables.find(name):
            return False
        if name == "RANDOM":
            state.random_seed = int(value) & 0xFFFFFFFF
        elif name == "SECONDS":
            state.started = time.time() - int(value)
        return name in COMPUTED

    def _fill_indexed(
        self, array: IndexedArray, entries: list[ArrayEntry], attributes: str
    ) -> None:
        index = array.end
        for entry in entries:
            if entry.key is not None:
                index = self.evaluate(entry.key)
                index += array.end if index < 0 else 0
            if index < 0 or entry.key == "":
                self._expander.complain(f"[{entry.key}]={entry.value}: bad array subscript")
                index = array.end
                continue
            old = array.elements.get(index) if entry.append else None
            array.put(index, self._converted(attributes, old, entry.value))
            index += 1

    def _fill_associative(
        self, name: str, array: Array, entries: list[ArrayEntry], previous: Array
    ) -> None:
        attributes = self.variable(name).attributes
        if entries and entries[0].key is None:
            words = [*(entry.text for entry in entries), ""]
            entries = [
                ArrayEntry(value, key) for key, value in zip(words[::2], words[1::2], strict=False)
            ]
        for entry in entries:
            if entry.key:
                old = previous.elements.get(entry.key) if entry.append else None
                array.put(entry.key, self._converted(attributes, old, entry.value))
            elif entry.key is None:
                problem = "must use subscript when assigning associative array"
                self._expander.complain(f"{name}: {entry.value}: {problem}")
            else:
                self._expander.complain(f"{name}: bad array subscript")


def is_bad_key(key: Key | None) -> bool:
    return key < 0 if isinstance(key, int) else key == ""
