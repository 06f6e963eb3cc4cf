"""Static analysis: finds which features a program uses, so the compiler can omit the rest."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from openlore.commands.awk import nodes
from openlore.commands.awk.nodes import Node

_ARRAY_ARGUMENTS = {
    "split": (1, 3),
    "patsplit": (1, 3),
    "match": (2,),
    "asort": (0, 1),
    "asorti": (0, 1),
}
WHOLE_RECORD = nodes.Field(nodes.Constant(0.0))


@frozen
class Usage:
    """The names and features that a program uses."""

    names: frozenset[str]
    global_arrays: frozenset[str]
    assigns_fields: bool
    compares_keys: bool  # the variable of a for-in loop is an operand of a comparison
    last_field: int | None  # the highest field that is read, if that is known

    @property
    def may_ignore_case(self) -> bool:
        return "IGNORECASE" in self.names


def analyse_usage(program: nodes.Program, assigned_outside: Iterable[str]) -> Usage:
    names = set(assigned_outside)
    arrays = set()
    indexes = []
    keys: set[Node] = set()
    compared: set[Node] = set()
    assigns_fields = False
    for item in program.items:
        parameters = item.parameters if isinstance(item, nodes.Function) else ()
        for node in nodes.walk(item):
            if isinstance(node, nodes.Variable):
                names.add(node.name)
            elif isinstance(node, nodes.Field):
                indexes.append(constant_index(node))
            elif isinstance(node, nodes.ForIn):
                keys.add(node.variable)
            elif isinstance(node, nodes.Comparison):
                compared |= {n for n in (node.left, node.right) if isinstance(n, nodes.Variable)}
            target = _assigned(node)
            assigns_fields |= isinstance(target, nodes.Field) and target != WHOLE_RECORD
            arrays |= {
                array.name
                for array in _arrays(node)
                if isinstance(array, nodes.Variable) and array.name not in parameters
            }
    unknown = assigns_fields or "NF" in names or None in indexes
    last_field = None if unknown else max(filter(None, indexes), default=1)
    return Usage(
        frozenset(names), frozenset(arrays), assigns_fields, bool(keys & compared), last_field
    )


def constant_index(field: nodes.Field) -> int | None:
    match field.index:
        case nodes.Constant(float(number)) if 0 <= number < 1e9:
            return int(number)
    return None


def _assigned(node: Node) -> Node | None:
    match node:
        case nodes.Assign() | nodes.Increment() | nodes.Getline():
            return node.target
        case nodes.Builtin("sub" | "gsub", (_, _, target)):
            return target
    return None


def _arrays(node: Node) -> Iterator[Node]:
    match node:
        case nodes.Element() | nodes.Membership() | nodes.ForIn():
            yield node.array
        case nodes.Delete(target):
            yield target
        case nodes.Builtin(name, arguments):
            yield from (arguments[i] for i in _ARRAY_ARGUMENTS.get(name, ()) if i < len(arguments))
