"""jq's command line: run the filter over each input, and choose the exit status."""

from collections.abc import Generator
from contextlib import ExitStack, closing

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.jq import arguments, libjq
from openlore.commands.jq.inputs import Chunk, InputError, Inputs
from openlore.commands.jq.libjq import Library
from openlore.commands.jq.printer import Printer
from openlore.commands.jq.program import CompileError, Halted, Program, RunError
from openlore.commands.jq.watchdog import watched
from openlore.commands.options import Option
from openlore.vfs.errors import describe

_FALSE_RESULT, _TROUBLE, _BAD_FILTER, _NO_RESULT, _ERROR = 1, 2, 3, 4, 5


@command(
    "jq",
    "Filter and transform JSON with the jq language.",
    "[OPTION]... FILTER [FILE]...\n[OPTION]... --args FILTER [STRING]...",
    [
        Option("-n, --null-input", "run once, on null; `inputs` reads the input"),
        Option("-R, --raw-input", "read each line as a string"),
        Option("-s, --slurp", "read all input into one array (with -R, one string)"),
        Option("-c, --compact-output", "print each result on one line"),
        Option("-r, --raw-output", "print strings without quotes"),
        Option("--raw-output0", "as -r, with a NUL after each result"),
        Option("-j, --join-output", "as -r, with nothing after each result"),
        Option("-a, --ascii-output", "escape characters outside ASCII"),
        Option("-S, --sort-keys", "sort the keys of objects"),
        Option("-C, --color-output", "colour the output"),
        Option("-M, --monochrome-output", "never colour the output"),
        Option("--tab", "indent with tabs"),
        Option("--indent NUM", "indent with NUM spaces, at most 7"),
        Option("--unbuffered", "write each result at once"),
        Option("--stream", "read the input as [path, leaf] events"),
        Option("--stream-errors", "as --stream, with parse errors as events"),
        Option("--seq", "read and write application/json-seq"),
        Option("-f, --from-file", "FILTER is the name of a file that holds the filter"),
        Option("--arg NAME VALUE", "set $NAME to a string"),
        Option("--argjson NAME JSON", "set $NAME to a JSON value"),
        Option("--slurpfile NAME FILE", "set $NAME to an array of the values in FILE"),
        Option("--rawfile NAME FILE", "set $NAME to the text of FILE"),
        Option("--args", "later operands are strings for $ARGS.positional"),
        Option("--jsonargs", "later operands are JSON for $ARGS.positional"),
        Option("-e, --exit-status", "status 1 if the last result is false or null, 4 if none"),
        Option("-b, --binary", "read and write bytes as they are (always so)"),
        Option("-V, --version", "show the version of libjq"),
        Option("-h, --help", "show this help"),
    ],
    details="`env` and `$ENV` hold the shell's exported variables. Modules cannot be imported.",
    literal=True,
    error_status=_TROUBLE,
)
def jq(context: Context) -> int:
    arguments.parse(context, jq.options)
    if context.options.has("help"):
        context.write(jq.help())
        return 0
    engine = context.host.facts.jq_engine
    library = libjq.LIBRARIES.get(engine)
    if library is None:
        raise Failure(f"jq_engine is {engine}, but the server lacks that Python package")
    if context.options.has("version"):
        context.print(f"jq-{library.version}")
        return 0
    with ExitStack() as stack:
        return _Run(context, library, stack).run()


class _Run:
    """One invocation: its inputs, its program and its printer."""

    def __init__(self, context: Context, library: Library, stack: ExitStack) -> None:
        options = context.options
        self._context = context
        self._jq = library
        self._printer = Printer(context, library)
        stack.callback(self._printer.close)
        flags = (
            libjq.PARSE_SEQ * options.has("seq")
            | libjq.PARSE_STREAMING * options.has("stream", "stream-errors")
            | libjq.PARSE_STREAM_ERRORS * options.has("stream-errors")
        )
        chunks = stack.enter_context(closing(self._chunks()))
        self._inputs = Inputs(
            library, chunks, raw=options.has("raw-input"), slurp=options.has("slurp"), flags=flags
        )
        stack.callback(self._inputs.close)
        one_line = self._printer.flags & ~libjq.PRINT_PRETTY
        self._program = Program(library, self._inputs, self._printer.report, one_line)
        stack.callback(self._program.close)
        stack.enter_context(watched(context, self._program))

    def run(self) -> int:
        context, jq = self._context, self._jq
        source = arguments.filter_source(context)
        variables = arguments.variables(context, jq)
        environment = {encode(k): jq.string(encode(v)) for k, v in context.environment.items()}
        try:
            self._program.compile(source, variables, jq.object(environment))
            status = self._on_null() if context.options.has("null-input") else self._all()
        except CompileError as error:
            self._printer.report(error.args[0])
            return _BAD_FILTER
        except Halted as halt:
            status, message = halt.args
            self._printer.report(message)
            return int(status)
        self._printer.flush()
        return context.status or status or self._status_of_last_result()

    def _status_of_last_result(self) -> int:
        kind = self._printer.last_kind
        if not self._context.options.has("exit-status"):
            return 0
        return _NO_RESULT if kind is None else _FALSE_RESULT * (kind in (libjq.NULL, libjq.FALSE))

    def _all(self) -> int:
        """As in jq, the status is that of the last input."""
        status, run, print_results = 0, self._program.run, self._printer.print_results
        while True:
            try:
                value = self._inputs.next()
            except InputError as error:
                if self._context.options.has("seq"):
                    self._printer.report(b"jq: ignoring parse error: %s\n" % error.args[0])
                    continue
                self._printer.report(b"jq: parse error: %s\n" % error.args[0])
                return _ERROR
            if value is None:
                return status
            try:
                run(value, print_results)
                status = 0
            except RunError as error:
                status = self._report(error)

    def _on_null(self) -> int:
        try:
            self._program.run(self._jq.c.jv_null(), self._printer.print_results)
        except RunError as error:
            return self._report(error)
        return 0

    def _report(self, error: RunError) -> int:
        message, is_string = error.args
        name = self._inputs.filename
        place = "<unknown>" if name is None else f"{name}:{self._inputs.line_number()}"
        note = b"" if is_string else b" (not a string)"
        self._printer.report(b"jq: error (at %s)%s: %s\n" % (encode(place), note, message))
        return _ERROR

    def _chunks(self) -> Generator[Chunk, None, None]:
        for word in arguments.input_files(self._context):
            name = "<stdin>" if word == "-" else word
            try:
                reader = self._context.open(word)
            except OSError as error:
                self._context.error(f"error: Could not open file {word}: {describe(error)}")
                continue
            with reader:
                reader.mark_shown()
                yield name, True, b""
                for block in reader.blocks():
                    yield name, False, block
                    # The next read may wait, so the results so far go out first.
                    self._printer.flush()
