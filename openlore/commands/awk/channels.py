"""Standard output, and the files and commands that a program opens by name.

Commands do not run beside the program. One that is read runs to its end at the first getline; one
that is written to runs when it is closed.
"""

from collections.abc import Iterator

from attrs import define

from openlore.base.text import encode
from openlore.commands.awk.errors import FATAL_STATUS, FatalError, StartupError
from openlore.commands.awk.reader import RecordReader, Separator
from openlore.commands.awk.values import Array
from openlore.commands.awk.variables import Place
from openlore.commands.context import Context
from openlore.shell.quoting import single_quoted
from openlore.vfs.errors import describe
from openlore.vfs.streams import BufferWriter, BytesReader, Reader, Writer

BUFFERED_PARTS = 1024


class Sink:
    """Buffers text for a writer. Hot paths append to `parts` directly."""

    __slots__ = ("parts", "writer")

    def __init__(self, writer: Writer) -> None:
        self.parts: list[str] = []
        self.writer = writer

    def write(self, text: str) -> None:
        self.parts.append(text)
        if len(self.parts) > BUFFERED_PARTS:
            self.flush()

    def flush(self) -> None:
        if self.parts:
            text = "".join(self.parts)
            self.parts.clear()
            self.writer.write(encode(text))


@define
class _Channel:
    sink: Sink | None = None
    source: Reader | None = None
    reader: RecordReader | None = None
    command_input: BufferWriter | None = None  # set while a command has yet to run
    status: int = 0


class Channels:
    """The program's standard output and open redirections."""

    def __init__(self, context: Context, errno: Place, environment: Array) -> None:
        self._context = context
        self._errno = errno
        self._environment = environment
        self._inherited = dict(environment)
        self.stdout = Sink(context.stdout)
        self._standard = {
            "-": self.stdout,
            "/dev/stdout": self.stdout,
            "/dev/fd/1": self.stdout,
            "/dev/stderr": _UnbufferedSink(context.stderr),
        }
        # Keyed by name and use: ">" or "<" for a file, and "|>", "|<" or "|&" for a command.
        self._open: dict[tuple[str, str], _Channel] = {}
        self._edited: tuple[str, BufferWriter] | None = None

    def new_reader(self, source: Reader, separator: Separator) -> RecordReader:
        def read() -> bytes:
            # Output catches up before a wait, except that what a command prints at the end
            # comes before the program's own last lines, as it does from gawk.
            piping = any(channel.command_input for channel in self._open.values())
            if not piping and source.size is None and not source.wait(0):
                self.stdout.flush()
            return source.read()

        return RecordReader(read, separator)

    def readers(self) -> Iterator[RecordReader | None]:
        return (channel.reader for channel in self._open.values())

    def sink(self, name: str, operator: str) -> Sink:
        use = {"|": "|>", ">>": ">"}.get(operator, operator)
        channel = self._open.get((name, use))
        if channel is None:
            if use == ">" and name in self._standard:
                return self._standard[name]
            channel = self._open[name, use] = self._open_output(name, operator)
        if channel.sink is None:
            raise FatalError("attempt to write to closed write end of two-way pipe")
        return channel.sink

    def _open_output(self, name: str, operator: str) -> _Channel:
        _require_name(name, operator)
        if operator.startswith("|"):
            self.flush()
            buffer = BufferWriter()
            return _Channel(Sink(buffer), command_input=buffer)
        try:
            return _Channel(Sink(self._context.create(name, append=operator == ">>")))
        except OSError as error:
            raise FatalError(f"cannot redirect to `{name}': {describe(error)}") from None

    def reader(self, name: str, operator: str, separator: Separator) -> RecordReader | None:
        """Return the reader for a redirected getline; None, with ERRNO set, if opening fails."""
        key = (name, "|<" if operator == "|" else operator)
        channel = self._open.get(key) or _Channel()
        if channel.reader is None:
            _require_name(name, operator)
            if operator != "<":
                output = BufferWriter()
                self._run_channel(name, channel, output)
                channel.source = BytesReader(output.value())
            else:
                try:
                    channel.source = self._context.open(name)
                except OSError as error:
                    self._errno.value = describe(error)
                    return None
            channel.reader = self.new_reader(channel.source, separator)
            self._open[key] = channel
        return channel.reader

    def system(self, script: str) -> int:
        self.flush()
        return self._run(script, None, None)

    def flush(self, name: str = "") -> bool:
        """Flush what is open under this name, or everything; False if there is no such thing."""
        sinks = [each.sink for (own, _), each in self._open.items() if name in ("", own)]
        sinks.append(self._standard.get(name or "-"))
        for sink in filter(None, sinks):
            sink.flush()
        return any(sinks)

    def close(self, name: str, how: str = "") -> int:
        key = next((key for key in reversed(self._open) if key[0] == name), None)
        if key is None:
            if name in self._standard:
                return 0
            self._errno.value = "close of redirection that was never opened"
            return -1
        if how == "to" and key[1] == "|&":
            return 0
        if key[1] == "|>":
            self.stdout.flush()
        return self._finish(key, failed=False)

    def close_all(self, failed: bool) -> None:
        for key in reversed(list(self._open)):
            self._finish(key, failed)
        self.stdout.flush()

    def abort(self) -> None:
        """Discard uncommitted output and close the inputs, after the command is interrupted."""
        for channel in self._open.values():
            if channel.sink:
                channel.sink.writer.abort()
            if channel.source:
                channel.source.close()

    def begin_in_place(self, name: str) -> None:
        """Start buffering standard output as the new content of `name`, for `-i inplace`."""
        self.stdout.flush()
        self._edited = (name, BufferWriter())
        self.stdout.writer = self._edited[1]

    def finish_in_place(self, backup_suffix: str) -> None:
        if self._edited is None:
            return
        self.stdout.flush()
        (name, buffer), self._edited = self._edited, None
        context = self._context
        self.stdout.writer = context.stdout
        try:
            if backup_suffix:
                context.replace(name + backup_suffix, lambda _: context.read(name))
            with context.create(name) as writer:
                writer.write(buffer.value())
        except OSError as error:
            raise StartupError(f"cannot edit `{name}' in place: {describe(error)}") from None

    def _finish(self, key: tuple[str, str], failed: bool) -> int:
        name, channel = key[0], self._open.pop(key)
        if channel.source:
            channel.source.close()
        if channel.command_input:
            self._run_channel(name, channel, BufferWriter() if key[1] == "|&" else None)
        elif channel.sink:
            try:
                channel.sink.flush()
                channel.sink.writer.close(failed)
            except OSError as error:
                self._context.warn(f"cannot write `{name}': {describe(error)}")
                self._context.status = FATAL_STATUS
                return -1
        return channel.status

    def _run_channel(self, script: str, channel: _Channel, output: Writer | None) -> None:
        stdin = None
        if channel.sink and channel.command_input:
            channel.sink.flush()
            stdin = BytesReader(channel.command_input.value())
            stdin.size = None
        channel.sink = channel.command_input = None
        for other in self._open.values():
            if other.sink:
                other.sink.flush()
        channel.status = self._run(script, stdin, output)

    def _run(self, script: str, stdin: Reader | None, stdout: Writer | None) -> int:
        exports = [
            f"export {name}={single_quoted(value if isinstance(value, str) else f'{value:g}')}; "
            for name, value in self._environment.items()
            if value is not self._inherited.get(name)
            and name.isidentifier()
            and isinstance(value, str | float)
        ]
        return self._context.run_script("".join(exports) + script, stdin=stdin, stdout=stdout)


class _UnbufferedSink(Sink):
    __slots__ = ()

    def write(self, text: str) -> None:
        self.writer.write(encode(text))


def _require_name(name: str, operator: str) -> None:
    if not name:
        raise FatalError(f"expression for `{operator}' redirection has null string value")
