"""Memory and descriptors under steady use, on loopback. Linux only; needs the `test` extra.

python -m benchmarks.soak [--seconds 600] [--rate 50]

Agents come and go over SSH and HTTP. Some use SFTP or a prompt, and some hang up midway.
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Daemon, Report, fetch
from benchmarks.load_tools import (
    Client,
    Footprint,
    Mix,
    Tally,
    connected,
    descendants,
    footprint,
    over,
    serving,
    through_ssh,
    whole_footprint,
)

_AGENTS = 10
_COMMANDS_A_VISIT = 10
_SAMPLES = 20


def _through_http(daemon: Daemon) -> Client:
    async def run(line: str) -> tuple[int | None, bytes, bytes]:
        response = await asyncio.to_thread(fetch, daemon, "/api/shell", {"command": line})
        if response.status != 200:
            return None, b"", response.body
        reply = response.json
        return reply["exit_code"], reply["stdout"].encode(), reply["stderr"].encode()

    return run


async def _misbehave(connection, visit: int) -> None:
    """Leave something open or running, and vanish."""
    if visit % 3 == 0:
        sftp = await connection.start_sftp_client()
        await sftp.listdir("/notes")
        await sftp.open("/notes/open.md")
    elif visit % 3 == 1:
        shell = await connection.create_process(term_type="xterm")
        shell.stdin.write("seq 1000 > /tmp/left; echo $((6 * 7))\r")
        await shell.stdout.readuntil("42")
    else:
        process = await connection.create_process("echo started; cat")
        await process.stdout.readline()
    connection.abort()


async def _agent(daemon: Daemon, mix: Mix, number: int, pause: float, tally: Tally) -> None:
    name = f"agent{number}"
    steps = mix.steps(name)

    async def use(client: Client) -> None:
        for step in itertools.islice(steps, _COMMANDS_A_VISIT):
            await asyncio.gather(tally.take(client, step), asyncio.sleep(pause))

    for visit in itertools.count(number):
        if visit % 5 == 0:
            await use(through_ssh(daemon.ssh_command(user=name)))
        elif visit % 5 == 1:
            await use(_through_http(daemon))
        else:
            async with connected(daemon, name) as connection:
                await use(over(connection))
                await _misbehave(connection, visit)


async def _soak(report: Report, daemon: Daemon, seconds: float, rate: float) -> None:
    mix, tally, pid = Mix(daemon.home / "docs"), Tally(), daemon.process.pid
    (daemon.home / "notes" / "open.md").write_text("left open\n")
    samples: list[tuple[Footprint, Footprint]] = []
    print("  seconds  commands  daemon MiB  descriptors  all MiB  processes")
    start = time.perf_counter()
    async with asyncio.TaskGroup() as group:
        work = (_agent(daemon, mix, number, _AGENTS / rate, tally) for number in range(_AGENTS))
        agents = [group.create_task(each) for each in work]
        for _ in range(_SAMPLES):
            await asyncio.sleep(seconds / _SAMPLES)
            own, whole = footprint(pid), whole_footprint(pid)
            samples.append((own, whole))
            print(
                f"  {time.perf_counter() - start:7.0f} {len(tally.all_seconds):9}"
                f" {own.kilobytes / 1024:11.1f} {own.descriptors:12}"
                f" {whole.kilobytes / 1024:8.0f} {1 + len(descendants(pid)):10}",
                flush=True,
            )
        for agent in agents:
            agent.cancel()

    def quarters(values: list[int]) -> tuple[float, float]:
        """The second and the last. Caches fill in the first."""
        size = len(values) // 4
        return statistics.median(values[size : 2 * size]), statistics.median(values[-size:])

    report.figure("errors", len(tally.errors), "", at_most=0, detail="".join(tally.errors[:1]))
    print("  from the second quarter of the run to the last:")
    early, late = quarters([own.kilobytes for own, _ in samples])
    report.figure("the daemon's memory", late / early, "x", at_most=1.05)
    early, late = quarters([whole.kilobytes for _, whole in samples])
    report.figure("memory with workers, which come and go", late / early, "x", at_most=1.25)
    early, late = quarters([own.descriptors for own, _ in samples])
    report.figure("further descriptors of the daemon", late - early, "", at_most=_AGENTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=50, help="commands a second, at most")
    arguments = parser.parse_args()
    report = Report("Soak")
    with tempfile.TemporaryDirectory() as home, serving(Path(home).resolve()) as daemon:
        asyncio.run(_soak(report, daemon, arguments.seconds, arguments.rate))
    report.finish()


if __name__ == "__main__":
    main()
