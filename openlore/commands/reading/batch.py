"""`batch`: several commands in one call."""

import shlex
from collections.abc import Sequence
from itertools import groupby

from attrs import define

from openlore.base.config.limits import MIB, LimitExceeded
from openlore.base.text import decode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.reading._common import print_json
from openlore.vfs.streams import BufferWriter, EmptyReader, PipeClosed

MAX_COMMANDS = 50
MAX_LENGTH = 8192
MAX_OUTPUT = MIB
_NAMES = ("batch", "ssh-batch", "docs-ssh-batch")
_BEFORE_A_COMMAND = {"if", "then", "elif", "else", "while", "until", "do", "{", "!", "command"}
_MOST_REFUSED_WRITES = 100
_TOO_MUCH = "stopped, because the output is over 1 MiB"
_NESTED = "a batch cannot run inside a batch"


@command(
    _NAMES[0],
    "Run several commands in one call, and print a line of JSON for each.",
    "< COMMANDS\nCOMMAND [-- COMMAND]...",
    details="Standard input holds a command a line; blank lines and those that start with # are "
    "skipped. Each runs in this directory with empty input, and a failure does not stop the rest. "
    "A line has index, command, exitCode, stdout and stderr; the status is the first that is not "
    f"zero. At most {MAX_COMMANDS} commands of {MAX_LENGTH} characters, and 1 MiB of output.",
    aliases=_NAMES[1:],
    raw=True,
    error_status=2,
)
def batch(context: Context) -> int:
    # A nested batch that is spelled in a roundabout way is known by where its output goes.
    if any(isinstance(stream, _Capture) for stream in context.streams.descriptors.values()):
        raise Failure(_NESTED)
    scripts = _from_arguments(context.arguments) if context.arguments else _from_input(context)
    _check(scripts)
    budget, first_failure = _Budget(), 0
    for index, script in enumerate(scripts):
        stdout, stderr = _Capture(budget), _Capture(budget)
        streams = context.streams.replacing({0: EmptyReader(), 1: stdout, 2: stderr})
        try:
            status = context.runtime.run_script(script, streams)
        except PipeClosed:
            status = 1
        status = 1 if budget.refused else status
        result = {"index": index, "command": script, "exitCode": status}
        print_json(context, {**result, "stdout": stdout.text(), "stderr": stderr.text()})
        first_failure = first_failure or status
        if budget.refused:
            raise Failure(f"command {index}: {_TOO_MUCH}", first_failure)
    return first_failure


def _from_arguments(arguments: Sequence[str]) -> list[str]:
    """A lone word is a command line; several are one command's words."""
    groups = [list(words) for is_mark, words in groupby(arguments, "--".__eq__) if not is_mark]
    scripts = [words[0].strip() if len(words) == 1 else shlex.join(words) for words in groups]
    return list(filter(None, scripts))


def _from_input(context: Context) -> list[str]:
    scripts: list[str] = []
    while len(scripts) <= MAX_COMMANDS and (line := context.stdin.read_line()):
        script = decode(line).removeprefix("\ufeff").strip()
        if script and not script.startswith("#"):
            scripts.append(script)
    return scripts


def _check(scripts: list[str]) -> None:
    if not scripts:
        raise Failure("no commands: give one on each line of input, or as arguments split by --")
    if len(scripts) > MAX_COMMANDS:
        raise Failure(f"more than {MAX_COMMANDS} commands")
    for index, script in enumerate(scripts):
        if len(script) > MAX_LENGTH:
            raise Failure(f"command {index} is longer than {MAX_LENGTH} characters")
        if _calls_batch(script):
            raise Failure(f"command {index}: {_NESTED}")


def _calls_batch(script: str) -> bool:
    lexer = shlex.shlex(script, punctuation_chars=True)
    lexer.whitespace_split = True
    starts_command = True
    try:
        for token in lexer:
            if starts_command and token in _NAMES:
                return True
            is_keyword = starts_command and token in _BEFORE_A_COMMAND
            starts_command = is_keyword or not token.strip(";&|(")
    except ValueError:
        pass
    return False


@define
class _Budget:
    """How many bytes the batch may still print, and how many writes were refused."""

    left: int = MAX_OUTPUT
    refused: int = 0


class _Capture(BufferWriter):
    def __init__(self, budget: _Budget) -> None:
        super().__init__()
        self._budget = budget

    def write(self, data: bytes) -> None:
        super().write(data[: self._budget.left])
        self._budget.refused += len(data) > self._budget.left
        self._budget.left = max(self._budget.left - len(data), 0)
        if self._budget.refused > _MOST_REFUSED_WRITES:
            # A loop goes on when one of its commands meets a closed pipe.
            raise LimitExceeded("output_size", f"batch: {_TOO_MUCH}")
        if self._budget.refused:
            raise PipeClosed

    def text(self) -> str:
        return self.value().decode("utf-8", "replace")
