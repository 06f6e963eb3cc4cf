"""How the cost of a command grows with its caller's docsets or projects."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.growth_tools import (
    add_docsets,
    add_members,
    daemon_in,
    shell,
    wait_for_index,
)
from benchmarks.harness import Report, race

_PAGE = "/projects/p3/tasks/page.md"
_IN_PROJECTS = ("true", f"cat {_PAGE}", "grep -rl needle /projects/p3", f"echo more >> {_PAGE}")
_IN_DOCSETS = (
    "true",
    "cat /docs/teams/t3/page.md",
    "grep -rl needle /docs/teams/t3",
    "search needle /docs/teams/t3",
    "echo more >> /docs/teams/t3/log.md",
    "lore history /docs/teams/t3/page.md",
)


def _docsets(report: Report, folder: Path) -> None:
    with ExitStack() as stack:
        daemons = {}
        for count in (5, 500):
            add_docsets(home := folder / str(count), count, "rw")
            daemon = daemon_in(home, "--readonly=false", "--anonymous-writes")
            daemons[f"{count} docsets"] = stack.enter_context(daemon)
            wait_for_index(daemon)
        few, many = daemons
        for command in _IN_DOCSETS:
            rivals = {name: partial(shell, daemon, command) for name, daemon in daemons.items()}
            times = race(rivals, rounds=100, warm_up=10)
            report.compare(f"{many}: {command.partition(' /')[0]}", times, many, few, at_most=2)


def _search(report: Report, folder: Path) -> None:
    with ExitStack() as stack:
        rivals = {}
        for count in (500, 5000):
            add_docsets(home := folder / str(count), count, "ro")
            wait_for_index(daemon := stack.enter_context(daemon_in(home)))
            search = partial(shell, daemon, f"search -l needle {count - 1}")
            assert search().startswith(f"/docs/teams/t{count - 1}/page.md\n")
            rivals[f"{count} docsets"] = search
        times = race(rivals, rounds=9)
    report.compare("search with 5,000 docsets over 500", times, *reversed(times), at_most=12)


def _projects(report: Report, home: Path) -> None:
    few, many = tokens = add_members(home, (5, 500))
    with daemon_in(home, "--workspaces") as daemon:
        shell(daemon, f"echo 'A needle.' > {_PAGE}", tokens[few])
        wait_for_index(daemon, tokens[many])
        for command in _IN_PROJECTS:
            rivals = {name: partial(shell, daemon, command, each) for name, each in tokens.items()}
            times = race(rivals, rounds=100, warm_up=20)
            report.compare(f"{many}: {command.split()[0]}", times, many, few, at_most=2)


def _project_history(report: Report, home: Path) -> None:
    tokens = add_members(home, (500, 5000))
    with daemon_in(home, "--workspaces") as daemon:
        for token in tokens.values():
            shell(daemon, "for n in $(seq 50); do echo x >> /projects/p$n/tasks/a.md; done", token)
        rivals = {
            name: partial(shell, daemon, "lore history /projects", token)
            for name, token in tokens.items()
        }
        assert all(run().count("\n") == 101 for run in rivals.values())
        times = race(rivals, rounds=5)
        report.compare(
            "lore history of 5,000 projects over 500", times, *reversed(times), at_most=12
        )


CASES = {
    "docsets": _docsets,
    "search": _search,
    "projects": _projects,
    "project-history": _project_history,
}
