from collections.abc import Callable

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._quoting import quoted_if_needed
from openlore.commands.options import Option
from openlore.vfs.streams import PipeClosed, Writer
from openlore.vfs.writing import PendingFile

_MODES = ("warn", "warn-nopipe", "exit", "exit-nopipe")


@command(
    "tee",
    "Copy standard input to each file, and to standard output.",
    "[OPTION]... [FILE]...",
    [
        Option("-a, --append", "add to the files, instead of replacing them"),
        Option("-i, --ignore-interrupts", "change nothing: Ctrl-C ends the whole command line"),
        Option("-p", "go on when a pipe has no reader any more"),
        Option("--output-error[=MODE]", "warn or exit when a write fails; add -nopipe as for -p"),
    ],
)
def tee(context: Context) -> None:
    outputs = _Outputs(context)
    try:
        for word in context.operands:
            outputs.open(word)
        while outputs.wants_more() and (data := context.stdin.read()):
            outputs.write(data)
    except BaseException:
        outputs.abort()
        raise
    outputs.close()


class _Outputs:
    def __init__(self, context: Context) -> None:
        options = context.options
        self._context = context
        usual = "warn-nopipe" if options.has("p", "output-error") else ""
        self._mode = options.choice("output-error", _MODES, usual)
        self._writers: list[tuple[str, Writer]] = [("standard output", context.stdout)]
        self._broken = False

    def open(self, word: str) -> None:
        try:
            writer = self._context.create(word, append=self._context.options.has("append"))
        except OSError as error:
            self._context.error(quoted_if_needed(word), error)
        else:
            self._writers.append((word, writer))

    def wants_more(self) -> bool:
        if self._mode.startswith("exit") and self._context.status:
            return False
        # `tee FILE | head` must not commit part of a document as the whole of it.
        return any(
            not self._broken or isinstance(writer, PendingFile) for _, writer in self._writers
        )

    def write(self, data: bytes) -> None:
        self._each(lambda writer: writer.write(data))

    def close(self) -> None:
        if self._mode.startswith("exit") and self._context.status:
            self.abort()
        self._each(lambda writer: None if writer is self._context.stdout else writer.close())
        if self._broken:
            raise PipeClosed

    def abort(self) -> None:
        for _, writer in self._writers:
            if writer is not self._context.stdout:
                writer.abort()

    def _each(self, act: Callable[[Writer], None]) -> None:
        """An output that fails is dropped, and the others go on."""
        working = []
        for word, writer in self._writers:
            try:
                act(writer)
            except OSError as error:
                self._context.error(quoted_if_needed(word), error)
            except PipeClosed:
                self._broken |= not self._mode
                if self._mode in ("warn", "exit"):
                    self._context.error(f"{quoted_if_needed(word)}: Broken pipe")
            else:
                working.append((word, writer))
        self._writers = working
