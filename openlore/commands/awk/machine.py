"""The state of one running program: its variables, the record and the open streams."""

from collections.abc import Callable

from openlore.commands.awk.channels import Channels
from openlore.commands.awk.errors import FatalError
from openlore.commands.awk.formatting import NumberFormat
from openlore.commands.awk.host import Host
from openlore.commands.awk.inputs import MainInput
from openlore.commands.awk.randomness import RandomGenerator
from openlore.commands.awk.reader import Separator
from openlore.commands.awk.record import Record
from openlore.commands.awk.regexes import Pattern, compile_pattern, unknown_escapes
from openlore.commands.awk.splitting import separator_splitter, split_by_content, width_splitter
from openlore.commands.awk.values import (
    UNSET,
    Array,
    Input,
    TypedRegex,
    Value,
    is_true,
    to_number,
    truncate,
)
from openlore.commands.awk.variables import Cell, ComputedVariable, Place

GAWK_VERSION = "5.2.1"
DEFAULT_TIME_FORMAT = "%a %b %e %H:%M:%S %Z %Y"


class Machine:
    """The run-time state of one program, including its built-in variables."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.record = Record()
        self.conversion = NumberFormat()
        self.output_format = NumberFormat()
        self.to_text = self.conversion.text
        self.random = RandomGenerator()
        self.record_ending = "\n"  # ORS
        self.subscript_separator = "\x1c"
        self.record_separator: Separator = "\n"
        self.ignore_case = False
        self.records_before_file = 0.0
        self.returned: Value = UNSET
        self.status = 0
        self._escapes_reported: set[str] = set()
        self.procinfo: Array = {
            "version": GAWK_VERSION,
            "platform": "posix",
            "FS": "FS",
            "strftime": DEFAULT_TIME_FORMAT,
        }
        self.arrays: dict[str, Array] = {
            "ARGV": {},
            "ENVIRON": {name: Input(text) for name, text in host.context.environment.items()},
            "PROCINFO": self.procinfo,
        }
        self.variables = self._built_in_variables()
        self.channels = Channels(host.context, self.variables["ERRNO"], self.arrays["ENVIRON"])
        self.input = MainInput(self)

    def variable(self, name: str) -> Place:
        return self.variables.setdefault(name, Cell())

    def text_of(self, name: str) -> str:
        return self.to_text(self.variables[name].value)

    def assign(self, name: str, text: str) -> None:
        """Carry out `name=text` from the command line."""
        if name in self.arrays:
            raise FatalError(f"attempt to use array `{name}' in a scalar context")
        if len(text) > 2 and text.startswith("@/") and text.endswith("/"):
            self.variable(name).value = TypedRegex(text[2:-1])
        else:
            self.variable(name).value = Input(self.host.unescape(text))

    def pattern(self, source: str, line: int = 1) -> Pattern:
        for escape in unknown_escapes(source) if "\\" in source else ():
            if escape not in self._escapes_reported:
                self._escapes_reported.add(escape)
                self.warn(f"regexp escape sequence `{escape}' is not a known regexp operator", line)
        return compile_pattern(source, self.ignore_case)

    def position(self) -> str:
        """Return the `(FILENAME=... FNR=...) ` prefix for messages; empty while FNR is 0."""
        count = self.record.count - self.records_before_file
        if count <= 0:
            return ""
        return f"(FILENAME={self.text_of('FILENAME')} FNR={self.to_text(count)}) "

    def warn(self, message: str, line: int) -> None:
        self.channels.stdout.flush()
        self.host.print_message(f"{self.position()}warning: {message}", line)

    def _built_in_variables(self) -> dict[str, Place]:
        record = self.record

        def stored_in(holder: object, attribute: str) -> Place:
            return ComputedVariable(
                lambda: getattr(holder, attribute),
                lambda value: setattr(holder, attribute, self.to_text(value)),
            )

        return {
            "NR": ComputedVariable(lambda: record.count, self._set_nr),
            "FNR": ComputedVariable(lambda: record.count - self.records_before_file, self._set_fnr),
            "NF": ComputedVariable(
                lambda: float(len(record.parts())),
                lambda value: record.resize(truncate(to_number(value))),
            ),
            "OFS": ComputedVariable(lambda: record.joiner, self._set_joiner),
            "ORS": stored_in(self, "record_ending"),
            "SUBSEP": stored_in(self, "subscript_separator"),
            "CONVFMT": stored_in(self.conversion, "template"),
            "OFMT": stored_in(self.output_format, "template"),
            "FS": _with_callback(" ", lambda: self._split_by("FS")),
            "FPAT": _with_callback("[^[:space:]]+", lambda: self._split_by("FPAT")),
            "FIELDWIDTHS": _with_callback("", lambda: self._split_by("FIELDWIDTHS")),
            "RS": _with_callback("\n", self._separators_changed),
            "IGNORECASE": _with_callback(0.0, self._separators_changed),
            **{name: Cell("") for name in ("FILENAME", "RT", "ERRNO")},
            **{name: Cell(0.0) for name in ("RSTART", "RLENGTH", "ARGC", "ARGIND")},
        }

    def _set_nr(self, value: Value) -> None:
        count = float(truncate(to_number(value)))
        self.records_before_file += count - self.record.count
        self.record.count = count

    def _set_fnr(self, value: Value) -> None:
        self.records_before_file = self.record.count - truncate(to_number(value))

    def _set_joiner(self, value: Value) -> None:
        self.record.text()
        self.record.joiner = self.to_text(value)

    def _split_by(self, name: str) -> None:
        self.procinfo["FS"] = name
        setting = self.text_of(name)
        if name == "FIELDWIDTHS":
            self.record.use_splitter(width_splitter(setting))
        elif name == "FPAT":
            pattern = self.pattern(setting)
            self.record.use_splitter(lambda text: split_by_content(text, pattern)[0])
        elif len(setting) > 1:
            self.record.use_splitter(self.pattern(setting).split)
        else:
            paragraphs = self.record_separator == ""
            self.record.use_splitter(separator_splitter(setting, paragraphs))

    def _separators_changed(self) -> None:
        self.ignore_case = is_true(self.variables["IGNORECASE"].value)
        text = self.text_of("RS")
        separator = self.pattern(text) if len(text) > 1 else text
        if separator != self.record_separator:
            self.record_separator = separator
            for reader in (*self.channels.readers(), self.input.reader):
                if reader is not None:
                    reader.use_separator(separator)
        mode = self.procinfo.get("FS")
        self._split_by(mode if mode in ("FPAT", "FIELDWIDTHS") else "FS")


def _with_callback(initial: Value, changed: Callable[[], None]) -> Place:
    cell = Cell(initial)

    def set_value(value: Value) -> None:
        cell.value = value
        changed()

    return ComputedVariable(lambda: cell.value, set_value)
