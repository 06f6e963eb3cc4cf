"""Where variables live: dynamic scopes, with no knowledge of expansion or attributes' effects."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto

from attrs import frozen

from openlore.shell.arrays import Array, AssociativeArray, IndexedArray

is_name = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch

ATTRIBUTE_ORDER = "aAinrtxclu"


@frozen
class Variable:
    """`value` is None if it is declared but unset. `attributes` are `declare`'s letters."""

    value: str | Array | None = None
    attributes: str = ""

    @property
    def scalar(self) -> str | None:
        """What `$name` gives: of an array, element 0."""
        value = self.value
        if isinstance(value, Array):
            return value.elements.get(0 if isinstance(value, IndexedArray) else "0")
        return value

    @property
    def is_array(self) -> bool:
        return "a" in self.attributes or "A" in self.attributes

    def as_array(self) -> Array:
        """The value, with a scalar seen as an array of one."""
        if isinstance(self.value, Array):
            return self.value
        if "A" in self.attributes:
            return AssociativeArray({} if self.value is None else {"0": self.value})
        return IndexedArray({} if self.value is None else {0: self.value})

    def with_attributes(self, add: str = "", remove: str = "") -> Variable:
        kept = (c for c in ATTRIBUTE_ORDER if c in self.attributes + add and c not in remove)
        return Variable(self.value, "".join(kept))


UNSET = Variable()


class ScopeKind(Enum):
    """What a scope belongs to."""

    GLOBAL = auto()
    FUNCTION = auto()
    COMMAND = auto()
    """The assignments before one command's name."""


class Scope(dict[str, Variable]):
    """The variables of the shell, of one function call, or of one command."""

    __slots__ = ("kind",)

    def __init__(self, kind: ScopeKind, variables: dict[str, Variable] | None = None) -> None:
        super().__init__(variables or ())
        self.kind = kind


class Variables:
    """The stack of scopes. A name means the variable in the innermost scope that has it."""

    def __init__(self, scopes: list[Scope] | None = None) -> None:
        self.scopes = scopes or [Scope(ScopeKind.GLOBAL)]
        """Innermost first."""
        self._token = object()

    def fork(self) -> Variables:
        self._token = object()
        return Variables([Scope(scope.kind, scope) for scope in self.scopes])

    @property
    def globals(self) -> Scope:
        return self.scopes[-1]

    @property
    def locals(self) -> Scope | None:
        """The scope of the running function."""
        return next((scope for scope in self.scopes if scope.kind is ScopeKind.FUNCTION), None)

    @contextmanager
    def entered(self, scope: Scope) -> Iterator[None]:
        self.scopes.insert(0, scope)
        try:
            yield
        finally:
            del self.scopes[0]

    @contextmanager
    def globals_only(self) -> Iterator[None]:
        scopes, self.scopes = self.scopes, [self.globals]
        try:
            yield
        finally:
            self.scopes = scopes

    def find(self, name: str) -> Variable | None:
        for scope in self.scopes:
            if name in scope:
                return scope[name]
        return None

    def scope_of(self, name: str) -> Scope:
        """The scope that an assignment to `name` goes to."""
        for scope in self.scopes:
            if name in scope:
                return scope
        return scope

    def put(self, name: str, variable: Variable) -> None:
        self.scope_of(name)[name] = variable

    def remove(self, name: str) -> None:
        """Unset. A local of the running function stays local; any other uncovers what it hid."""
        scope = self.scope_of(name)
        if scope is self.locals:
            scope[name] = UNSET
        else:
            scope.pop(name, None)

    def writable_array(self, name: str, variable: Variable) -> Array:
        """Make `variable` an array that no subshell shares, and return that array."""
        array = variable.as_array()
        if array.owner is not self._token:
            array = array.copy()
            array.owner = self._token
            kind = "A" if "A" in variable.attributes else "a"
            self.put(name, Variable(array, variable.attributes).with_attributes(kind))
        return array

    def visible(self) -> dict[str, Variable]:
        """Every variable by name, in sorted order."""
        merged: dict[str, Variable] = {}
        for scope in reversed(self.scopes):
            merged.update(scope)
        return dict(sorted(merged.items()))

    def environment(self) -> dict[str, str]:
        return {
            name: variable.value
            for scope in reversed(self.scopes)
            for name, variable in scope.items()
            if "x" in variable.attributes and isinstance(variable.value, str)
        }

    def replace_environment(self, environment: Mapping[str, str]) -> None:
        exported = {name: Variable(value, "x") for name, value in environment.items()}
        self.scopes = [Scope(ScopeKind.GLOBAL, exported)]
