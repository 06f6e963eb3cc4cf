"""What the load and soak benchmarks share: a server, agents that use it, and its footprint."""

import asyncio
import contextlib
import math
import os
import random
import shlex
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path

import asyncssh
from attrs import define, field, frozen

from benchmarks.harness import Daemon, corpus, wait_until

AGENTS = 100

_CONFIG = """
readonly: false
folders: [{name: notes, path: notes}]
"""
_MIX = {"cat": 35, "grep": 25, "find": 15, "search": 15, "write": 10}
_LARGEST_FILE = 100_000
_SAMPLED_FILES = 300
_COMMAND_SECONDS = 90

#: Runs a command line, and gives its status, stdout and stderr.
Client = Callable[[str], Awaitable[tuple[int | None, bytes, bytes]]]


@contextlib.contextmanager
def serving(home: Path, python: str = sys.executable) -> Iterator[Daemon]:
    """The server that `python` has installed, on a copy of the corpus, once it is indexed."""
    if not Path("/proc/self/smaps_rollup").exists():
        sys.exit("this benchmark reads memory and processor time from Linux's /proc")
    shutil.copytree(corpus(), home / "docs")
    (home / "notes").mkdir()
    environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
    launcher = (python, "-m", "openlore", "serve")
    with Daemon(home, home / "docs", config=_CONFIG, env=environment, launcher=launcher) as daemon:
        wait_until(lambda: time.sleep(0.3) or _indexed(daemon), 300)
        yield daemon
    if "Traceback" in daemon.log:
        sys.exit(f"the server logged a failure:\n{daemon.log}")


def _indexed(daemon: Daemon) -> bool:
    status = daemon.ssh("lore status --json").stdout
    return b'"ready"' in status and b'"building"' not in status


@contextlib.asynccontextmanager
async def connected(daemon: Daemon, user: str) -> AsyncIterator[asyncssh.SSHClientConnection]:
    async with asyncssh.connect(
        "127.0.0.1", daemon.port, username=user, known_hosts=None, client_keys=None, config=None
    ) as connection:
        yield connection


def over(connection: asyncssh.SSHClientConnection) -> Client:
    """Each command is a channel of one connection."""

    async def run(line: str) -> tuple[int | None, bytes, bytes]:
        done = await connection.run(line, encoding=None)
        return done.exit_status, done.stdout, done.stderr

    return run


def through_ssh(command: Sequence[str], output: int = asyncio.subprocess.PIPE) -> Client:
    """Each command is a new connection, made by the real client."""

    async def run(line: str) -> tuple[int | None, bytes, bytes]:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, line, stdin=asyncio.subprocess.DEVNULL, stdout=output, stderr=pipe
        )
        try:
            stdout, stderr = await process.communicate()
        except asyncio.CancelledError:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
            raise
        return process.returncode, stdout, stderr

    return run


@frozen
class Step:
    kind: str
    line: str
    #: A right answer holds this.
    expected: bytes


class Mix:
    """An agent's commands, drawn from the documents so that each answer can be checked."""

    def __init__(self, docs: Path) -> None:
        files = sorted(path for path in docs.rglob("*.txt") if path.stat().st_size < _LARGEST_FILE)
        self._files = []
        for path in random.Random(0).sample(files, min(len(files), _SAMPLED_FILES)):
            text = path.read_bytes()
            words = [w.decode() for w in text.split() if w.isalpha() and len(w) > 9]
            if len(words) > 2:
                self._files.append((Path("/docs", path.relative_to(docs)), text, words))
        if not self._files:
            sys.exit(f"{docs} holds no *.txt files with enough words")

    def steps(self, agent: str) -> Iterator[Step]:
        chance, number = random.Random(agent), 0
        while True:
            (kind,) = chance.choices(list(_MIX), list(_MIX.values()))
            path, text, words = chance.choice(self._files)
            number += 1
            if kind == "cat":
                yield Step(kind, shlex.join(["cat", str(path)]), text)
            elif kind == "grep":
                yield Step(kind, f"grep -rn {chance.choice(words)} /docs", f"{path}:".encode())
            elif kind == "find":
                yield Step(kind, shlex.join(["find", "/docs", "-name", path.name]), bytes(path))
            elif kind == "search":
                yield Step(
                    kind, shlex.join(["search", " ".join(chance.sample(words, 3))]), b"/docs/"
                )
            else:
                note, line = f"/notes/{agent}.md", f"{number}. read {path.name}"
                write = f"echo {shlex.quote(line)} >> {note} && tail -1 {note}"
                yield Step(kind, write, line.encode())


@define
class Tally:
    seconds: dict[str, list[float]] = field(factory=lambda: defaultdict(list))
    errors: list[str] = field(factory=list)

    @property
    def all_seconds(self) -> list[float]:
        return [each for times in self.seconds.values() for each in times]

    async def take(self, client: Client, step: Step) -> None:
        start = time.perf_counter()
        try:
            status, stdout, stderr = await asyncio.wait_for(client(step.line), _COMMAND_SECONDS)
        except (OSError, asyncssh.Error) as error:
            self.errors.append(f"{step.line}: {error!r}")
            return
        self.seconds[step.kind].append(time.perf_counter() - start)
        if status != 0 or step.expected not in stdout:
            self.errors.append(f"{step.line}: status {status}, {stderr[:200]!r}, {stdout[:80]!r}")


@contextlib.asynccontextmanager
async def crowd(daemon: Daemon) -> AsyncIterator[dict[str, Client]]:
    """Clients by name. One in ten is the real client, which connects for each command."""
    async with contextlib.AsyncExitStack() as held:
        clients = {}
        for number in range(AGENTS):
            name = f"agent{number}"
            if number % 10:
                clients[name] = over(await held.enter_async_context(connected(daemon, name)))
            else:
                clients[name] = through_ssh(daemon.ssh_command(user=name))
        yield clients


async def work(clients: dict[str, Client], mix: Mix, seconds: float) -> Tally:
    """Let every client run its commands, with no pause between them."""
    tally, end = Tally(), time.perf_counter() + seconds

    async def repeat(name: str) -> None:
        for step in mix.steps(name):
            await tally.take(clients[name], step)
            if time.perf_counter() > end:
                return

    await asyncio.gather(*map(repeat, clients))
    return tally


def percentile(values: Sequence[float], rank: float) -> float:
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1] if values else math.inf


@frozen
class Footprint:
    """Of one process, or a sum. Mapped files do not count as memory: the kernel can drop them."""

    kilobytes: int = 0
    descriptors: int = 0
    processor_seconds: float = 0

    def __add__(self, other: "Footprint") -> "Footprint":
        return Footprint(
            self.kilobytes + other.kilobytes,
            self.descriptors + other.descriptors,
            self.processor_seconds + other.processor_seconds,
        )


def footprint(pid: int) -> Footprint:
    folder = Path(f"/proc/{pid}")
    try:
        memory = (folder / "smaps_rollup").read_text().partition("Pss_Anon:")[2].split() or [0]
        user, system = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
        ticks = int(user) + int(system)
        descriptors = len(os.listdir(folder / "fd"))
    except OSError:
        return Footprint()
    return Footprint(int(memory[0]), descriptors, ticks / os.sysconf("SC_CLK_TCK"))


def descendants(pid: int) -> list[int]:
    children = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, task.read_text().split())
    return [*children, *(each for child in children for each in descendants(child))]


def whole_footprint(pid: int) -> Footprint:
    """With the workers and every other descendant."""
    return sum(map(footprint, descendants(pid)), footprint(pid))
