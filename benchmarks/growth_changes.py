"""How the cost of history, of reading writable files and of large changes grows.

python -m benchmarks.growth_changes [CASE]...
"""

import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.harness import Daemon, Report, fetch, race, wait_until
from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import new_id
from openlore.access.credentials import oauth
from openlore.base.config.settings import Settings
from openlore.db.database import Database

_CONFIG = "search: {model: off}\nlimits: {command_time: 10m}"


def measure(report: Report, folder: Path, names: list[str] | None = None) -> None:
    """Add these cases' figures to `report`. `folder` is empty."""
    for name, case in _CASES.items():
        if not names or name in names:
            case(report, folder / name)


def _history(report: Report, home: Path) -> None:
    chance = random.Random(1)
    with _daemon(home, "--readonly=false") as daemon:
        for total in range(200, 2001, 200):
            lines = (chance.randbytes(99).hex()[:197] for _ in range(200))
            _run(daemon, "\n".join(f"echo {line} >> log.md" for line in lines))
            if total not in (200, 2000):
                continue
            stored = sum(path.stat().st_size for path in home.glob(".openlore/openlore.db*"))
            ratio = stored / (home / "docs/log.md").stat().st_size
            label, detail = (
                f"database over file, {total} appends",
                f"{stored / 1e6:.2f} MB with its log",
            )
            report.figure(label, ratio, "x", at_most=10 if total == 2000 else None, detail=detail)


def _reads(report: Report, home: Path) -> None:
    commands = {"cat of 1 file": "cat 300/0.md"}
    for name in ("read-only", "writable"):
        for count in (300, 3000):
            _write_pages(home / name / f"docs/{count}", count)
            commands[f"cat of {count} files"] = f"cat {count}/*.md"
        for size in (5, 200):
            with open(home / name / f"docs/{size}.txt", "wb") as file:
                file.write(b"first line\n")
                file.truncate(size << 20)
            commands[f"head -n1 of {size} MB"] = f"head -n1 {size}.txt"
    with (
        _daemon(home / "read-only") as read_only,
        _daemon(home / "writable", "--readonly=false") as writable,
    ):
        for daemon in (read_only, writable):
            _wait_for_index(daemon)
        for label, command in commands.items():
            daemons = {"writable": writable, "read-only": read_only}
            rivals = {name: partial(_run, daemon, command) for name, daemon in daemons.items()}
            times = race(rivals, rounds=15 if "*" in command else 100, warm_up=3)
            report.compare(label, times, "writable", "read-only", at_most=1.5)


def _removal(report: Report, home: Path) -> None:
    for count in (1, 500, 5000):
        _write_pages(home / f"docs/{count}", count)
    with _daemon(home, "--readonly=false") as daemon:
        _wait_for_index(daemon)
        times, probes = {}, {"cat": partial(_run, daemon, "cat 1/0.md")}
        probes["/healthz"] = partial(fetch, daemon, "/healthz")
        for count in (500, 5000):
            times[f"{count} files"], waits = _during(
                partial(_run, daemon, f"rm -r {count}"), probes
            )
        report.compare(
            "rm -r of 5,000 files over 500", times, "5000 files", "500 files", at_most=12
        )
        report.figure("longest cat meanwhile", waits["cat"] * 1000, "ms")
        report.figure("longest /healthz meanwhile", waits["/healthz"] * 1000, "ms", at_most=50)


def _projects(report: Report, home: Path) -> None:
    tokens = _add_members(home, None, (500, 5000))
    with _daemon(home, "--workspaces") as daemon:
        for token in tokens.values():
            _run(daemon, "for n in $(seq 50); do echo x >> /projects/p$n/tasks/a.md; done", token)
        rivals = {
            name: partial(_run, daemon, "lore history /projects", token)
            for name, token in tokens.items()
        }
        assert all(run().count("\n") == 101 for run in rivals.values())
        times = race(rivals, rounds=5)
        report.compare(
            "lore history of 5,000 projects over 500", times, *reversed(times), at_most=12
        )


def _postgresql(report: Report, home: Path) -> None:
    from support.postgres import Postgres

    with Postgres() as postgres:
        url = postgres.new_database()
        (token,) = _add_members(home, url, (2,)).values()
        _write_pages(home / "docs/pages", 3000)
        with _daemon(home, "--workspaces", f"--database={url}") as daemon:
            _run(daemon, "cp -r /docs/pages /projects/p0/tasks", token)
            write = partial(_run, daemon, "echo x >> /projects/p1/tasks/a.md", token)
            move = partial(_run, daemon, "cd /projects/p0/tasks; mv pages moved", token)
            alone = race({"write": write}, rounds=20)["write"]
            seconds, waits = _during(move, {"write": write})
        spans = {"longest": waits["write"], "alone": alone, "the move": seconds}
        detail = ", ".join(f"{name} {span * 1000:.0f} ms" for name, span in spans.items())
        report.figure(
            "wait for another project's large move", waits["write"] / seconds, "x", detail=detail
        )


def _during(
    work: Callable[[], object], probes: dict[str, Callable[[], object]]
) -> tuple[float, dict[str, float]]:
    """How long `work` takes, and the longest that each probe takes in the meantime."""
    done, longest = threading.Event(), dict.fromkeys(probes, 0.0)

    def repeat(name: str) -> None:
        while not done.wait(0.02):
            start = time.perf_counter()
            probes[name]()
            longest[name] = max(longest[name], time.perf_counter() - start)

    threads = [threading.Thread(target=repeat, args=(name,)) for name in probes]
    for thread in threads:
        thread.start()
    start = time.perf_counter()
    try:
        work()
        return time.perf_counter() - start, longest
    finally:
        done.set()
        for thread in threads:
            thread.join()


def _add_members(home: Path, url: str | None, counts: tuple[int, ...]) -> dict[str, str]:
    """An access token for a member of each number of projects, by a label."""
    tokens = {}
    database = Database.open(Settings(data_dir=home / ".openlore", database=url))
    with closing(database), database.transaction(write=True) as connection:
        operator = accounts.operator(connection)
        made = [projects.create(connection, operator, f"p{n}") for n in range(max(counts))]
        for count in counts:
            member = accounts.add(connection, operator, f"member-of-{count}")
            for project in made[:count]:
                projects.join(connection, project, member)
            holder = {"principal_id": member.id, "principal_name": member.login}
            client = {"client_id": "benchmark", "client_name": "benchmark", "resource": ""}
            grant = oauth.Grant(
                id=new_id("oag"), **holder, **client, scope=oauth.FULL, created=0, expires=0
            )
            secret = tokens[f"{count} projects"] = oauth.new_secret(oauth.TokenKind.ACCESS)
            oauth.add_grant(connection, grant)
            oauth.add_token(connection, grant, secret, grant.scope, 3600)
    return tokens


def _write_pages(folder: Path, count: int) -> None:
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number}.md").write_text(f"# Page {number}\n\n{'Some words. ' * 20}\n")


def _daemon(home: Path, *flags: str) -> Daemon:
    (home / "docs").mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
    return Daemon(home, home / "docs", *flags, config=_CONFIG, env=environment)


def _wait_for_index(daemon: Daemon) -> None:
    wait_until(lambda: time.sleep(0.5) or "building" not in _run(daemon, "lore status"), 120)


def _run(daemon: Daemon, command: str, token: str | None = None) -> str:
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    reply = fetch(daemon, "/api/shell", {"command": command}, headers=bearer).json
    assert reply["exit_code"] == 0, reply
    return str(reply["stdout"])


_CASES = {
    "history": _history,
    "reads": _reads,
    "removal": _removal,
    "projects": _projects,
    "postgresql": _postgresql,
}

if __name__ == "__main__":
    report = Report("Growth of history and changes")
    with tempfile.TemporaryDirectory() as name:
        measure(report, Path(name).resolve(), sys.argv[1:])
    report.finish()
