"""Work that is large for a moment, and must not hold up the reactor."""

import json
import subprocess
from pathlib import Path

from benchmarks.growth_tools import (
    add_docsets,
    daemon_in,
    report_longest_step,
    shell,
    wait_for_index,
    write_small_pages,
)
from benchmarks.harness import Report, fetch, run

_MIB = 1 << 20


def _policy(report: Report, home: Path) -> None:
    add_docsets(home, 5000, "rw")
    with daemon_in(home, "--readonly=false", "--anonymous-writes") as daemon:
        wait_for_index(daemon)
        report_longest_step(report, home, "first command with 5,000 docsets")
        policy = json.loads((home / "lore.json").read_text())
        del policy["default"]["t7"]
        (home / "lore.json").write_text(json.dumps(policy))
        assert shell(daemon, "ls /docs/teams | wc -l") == "4999\n"
        report_longest_step(report, home, "reloading their policy")
        (home / "docs/teams/t7").rename(home / "docs/teams/moved")
        assert "moved" not in shell(daemon, "echo x > /docs/teams/t3/new.md; ls /docs/teams")
        report_longest_step(report, home, "one of their folders moves")
        assert fetch(daemon, "/lore/docs/teams/t3/page.md").status == 200


def _git(report: Report, home: Path) -> None:
    for number in range(100):
        write_small_pages(home / f"docs/{number}", 300)
    run(["git", "init", "-q", home / "docs"])
    run(["git", "-C", home / "docs", "add", "."])
    (home / "docs/draft.md").write_text("A draft.\n")
    with daemon_in(home) as daemon:
        wait_for_index(daemon)
        (home / "docs/.gitignore").write_text("draft.md\n")
        assert shell(daemon, "ls | wc -l") == "100\n"
        wait_for_index(daemon)


def _transfers(report: Report, home: Path) -> None:
    write_small_pages(home / "docs/many", 30_000)
    text = f"{'Some words. ' * 8}\n" * 80_000
    (home / "text.txt").write_text(text)
    with daemon_in(home, "--readonly=false") as daemon:
        wait_for_index(daemon)
        shell(daemon, "cat > long.txt", stdin=text)
        report_longest_step(report, home, f"a request of {len(text) / _MIB:.1f} MiB")
        four_times = "cat long.txt long.txt long.txt long.txt"
        assert shell(daemon, f"OPENLORE_BUDGET=0; {four_times}") == text * 4
        report_longest_step(report, home, "a reply four times that")
        lines = f"{four_times} > /tmp/a\ncp /tmp/a /tmp/b\nwc -c < /tmp/b\nexit\n"
        typed = subprocess.run(
            daemon.ssh_command(options=["RequestTTY=force"]),
            input=lines.encode(),
            capture_output=True,
        )
        assert str(len(text) * 4).encode() in typed.stdout
        report_longest_step(report, home, "a prompt with eight times that in /tmp")
        batch = f"put {home}/text.txt /docs/put.txt\nget /docs/put.txt {home}\nls -l /docs/many\n"
        sftp = ["sftp", *daemon.client_options(), "-b-", "127.0.0.1"]
        subprocess.run(sftp, input=batch.encode(), stdout=subprocess.DEVNULL, check=True)
        report_longest_step(report, home, "SFTP, and a listing of 30,000")
        assert shell(daemon, "cat many/*.md | wc -l; cat many/*.md >/dev/null") == "90000\n"


def _bulk_changes(report: Report, home: Path) -> None:
    write_small_pages(home / "docs/old", 5000)
    with daemon_in(home, "--readonly=false") as daemon:
        wait_for_index(daemon)
        shell(daemon, "cp -r old copy; rm -r old")
        removal = json.loads(shell(daemon, "lore history --json old/0.md | head -1"))
        shell(daemon, f"lore undo {removal['change']}")
        assert shell(daemon, "ls old | wc -l") == "5000\n"
        report_longest_step(report, home, "copying and restoring 5,000 files")
        wait_for_index(daemon)
        run(["cp", "-rT", home / "docs/old", home / "docs/copy"])
        run(["find", home / "docs", "-type", "f", "-delete"])
        assert shell(daemon, "find . -name '*.md'") == ""


CASES = {"bulk-changes": _bulk_changes, "policy": _policy, "git": _git, "transfers": _transfers}
