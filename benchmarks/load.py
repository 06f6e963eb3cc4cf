"""The server under a crowd, on loopback. Linux only; needs sshd and the `test` extra.

python -m benchmarks.load [--seconds N] [sessions] [agents] [connections] [fairness]
"""

import argparse
import asyncio
import contextlib
import getpass
import os
import pwd
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.harness import Daemon, Report, make_key
from benchmarks.load_tools import (
    AGENTS,
    Client,
    Mix,
    Step,
    Tally,
    connected,
    crowd,
    footprint,
    over,
    percentile,
    serving,
    through_ssh,
    whole_footprint,
    work,
)
from benchmarks.ssh import ALIKE, sshd

SESSIONS = 1000
HOGS = 8
_OPENING_AT_ONCE = 20
_CONNECTING_AT_ONCE = 4
_ROUNDS = 3
_LEAST_SAMPLES = 100

#: What each of the eight clients runs, again and again, and on how many channels.
_HOGGING = {
    "nothing": ("", 0),
    "endless loops": ("while true; do :; done", 1),
    "endless loops, 16 each": ("while true; do :; done", 16),
    "heavy searches": ("grep -rE '[a-z]+[0-9][a-z]*' /docs | sort | uniq -c | tail -1", 1),
    "endless output": ("yes", 1),
}


async def sessions(report: Report, daemon: Daemon, seconds: float) -> None:
    """Each is a connection with a shell at its prompt, which has run a command."""
    opening = asyncio.Semaphore(_OPENING_AT_ONCE)

    async def ask(shell, number: int) -> None:
        shell.stdin.write(f"echo $(({number} + 1)) is here\r")
        await asyncio.wait_for(shell.stdout.readuntil(f"{number + 1} is here"), 60)

    async def open_one(held: contextlib.AsyncExitStack, number: int):
        async with opening:
            connection = await held.enter_async_context(connected(daemon, f"agent{number}"))
            shell = await connection.create_process(term_type="xterm")
            await ask(shell, number)
            return shell

    before = whole_footprint(daemon.process.pid)
    async with contextlib.AsyncExitStack() as held:
        shells = await asyncio.gather(*(open_one(held, number) for number in range(SESSIONS)))
        grown = whole_footprint(daemon.process.pid).kilobytes - before.kilobytes
        label = f"memory for each of {SESSIONS} open sessions"
        report.figure(label, grown * 1.024 / SESSIONS, "KB", at_most=200)
        start = time.perf_counter()
        await asyncio.gather(*(ask(shell, SESSIONS + n) for n, shell in enumerate(shells)))
        report.figure("a command in all of them at once", time.perf_counter() - start, "s")


async def agents(report: Report, daemon: Daemon, seconds: float) -> None:
    mix, pid = Mix(daemon.home / "docs"), daemon.process.pid
    async with crowd(daemon) as clients:
        start, before = time.perf_counter(), _work_done(daemon)
        tally = await work(clients, mix, seconds)
        elapsed, after = time.perf_counter() - start, _work_done(daemon)
    count = len(tally.all_seconds)
    _judge_errors(report, f"errors of {AGENTS} agents at once", tally)
    report.figure("  commands a second", count / elapsed, "/s")
    for kind, times in sorted(tally.seconds.items()):
        report.figure(f"  {kind}, median", percentile(times, 50) * 1000, "ms", detail=_tail(times))
    in_daemon, in_workers, started = (new - old for old, new in zip(before, after, strict=True))
    report.figure("  processor time a command, daemon", in_daemon / count * 1000, "ms")
    report.figure("  processor time a command, worker", in_workers / count * 1000, "ms")
    memory = whole_footprint(pid).kilobytes / 1024
    report.figure("  memory, with workers", memory, "MiB", detail=f"{started:.0f} workers started")


async def connections(report: Report, daemon: Daemon, seconds: float) -> None:
    """`ssh host cat FILE`, four at a time. The two servers take turns."""
    key = make_key(daemon.home / "key")
    note = daemon.home / "notes" / "small.md"
    note.write_text("a small file\n")
    shell = Path(pwd.getpwuid(os.getuid()).pw_shell).name

    async def repeat(client: Client, step: Step, tally: Tally, end: float) -> None:
        while time.perf_counter() < end:
            await tally.take(client, step)

    with sshd(daemon.home, key) as port:
        peers = {"openlore": (daemon.port, "/notes/small.md"), "sshd": (port, note)}
        for label, options, target in (("", (), 2), (", same algorithms", ALIKE, None)):
            tallies, elapsed = {name: Tally() for name in peers}, dict.fromkeys(peers, 0.0)
            before = _work_done(daemon)[0]
            for name, (port, path) in [*peers.items()] * _ROUNDS:
                login = {"keys": [key], "user": getpass.getuser()}
                client = through_ssh(
                    daemon.ssh_command(options=[f"Port={port}", *options], **login)
                )
                step, start = Step("cat", f"cat {path}", note.read_bytes()), time.perf_counter()
                loop = partial(repeat, client, step, tallies[name], start + seconds / _ROUNDS / 4)
                await asyncio.gather(*(loop() for _ in range(_CONNECTING_AT_ONCE)))
                elapsed[name] += time.perf_counter() - start
            ours, theirs = (len(tallies[name].all_seconds) / elapsed[name] for name in peers)
            detail = f"openlore {ours:.0f}/s, sshd with {shell} {theirs:.0f}/s"
            report.figure(
                f"new connections{label}", ours / theirs, "x", at_least=target, detail=detail
            )
            spent = (_work_done(daemon)[0] - before) / len(tallies["openlore"].all_seconds)
            report.figure("  processor time a command, daemon", spent * 1000, "ms")
            for name, tally in tallies.items():
                if tally.errors:
                    _judge_errors(report, f"  errors of {name}", tally)


async def fairness(report: Report, daemon: Daemon, seconds: float) -> None:
    """All are anonymous, on one address. The real client connects anew for each `ls`."""
    client = through_ssh(daemon.ssh_command())
    step = Step("ls", "ls", min(os.listdir(daemon.home / "docs"), key=str.lower).encode())

    async def hog(run: Client, line: str) -> None:
        while True:
            await run(line)

    for label, (line, channels) in _HOGGING.items():
        tally = Tally()
        async with contextlib.AsyncExitStack() as held:
            hogs = []
            for _ in range(HOGS):
                if channels > 1:
                    run = over(await held.enter_async_context(connected(daemon, "agent")))
                else:
                    # A real hog's own client would run on another machine.
                    run = through_ssh(["nice", *daemon.ssh_command()], asyncio.subprocess.DEVNULL)
                hogs += [asyncio.create_task(hog(run, line)) for _ in range(channels)]
            end = time.perf_counter() + seconds
            for _ in range(_LEAST_SAMPLES):
                if time.perf_counter() < end + seconds:
                    await tally.take(client, step)
            while time.perf_counter() < end:
                await tally.take(client, step)
            tally.errors += [f"a hog ended: {task.exception()!r}" for task in hogs if task.done()]
            for task in hogs:
                task.cancel()
            await asyncio.gather(*hogs, return_exceptions=True)
        times = tally.all_seconds
        detail = f"median {percentile(times, 50) * 1000:.0f} ms, {len(times)} runs"
        slow = percentile(times, 99) * 1000
        report.figure(f"ls at p99 beside {label}", slow, "ms", at_most=250, detail=detail)
        if tally.errors:
            _judge_errors(report, "  errors", tally)


def _work_done(daemon: Daemon) -> tuple[float, float, float]:
    """Processor seconds of the daemon and of commands, and the number of workers started."""
    own = footprint(daemon.process.pid).processor_seconds
    return own, daemon.metric("worker_cpu_seconds_total"), daemon.metric("workers_started_total")


def _tail(times: list[float]) -> str:
    return f"p99 {percentile(times, 99) * 1000:.0f} ms, {len(times)} runs"


def _judge_errors(report: Report, label: str, tally: Tally) -> None:
    detail = tally.errors[0] if tally.errors else f"{len(tally.all_seconds)} answers checked"
    report.figure(label, len(tally.errors), "", at_most=0, detail=detail)


def main() -> None:
    # Sessions come first: memory that another part had freed would hide their cost.
    parts = {part.__name__: part for part in (sessions, agents, connections, fairness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--seconds", type=float, default=10, help="for each measurement")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part named {unknown.pop()}")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4 * SESSIONS)), hard))
    report = Report("Load")
    with tempfile.TemporaryDirectory() as home, serving(Path(home).resolve()) as daemon:
        for name, part in parts.items():
            if name in (arguments.parts or parts):
                asyncio.run(part(report, daemon, arguments.seconds))
    report.finish()


if __name__ == "__main__":
    main()
