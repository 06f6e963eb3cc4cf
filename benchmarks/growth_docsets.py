"""What a command costs a caller with 500 docsets, against one with 5 on a server that has 5.

python -m benchmarks.growth_docsets
"""

import json
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.harness import Daemon, Report, fetch, race, wait_until

_COUNTS = (5, 500)
_COMMANDS = (
    "true",
    "cat /docs/teams/t3/page.md",
    "grep -rl needle /docs/teams/t3",
    "search needle /docs/teams/t3",
    "echo more >> /docs/teams/t3/log.md",
    "lore history /docs/teams/t3/page.md",
)


def measure(report: Report, folder: Path) -> None:
    """Add this case's figures to `report`. `folder` is empty."""
    with ExitStack() as stack:
        daemons = {
            f"{count} docsets": stack.enter_context(_daemon(folder / str(count), count))
            for count in _COUNTS
        }
        for daemon in daemons.values():
            wait_until(lambda daemon=daemon: "building" not in _run(daemon, "lore status"), 120)
        few, many = daemons
        for command in _COMMANDS:
            rivals = {name: partial(_run, daemon, command) for name, daemon in daemons.items()}
            times = race(rivals, rounds=100, warm_up=10)
            report.compare(
                f"500 docsets: {command.partition(' /')[0]}", times, many, few, at_most=2
            )


def _daemon(home: Path, count: int) -> Daemon:
    """Each docset is a folder inside a further one, and the caller holds them all."""
    docsets = {"all": {"paths": ["/docs"]}}
    for number in range(count):
        team = home / f"docs/teams/t{number}"
        team.mkdir(parents=True)
        (team / "page.md").write_text(f"# Team {number}\n\nA needle.\n")
        docsets[f"t{number}"] = {"paths": [f"/docs/teams/t{number}"]}
    policy = {"docsets": docsets, "default": dict.fromkeys(docsets, "rw")}
    (home / "lore.json").write_text(json.dumps(policy))
    return Daemon(home, home / "docs", "--readonly=false", "--anonymous-writes")


def _run(daemon: Daemon, command: str) -> str:
    reply = fetch(daemon, "/api/shell", {"command": command}).json
    assert reply["exit_code"] == 0, reply
    return str(reply["stdout"])


if __name__ == "__main__":
    report = Report("Growth with a caller's docsets")
    with tempfile.TemporaryDirectory() as name:
        measure(report, Path(name))
    report.finish()
