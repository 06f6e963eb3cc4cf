"""Compile and run a jq program so that it sees the session and nothing of the host."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

from openlore.base.text import encode
from openlore.commands.jq.inputs import InputError, Inputs
from openlore.commands.jq.libjq import INVALID, NULL, STRING, Library, Value, ffi, kind_of

# Goes before every program, on its first line. `import` and `include` must come first, so they
# become syntax errors. The other builtins that would reach the host are replaced: they send a
# marked string to our `debug` callback, and fetch any answer from our `input` callback.
_PRELUDE = (
    rb"$__session_env as $ENV | def env: $ENV; "
    rb'def modulemeta: error("modules are not supported"); '
    rb'def stderr: ("\u0000stderr:\(.)" | debug | empty), .; '
    rb'def input_filename: "\u0000filename:" | debug | input; '
    rb'def input_line_number: "\u0000line:" | debug | input; '
)
_REQUEST = re.compile(rb"\0(stderr|filename|line):(.*)", re.DOTALL)
_FIRST_LINE = re.compile(
    rb"(?:, column (\d+))?:\n( *)%s(.*)\n? {0,%d}" % (re.escape(_PRELUDE), len(_PRELUDE))
)
_MODULE_DIRECTIVE = re.compile(rb"(?:\s|#.*)*+(?:import|include|module)\b")


class CompileError(Exception):
    """A filter did not compile. Carries libjq's messages."""


class RunError(Exception):
    """An error that the program did not catch: its text, and whether it was a string."""


class Halted(Exception):
    """`halt` or `halt_error`: the status, and what to print on standard error."""


@contextmanager
def _without_home() -> Iterator[None]:
    """Hide the home folder for the length of the block.

    libjq would load definitions from ~/.jq of the account that runs the server.
    """
    home = os.environ.get("HOME")
    os.putenv("HOME", os.devnull)
    try:
        yield
    finally:
        if home is None:
            os.unsetenv("HOME")
        else:
            os.putenv("HOME", home)


def _without_prelude(message: bytes) -> bytes:
    def shifted(found: re.Match[bytes]) -> bytes:
        column = b", column %d" % max(int(found[1]) - len(_PRELUDE), 1) if found[1] else b""
        return b"%s:\n%s%s\n" % (column, found[2], found[3])

    return _FIRST_LINE.sub(shifted, message)


class Program:
    """One compiled filter, with libjq's state for running it."""

    def __init__(
        self, jq: Library, inputs: Inputs, report: Callable[[bytes], object], debug_flags: int
    ) -> None:
        """`report` takes what goes to standard error."""
        self._jq = jq
        self._inputs = inputs
        self._report = report
        self._debug_flags = debug_flags
        self._may_halt = False
        self._closing = threading.Lock()
        self._messages: list[bytes] = []
        self._answer: Value | None = None
        self._interruption: BaseException | None = None
        self._handle = ffi.new_handle(self)
        self._state = jq.c.jq_init()
        if not self._state:
            raise MemoryError
        jq.c.jq_set_error_cb(self._state, _on_error, self._handle)
        jq.c.jq_set_debug_cb(self._state, _on_debug, self._handle)
        jq.c.jq_set_input_cb(self._state, _on_input, self._handle)
        for name, value in (
            (b"JQ_LIBRARY_PATH", jq.array([])),
            (b"JQ_ORIGIN", jq.string(b".")),
            (b"PROGRAM_ORIGIN", jq.string(b".")),
        ):
            jq.c.jq_set_attr(self._state, jq.string(name), value)

    def close(self) -> None:
        with self._closing:
            state, self._state = self._state, None
        self._jq.c.jq_teardown(ffi.new("jq_state **", state))

    def compile(self, source: bytes, variables: dict[bytes, Value], environment: Value) -> None:
        jq = self._jq
        arguments = jq.array(
            [
                jq.object({b"name": jq.string(name), b"value": value})
                for name, value in (variables | {b"__session_env": environment}).items()
            ]
        )
        self._may_halt = jq.can_halt and b"halt" in source
        with _without_home():
            if jq.c.jq_compile_args(self._state, _PRELUDE + source, arguments):
                return
        if self._interruption:
            raise self._interruption
        if _MODULE_DIRECTIVE.match(source):
            self._messages[:-1] = [b"jq: error: modules are not supported: use `def` in the filter"]
        elif not source.strip():
            self._messages[:-1] = [b'jq: error: Top-level program not given (try ".")']
        raise CompileError(b"".join(_without_prelude(each) + b"\n" for each in self._messages))

    def run(self, value: Value, print_results: Callable[[Any], Value]) -> None:
        """Start on `value`, and let `print_results` take the results. Raises RunError or Halted."""
        jq, c, state = self._jq, self._jq.c, self._state
        c.jq_start(state, value, 0)
        result = print_results(state)
        if not (result.payload or self._interruption or self._may_halt):
            return
        message = jq.error(result)
        failure = None
        if message is not None:
            is_string = kind_of(message) == STRING
            failure = RunError(jq.text(message), is_string)
        if self._interruption:
            raise self._interruption
        if self._may_halt and c.jq_halted(state):
            raise self._halted()
        if failure:
            raise failure

    def _halted(self) -> Halted:
        c = self._jq.c
        code, message = c.jq_get_exit_code(self._state), c.jq_get_error_message(self._state)
        status = 0.0 if kind_of(code) == INVALID else c.jv_number_value(code)
        c.jv_free(code)
        kind = kind_of(message)
        text = b"" if kind in (INVALID, NULL) else self._jq.text(message) + b"\n" * (kind != STRING)
        return Halted(int(status) & 0xFF if abs(status) < 2**31 else 0, text)

    def note_error(self, message: Value) -> None:
        self._messages.append(self._jq.text(message))

    def debug(self, value: Value) -> None:
        jq, c = self._jq, self._jq.c
        request = _REQUEST.match(jq.text(c.jv_copy(value)))
        if not request:
            line = jq.dump(jq.array([jq.string(b"DEBUG:"), value]), self._debug_flags)
            self._report(line + b"\n")
            return
        c.jv_free(value)
        if request[1] == b"stderr":
            self._report(request[2])
        elif request[1] == b"line":
            self._answer = c.jv_number(self._inputs.line_number())
        else:
            name = self._inputs.filename
            self._answer = c.jv_null() if name is None else jq.string(encode(name))

    def input(self) -> Value:
        value, self._answer = self._answer, None
        try:
            value = self._inputs.next() if value is None else value
        except InputError as error:
            return self._jq.c.jv_invalid_with_msg(self._jq.string(error.args[0]))
        return self._jq.c.jv_invalid() if value is None else value

    def interrupt(self, error: BaseException) -> None:
        """An exception cannot cross C: keep it for `run` to raise, and stop the program."""
        c = self._jq.c
        self._interruption = self._interruption or error
        # Halting only sets a flag, so another thread may do it too.
        with self._closing:
            if self._state and self._jq.can_halt and not c.jq_halted(self._state):
                c.jq_halt(self._state, c.jv_invalid(), c.jv_invalid())


def _on_exception(kind: object, error: BaseException, traceback: TracebackType) -> None:
    """A failed callback returns zeroes, which libjq reads as the end of the input."""
    ffi.from_handle(traceback.tb_frame.f_locals["handle"]).interrupt(error)


@ffi.callback("void(void *, jv)", onerror=_on_exception)
def _on_error(handle: Any, message: Value) -> None:
    ffi.from_handle(handle).note_error(message)


@ffi.callback("void(void *, jv)", onerror=_on_exception)
def _on_debug(handle: Any, value: Value) -> None:
    ffi.from_handle(handle).debug(value)


@ffi.callback("jv(jq_state *, void *)", onerror=_on_exception)
def _on_input(state: Any, handle: Any) -> Value:
    return ffi.from_handle(handle).input()
