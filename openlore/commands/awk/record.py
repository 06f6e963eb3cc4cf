"""The current record. It is split into fields, and joined again, only on demand."""

from operator import methodcaller

from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.splitting import Splitter, split_on_blanks
from openlore.commands.awk.values import Input, Value

_MOST_FIELDS = 1 << 25


class AssignedField(str):
    """The text of a field that the program set. The value keeps its type and precision."""

    value: Value


class Record:
    """The current record ($0) and its fields.

    Hot paths read the text as `record.line or record.text()`, and the fields likewise.
    """

    __slots__ = ("_exact", "_quick", "count", "fields", "joiner", "line", "split")

    def __init__(self) -> None:
        self.line: str | None = ""  # None after a field has changed
        self.fields: list[str] | None = None
        self.count = 0.0  # NR
        self.joiner = " "  # OFS
        self.split: Splitter = split_on_blanks
        self._exact: Splitter = split_on_blanks
        self._quick: Splitter = str.split

    def text(self) -> str:
        if self.line is None:
            self.line = self.joiner.join(self.fields or ())
        return self.line

    def parts(self) -> list[str]:
        if self.fields is None:
            self.fields = self.split(self.line) if self.line else []
        return self.fields

    def replace(self, line: str) -> None:
        self.line = line
        self.fields = None
        self.split = self._exact

    def use_splitter(self, splitter: Splitter) -> None:
        """Set the field splitter, with effect from the next record."""
        self.parts()
        self.split = self._exact = splitter

    def limit_fields(self, count: int) -> None:
        """Let the fast splitter stop after `count` fields. The program must read no later one."""
        self._quick = methodcaller("split", None, count)

    def choose_splitter(self, plain_blanks: bool) -> None:
        """Choose the fastest splitter that is right for the coming lines."""
        quick = plain_blanks and self._exact is split_on_blanks
        self.split = self._quick if quick else self._exact

    def field(self, index: int) -> str:
        if index > 0:
            fields = self.fields or self.parts()
            return fields[index - 1] if index <= len(fields) else ""
        if index < 0:
            raise FatalError(f"attempt to access field {index}")
        return self.line or self.text()

    def field_value(self, index: int) -> Value:
        text = self.field(index)
        return text.value if type(text) is AssignedField else Input(text)

    def set_field(self, index: int, text: str, value: Value) -> None:
        if index == 0:
            self.replace(text)
            return
        if index < 0:
            raise FatalError(f"attempt to access field {index}")
        fields = self.fields or self.parts()
        if index > len(fields):
            self.resize(index)
        if type(value) is not Input:
            text = AssignedField(text)
            text.value = value
        fields[index - 1] = text
        self.line = None

    def resize(self, count: int) -> None:
        if count < 0:
            raise FatalError("NF set to negative value")
        if count > _MOST_FIELDS:
            raise FatalError(f"a record cannot have {count} fields")
        fields = self.parts()
        fields[count:] = [""] * (count - len(fields))
        self.line = None
