"""One declaration gives a command its options, `--help`, completion and reference entry."""

from collections.abc import Callable, Sequence

from attrs import field, frozen

from openlore.base.errors import Refusal
from openlore.base.text import encode
from openlore.base.version import VERSION
from openlore.commands.context import Context, Failure
from openlore.commands.options import Option, OptionParser, Options, UnsupportedOption, UsageError
from openlore.shell.call import Call
from openlore.vfs.errors import describe

Body = Callable[[Context], int | None]

_HELP = Option("--help", "show this help")
_VERSION = Option("--version", "show the version")
_NO_OPTIONS = Options((), frozenset())
_HELP_COLUMN = 30


@frozen(eq=False)
class Command:
    """A declared command: calling it parses the options and runs the body. See `command`."""

    body: Body
    name: str
    summary: str
    usage: str
    options: Sequence[Option] = ()
    details: str = ""
    aliases: Sequence[str] = ()
    raw: bool = False
    in_order: bool = False
    literal: bool = False
    builtin: bool = False
    shows_content: bool = False
    error_status: int = 1
    needs: str | None = None
    warm_up: Callable[[], object] | None = None
    _parser: OptionParser = field(init=False)

    @_parser.default
    def _make_parser(self) -> OptionParser:
        declared = () if self.raw else self.options
        return OptionParser((_HELP, _VERSION, *declared), self.in_order)

    def __call__(self, call: Call) -> int:
        call.runtime.host.before_command(call.runtime)
        status = self._guarded(call)
        call.runtime.host.tally["ran", self.name, "ok" if status == 0 else "error"] += 1
        return status

    def help(self) -> str:
        forms = [f"{self.name} {form}".rstrip() for form in self.usage.split("\n")]
        parts = ["Usage: " + "\n   or: ".join(forms) + "\n" + self.summary]
        if self.options:
            parts.append("\n".join(map(_help_line, self.options)))
        if self.details:
            parts.append(self.details.strip("\n"))
        return "\n\n".join(parts) + "\n"

    def _guarded(self, call: Call) -> int:
        name = call.argv[0]
        try:
            return self._run(call)
        except UsageError as error:
            if isinstance(error, UnsupportedOption):
                call.runtime.host.tally["option", self.name, error.flag] += 1
            _complain(call, f"{name}: {error}\nTry '{name} --help' for more information.\n")
        return self.error_status

    def _run(self, call: Call) -> int:
        arguments = list(call.argv[1:])
        if self.raw or self.literal:
            options, operands = _NO_OPTIONS, arguments
            asked = arguments[0][2:] if arguments in (["--help"], ["--version"]) else None
        else:
            options, operands = self._parser.parse(arguments)
            asked = options.last_of("help", "version")
        context = Context(call, options, operands, self.error_status, self.shows_content)
        try:
            if asked and not self.literal:
                version = f"{self.name} (OpenLore) {VERSION}\n"
                context.write(self.help() if asked == "help" else version)
                return 0
            status = self.body(context)
        except Failure as error:
            context.warn(str(error))
            return self.error_status if error.status is None else error.status
        except (Refusal, OSError) as error:
            context.warn(describe(error) if isinstance(error, OSError) else str(error))
            return self.error_status
        return context.status if status is None else status


def command(
    name: str,
    summary: str,
    usage: str = "",
    options: Sequence[Option] = (),
    *,
    details: str = "",
    aliases: Sequence[str] = (),
    raw: bool = False,
    in_order: bool = False,
    literal: bool = False,
    builtin: bool = False,
    shows_content: bool = False,
    error_status: int = 1,
    needs: str | None = None,
    warm_up: Callable[[], object] | None = None,
) -> Callable[[Body], Command]:
    """Declare a command. Its body returns a status, or None for `context.status`.

    usage: what follows the name, one line for each form.
    raw: the body reads `context.arguments` itself, and `options` only document (find).
    in_order: the first operand ends the options (xargs).
    literal: as `raw`, and even a lone `--help` is an operand (echo, test).
    builtin: bash has it built in, which is what `type` reports.
    shows_content: opening a file counts as seeing it, for compare-and-swap (cat, not grep).
    error_status: the status of a usage error, a `Failure` and `context.error`.
    needs: the command exists only for callers with this among their `ServerInfo.enabled_commands`.
    warm_up: run once before workers are forked, to build parsers and load libraries.
    """
    return lambda body: Command(
        body,
        name,
        summary,
        usage,
        options,
        details,
        aliases,
        raw,
        in_order,
        literal,
        builtin,
        shows_content,
        error_status,
        needs,
        warm_up,
    )


def _help_line(option: Option) -> str:
    lead = f"  {option.spelling}"
    if len(lead) + 2 > _HELP_COLUMN:
        return f"{lead}\n{' ' * _HELP_COLUMN}{option.help}"
    return lead.ljust(_HELP_COLUMN) + option.help


def _complain(call: Call, text: str) -> None:
    try:
        call.streams.writer(2).write(encode(text))
    except OSError:
        return
