"""Runs the `git` program, with a deadline. It blocks, so keep it off the reactor."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from openlore.base.errors import Refusal
from openlore.base.redaction import without_passwords
from openlore.base.text import printable

#: Called with a stage's name, the number of things done, and their total.
Progress = Callable[[str, int, int], None]

#: The transports that git may use. Others, such as `ext::`, run a program that the URL names.
SCHEMES = ("https", "http", "ssh", "git", "file")

_PROGRESS = re.compile(r"(?:remote: )?([A-Za-z ]+): +\d+% \((\d+)/(\d+)\)")
# Set when we are run from a git hook, and meant for that repository.
_REPOSITORY_VARIABLE = re.compile(
    r"GIT_(\w*DIR\w*|WORK_TREE|INDEX_FILE|NAMESPACE|SHALLOW_FILE|QUARANTINE\w*)"
)


class GitError(Refusal):
    """git is missing, failed or ran out of time. The text is its reason, with no password."""


def run_git(
    *arguments: str,
    seconds: float,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    settings: Sequence[str] = (),
    input: bytes = b"",
    progress: Progress | None = None,
    may_prompt: bool = False,
) -> bytes:
    """Run git and return its standard output. Raises `GitError`.

    `env` adds variables such as `GIT_DIR`, and `settings` are `NAME=VALUE` pairs for `-c`.
    git is killed after `seconds`. Unless `may_prompt`, it has no terminal to ask for a password
    on, and its helpers, such as ssh, are killed with it.
    """
    command = ["git", *(word for each in settings for word in ("-c", each)), *arguments]
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout:
        stdin.write(input)
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=_environment(may_prompt) | dict(env or {}),
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                start_new_session=not may_prompt,
            )
        except FileNotFoundError as error:
            missing = "git is not installed" if error.filename == "git" else str(error)
            raise GitError(missing) from None
        with process:
            try:
                messages = _wait(process, time.monotonic() + seconds, progress)
            except subprocess.TimeoutExpired:
                raise GitError(f"git {arguments[0]} did not finish in {seconds:g} s") from None
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        (os.kill if may_prompt else os.killpg)(process.pid, signal.SIGKILL)
        if process.returncode:
            raise GitError(_reason(messages) or f"git ended with status {process.returncode}")
        stdout.seek(0)
        return stdout.read()


def _environment(may_prompt: bool) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not _REPOSITORY_VARIABLE.fullmatch(k)}
    prompts = {} if may_prompt else {"GIT_TERMINAL_PROMPT": "0"}
    return kept | prompts | {"GIT_ALLOW_PROTOCOL": ":".join(SCHEMES), "LC_ALL": "C"}


def _wait(
    process: subprocess.Popen[bytes], deadline: float, progress: Progress | None
) -> list[str]:
    """Wait for git to end, and return the lines of its stderr that do not report progress."""
    messages = []
    for line in _stderr_lines(process, deadline):
        if not (step := _PROGRESS.match(line)):
            messages.append(line)
        elif progress:
            progress(step[1], int(step[2]), int(step[3]))
    process.wait(max(deadline - time.monotonic(), 0))
    return messages


def _stderr_lines(process: subprocess.Popen[bytes], deadline: float) -> Iterator[str]:
    assert process.stderr is not None
    rest = b""
    with selectors.DefaultSelector() as selector:
        selector.register(process.stderr, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            # A shared ssh connection can keep the pipe open long after git has ended.
            has_ended = process.poll() is not None
            if not selector.select(0 if has_ended else 0.1) and not has_ended:
                continue
            chunk = os.read(process.stderr.fileno(), 4096) if selector.select(0) else b""
            # A progress line ends in a carriage return.
            *lines, rest = re.split(rb"[\r\n]", rest + (chunk or b"\n"))
            yield from filter(None, (line.decode(errors="replace").strip() for line in lines))
            if not chunk:
                return


def _reason(messages: list[str]) -> str:
    """The last lines up to the first fatal one, after which git gives only general advice."""
    fatal = next((at for at, line in enumerate(messages) if line.startswith("fatal:")), None)
    said = messages[: None if fatal is None else fatal + 1]
    lines = [x.removeprefix("fatal: ") for x in said if not x.startswith(("warning:", "hint:"))]
    return printable(without_passwords("; ".join(lines[-5:])))
