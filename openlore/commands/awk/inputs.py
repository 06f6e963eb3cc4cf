"""The main input: the files and assignments in ARGV, one after the other."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from openlore.commands.awk.errors import NextFile, StartupError
from openlore.commands.awk.reader import RecordReader
from openlore.commands.awk.values import Input, to_number
from openlore.vfs.streams import Reader

if TYPE_CHECKING:
    from openlore.commands.awk.machine import Machine

ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.DOTALL)


class MainInput:
    """Opens the files in ARGV in turn, carrying out the assignments between them."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._index = 0
        self._had_file = False
        self._stopped = False
        self._source: Reader | None = None
        self.reader: RecordReader | None = None
        self.in_place = False
        self.begin_file: Callable[[], object] = lambda: None
        self.end_file: Callable[[], object] = lambda: None

    def current(self) -> RecordReader | None:
        """The reader of the current file, opening the next one if need be."""
        while self.reader is None:
            name = None if self._stopped else self._next_name()
            if name is None:
                return None
            self._open(name)
        return self.reader

    def next_record(self) -> str | None:
        """Take one record for a plain getline."""
        while reader := self.current():
            record = reader.next_record()
            if record is not None:
                self._machine.record.count += 1.0
                self._machine.variables["RT"].value = reader.ending()
                return record
            self.finish_file()
        return None

    def finish_file(self) -> None:
        if self.reader is not None:
            self.close()
            self.end_file()
            self.finish_editing()

    def finish_editing(self) -> None:
        """With `-i inplace`, replace the file that was just read by what was printed."""
        if not self.in_place:
            return
        machine = self._machine
        suffix = machine.to_text(machine.variable("INPLACE_SUFFIX").value)
        machine.channels.finish_in_place(suffix)

    def stop(self) -> None:
        """End the main input before the END rules run, so that their getline reads nothing."""
        self.close()
        self._stopped = True

    def close(self) -> None:
        if self.reader is not None:
            deque(self.reader.pending, maxlen=0)
        if self._source is not None:
            self._source.close()
        self._source = self.reader = None

    def _next_name(self) -> str | None:
        machine = self._machine
        arguments = machine.arrays["ARGV"]
        while self._index + 1 < to_number(machine.variables["ARGC"].value):
            self._index += 1
            argument = machine.to_text(arguments.get(str(self._index), ""))
            if match := ASSIGNMENT.fullmatch(argument):
                machine.assign(match[1], match[2])
            elif argument:
                self._had_file = True
                machine.variables["ARGIND"].value = float(self._index)
                return argument
        if self._had_file:
            return None
        self._had_file = True
        return "-"

    def _open(self, name: str) -> None:
        machine = self._machine
        machine.variables["FILENAME"].value = Input(name)
        machine.records_before_file = machine.record.count
        failure = None
        try:
            self._source = source = machine.host.context.open(name)
            self.reader = machine.channels.new_reader(source, machine.record_separator)
        except OSError as error:
            failure = error
        machine.variables["ERRNO"].value = failure.strerror if failure else ""
        if self.in_place and not failure and name != "-":
            machine.channels.begin_in_place(name)
        try:
            self.begin_file()
        except NextFile:
            self.finish_file()
            return
        if isinstance(failure, IsADirectoryError):
            machine.host.print_message(
                f"warning: command line argument `{name}' is a directory: skipped"
            )
        elif failure:
            raise StartupError(f"cannot open file `{name}' for reading: {failure.strerror}")
