"""One shell or subshell: its state, its descriptors, and the running of scripts and children."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy

from attrs import frozen

from openlore.shell.call import CommandTable, Host, Streams
from openlore.shell.errors import (
    AbortLine,
    ArithmeticFault,
    Exit,
    Fatal,
    LoopJump,
    ReadonlyError,
    Return,
    ScriptFault,
    ShellError,
)
from openlore.shell.expand.expander import Expander
from openlore.shell.expand.prompts import expand_prompt
from openlore.shell.interpret import compound, simple, substitutions
from openlore.shell.interpret.descriptors import Descriptors
from openlore.shell.interpret.jobs import BackgroundJob
from openlore.shell.interpret.startup import initial_state
from openlore.shell.interpret.tasks import Scheduler, Task
from openlore.shell.interpret.timeouts import Timeouts
from openlore.shell.state import State
from openlore.shell.syntax import ParseError, Source, Syntax, nodes, parse_line
from openlore.shell.syntax.source import BadArray, TooDeep
from openlore.vfs.streams import PipeClosed
from openlore.vfs.view import View


@frozen
class SharedState:
    """What a shell shares with all of its subshells."""

    view: View
    commands: CommandTable
    host: Host
    scheduler: Scheduler
    timeouts: Timeouts


class Interpreter:
    """Executes syntax trees for one shell or subshell. Commands see it as their `Runtime`."""

    def __init__(self, shared: SharedState, state: State, descriptors: Descriptors) -> None:
        self.shared = shared
        self.view = shared.view
        self.host = shared.host
        self.scheduler = shared.scheduler
        self.is_subshell = False
        self.loops = 0
        self.redirected_calls = 0
        self.tested = 0
        """How many conditions enclose the running command; `set -e` acts only in none."""
        self.substitution_depth = 0
        self._depth = 0
        self._inherit(state, descriptors)

    def _inherit(self, state: State, descriptors: Descriptors) -> None:
        self.state = state
        self.descriptors = descriptors
        self.expander = Expander(self)
        self.store = self.expander.store
        self.jobs: dict[int, BackgroundJob] = {}
        self.listed_jobs = self.jobs
        """What `jobs` shows: in `$(jobs -p)`, those of the parent."""
        self.waited_tasks: list[Task] = []
        """Process substitutions and collected jobs, whose status `wait` can still give."""
        self.inherited_traps: dict[str, str] = {}
        """Those of the parent, which `trap` lists but which do not run."""
        self.running_traps: dict[str, int] = {}
        """Each with the status that it interrupted."""
        self.local_options: list[frozenset[str] | None] = [None]
        """For each running function, the options to go back to if it has said `local -`."""
        self.substitution_status: int | None = None
        self.substituted_descriptors: list[int] = []

    # What commands see

    @property
    def cwd(self) -> str:
        return self.state.cwd

    def environment(self) -> Mapping[str, str]:
        return self.state.variables.environment()

    def variable(self, name: str) -> str | None:
        return self.store.get(self.store.locate(name, None))

    def run_command(self, argv: Sequence[str], streams: Streams, cwd: str | None = None) -> int:
        return self.run_program(argv, streams, cwd=cwd)

    def run_program(
        self,
        argv: Sequence[str],
        streams: Streams,
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> int:
        child = self.fork(streams)
        child.state.cwd = cwd or self.cwd
        if environment is not None:
            child.state.variables.replace_environment(environment)
        return child.run_as_subshell(lambda: simple.run_program(child, argv))

    def run_script(self, script: str, streams: Streams, state: State | None = None) -> int:
        state = state or initial_state(self.cwd, self.environment())
        state.exported_functions = self.state.exported_functions
        state.functions = {name: self.state.functions[name] for name in state.exported_functions}
        child = self.fork(streams, state)
        child.tested = child.loops = child.substitution_depth = 0
        state.shell_id = state.process_id
        return child.run_as_subshell(lambda: child.run_text(script))

    def timeout(self) -> tuple[float, int] | None:
        earliest = self.shared.timeouts.earliest()
        return (earliest.kill_at, earliest.status) if earliest else None

    def watch_input(self) -> Callable[[], bool]:
        return self.scheduler.watch_input()

    def sleep(self, seconds: float) -> None:
        self.scheduler.sleep(seconds)

    # What expansion sees

    @property
    def syntax(self) -> Syntax:
        options = self.state.options
        aliases = self.state.aliases if "expand_aliases" in options else {}
        return Syntax(self.host.limits.nesting, "extglob" in options, aliases)

    def capture(self, commands: nodes.Sequence | str) -> str:
        return substitutions.capture(self, commands)

    def substitute_process(self, node: nodes.ProcessSubstitution) -> str:
        return substitutions.substitute_process(self, node)

    def complain(self, message: str) -> None:
        state = self.state
        source = next(
            (frame.source for frame in state.frames if frame.name == "source"), state.name
        )
        where = "" if state.interactive and source == state.name else f"line {state.line}: "
        self.descriptors.report(f"{source}: {where}{message}\n")

    # Running

    def absolute(self, word: str) -> str:
        return word if not word or word[0] == "/" else f"{self.cwd.rstrip('/')}/{word}"

    def run_text(self, text: str, first_line: int = 1) -> int:
        """Parse and run a line at a time, as each line may change how the next is read."""
        source = Source(text, first_line=first_line)
        status = 0
        while True:
            try:
                line = self._next_line(source)
            except TooDeep:
                raise
            except ParseError as error:
                self.state.line = error.line
                self.complain(error.message)
                if "posix" in self.state.options and not self.state.interactive:
                    raise Exit(2) from None
                if not isinstance(error, BadArray):
                    return 2
                source.skip_line()
                status = self.state.status = 1
                continue
            if line is None:
                return status
            try:
                status = self.execute(line)
            except AbortLine as abort:
                if self.is_subshell or abort.whole_script:
                    raise
                status = self.state.status = 1

    def _next_line(self, source: Source) -> nodes.Sequence | None:
        source.syntax = self.syntax
        start = source.position
        line = parse_line(source)
        if "verbose" in self.state.options and (text := source.since(start)):
            self.descriptors.report(text.removesuffix("\n") + "\n")
        while source.warnings:
            self.complain(source.warnings.pop())
        return line

    def execute(self, node: nodes.Command) -> int:
        substituted = len(self.substituted_descriptors)
        try:
            status = self.state.status = compound.RUNNERS[type(node)](self, node)
        except (ShellError, ScriptFault, Fatal) as error:
            raise self._reported(error) from None
        finally:
            if closes := len(self.substituted_descriptors) > substituted:
                substitutions.close_substitutions(self, substituted)
        if closes:
            self.scheduler.yield_turn()
        return status

    @property
    def fatal_status(self) -> int:
        """What `${x?}` or an unbound variable ends this shell with: 127 as in `bash -c`, or 1."""
        return 1 if self.is_subshell or "errexit" in self.state.options else 127

    def _reported(self, error: Exception) -> Exception:
        """Report an error while its command's redirections hold, and choose how far to unwind."""
        self.complain(str(error))
        errexit = "errexit" in self.state.options
        strict = "posix" in self.state.options and isinstance(error, ReadonlyError)
        if (strict or isinstance(error, Fatal)) and (
            self.is_subshell or not self.state.interactive
        ):
            return Exit(self.fatal_status)
        if errexit and not isinstance(error, ArithmeticFault):
            return Exit(1)
        return AbortLine(whole_script=not isinstance(error, ShellError))

    def test(self, node: nodes.Command) -> int:
        """Execute a command whose failure is expected and handled."""
        self.tested += 1
        try:
            return self.execute(node)
        finally:
            self.tested -= 1

    def record_status(
        self, status: int, pipe_statuses: tuple[int, ...] = (), *, trap: bool = True
    ) -> int:
        """Note the status of a command that the ERR trap and `set -e` apply to."""
        state = self.state
        state.status = status
        state.pipe_statuses = pipe_statuses or (status,)
        if status and not self.tested:
            if trap:
                self.run_trap("ERR")
            if "errexit" in state.options:
                raise Exit(status, unwinds=self.redirected_calls > 0)
        return status

    def start_command(self, line: int, text: Callable[[], str]) -> None:
        """Note the command that is about to run."""
        self.state.line = line
        if not self.running_traps:
            self.state.current_command = text
        if self.state.traps:
            self.run_trap("DEBUG")

    def trace(self, text: Callable[[], str]) -> None:
        state = self.state
        if "xtrace" not in state.options:
            return
        saved = state.options, state.status, self.substitution_status
        state.switch("xtrace", False)
        try:
            prompt = expand_prompt(self.expander, state.scalar("PS4") or "")
        except ShellError as error:
            self.complain(str(error))
            prompt = state.scalar("PS4") or ""
        finally:
            state.options, state.status, self.substitution_status = saved
        self.descriptors.report(f"{prompt[:1] * self.substitution_depth}{prompt}{text()}\n")

    def run_trap(self, name: str) -> None:
        state = self.state
        action = state.traps.get(name)
        if not action or name in self.running_traps:
            return
        saved = state.status, state.pipe_statuses, state.line
        self.running_traps[name] = state.status
        try:
            with self.nested():
                self.run_text(action, 1 if name == "EXIT" else state.line)
        finally:
            del self.running_traps[name]
        state.status, state.pipe_statuses, state.line = saved

    @contextmanager
    def nested(self) -> Iterator[None]:
        """One more level of functions, `eval`, `source` or commands that run commands."""
        if self._depth >= self.host.limits.nesting:
            raise self.host.limits.exceeded("nesting")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    # Subshells

    def fork(self, streams: Streams | None = None, state: State | None = None) -> Interpreter:
        """A subshell. Run it with `run_as_subshell` or `start`, which close its descriptors."""
        child = copy(self)
        child._inherit(state or self.state.fork(), self.descriptors.fork(streams))
        child.is_subshell = True
        child.listed_jobs = self.listed_jobs
        child.state.process_id = self.scheduler.next_number()
        if traps := child.state.traps:
            child.inherited_traps = traps
            kept = self.traps_for_children()
            child.state.traps = {n: a for n, a in traps.items() if not a or n in kept}
        return child

    def traps_for_children(self) -> list[str]:
        """The traps that functions and subshells inherit."""
        options = self.state.options
        return ["ERR"] * ("errtrace" in options) + ["DEBUG", "RETURN"] * ("functrace" in options)

    def run_as_subshell(self, run: Callable[[], int]) -> int:
        """In a forked shell: call `run`, then the EXIT trap, and close the descriptors."""
        try:
            status = self.run_exit_trap(self.until_exit(run))
        except BaseException:
            self.descriptors.close(None)
            raise
        return status if self.descriptors.close(status) else status or 1

    def start(self, run: Callable[[], int]) -> Task:
        """As `run_as_subshell`, but alongside the current task."""

        def unless_killed() -> int:
            self.scheduler.raise_if_killed()
            return run()

        task = self.scheduler.spawn(lambda: self.run_as_subshell(unless_killed))
        self.state.process_id = task.number
        return task

    def until_exit(self, run: Callable[[], int]) -> int:
        try:
            return run()
        except (Exit, Return, LoopJump) as jump:
            return jump.status
        except AbortLine:
            return 1
        except PipeClosed:
            return simple.BROKEN_PIPE

    def run_exit_trap(self, status: int) -> int:
        """Run the EXIT trap, which changes the status only by exiting."""
        if "EXIT" not in self.state.traps:
            return status

        def trap() -> int:
            self.run_trap("EXIT")
            return status

        self.state.status = status
        final = self.until_exit(trap)
        self.state.traps.pop("EXIT", None)
        return final
