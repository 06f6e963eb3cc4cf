"""sort, sed, awk, jq, find, wc and their neighbours, against the real tools and bashkit.

    python -m benchmarks.commands [TOOL]...

Ours runs in this process, without a server or an index. Outputs are compared first. bashkit, if it
is installed, is timed once for each script, and only where its output is right.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import Report, corpus, race, run
from openlore.base.config.file_rules import FileRules
from support.commands import run_script, view_of

#: These run among the files that `write_inputs` makes.
ON_FILES = (
    "sort all.txt",
    "sort -u all.txt | wc -l",
    "sort -k2,2 -k1,1nr counts.txt",
    "sort -rn counts.txt | head",
    "sed -n 1000,1200p all.txt",
    "sed -n '/^Introduction/,/^$/p' all.txt",
    "sed s/kernel/KERNEL/g all.txt",
    "sed '/^$/d' all.txt",
    "sed -E 's/[0-9]+/N/g' all.txt",
    r"sed -nE 's/^\.\. ([a-z-]+):: (.*)/\2 \1/p' all.txt",
    "sed '$!N;P;D' all.txt",
    "awk '{ print $1 }' all.txt",
    "awk '{ s += $3 } END { print s }' all.txt",
    "awk '/^[A-Z].*:$/ { n++ } END { print n }' all.txt",
    "awk '!seen[$0]++' all.txt",
    "awk '{ n[$1]++ } END { for (k in n) print k, n[k] }' all.txt",
    """awk '{ printf "%s %d\\n", $1, NF }' all.txt""",
    "awk 'match($0, /[0-9]+/) { print substr($0, RSTART, RLENGTH) }' all.txt",
    "jq . documents.jsonl",
    "jq -r 'select(.size > 20000) | .path' documents.jsonl",
    "jq -sc 'group_by(.folder) | map([.[0].folder, (map(.size) | add)])' documents.jsonl",
    # The worst case: the cost of crossing into libjq is paid for each tiny result.
    "jq -r '.lines[]' documents.jsonl",
    "diff -u all.txt edited.txt | tail -n +3",
)
#: These run in the tree of documents. A disk lists it in no fixed order.
ON_TREE = (
    "find .",
    "find . -name '*sched*'",
    "find . -type f -size +20k",
    "find . -type f -printf '%s %p\\n'",
    "find . -type f -exec wc -l {} + | grep -v ' total$'",
    "wc -l */*.txt",
    "wc */*.txt",
    "ls -R",
    "ls -lR | wc -l",
    "tree",
)


def write_inputs(folder: Path) -> None:
    files = sorted(path for path in corpus().rglob("*") if path.is_file())
    text = b"".join(path.read_bytes() for path in files)
    (folder / "all.txt").write_bytes(text)
    (folder / "edited.txt").write_bytes(text.replace(b"spinlock", b"spin lock"))
    counts = (b"%d %s\n" % (len(line), line[:20]) for line in text.split(b"\n")[:200_000])
    (folder / "counts.txt").write_bytes(b"".join(counts))
    with (folder / "documents.jsonl").open("w") as records:
        for path in files:
            name, content = path.relative_to(corpus()), path.read_text("utf-8", "replace")
            record = {"path": str(name), "folder": name.parts[0], "size": len(content)}
            print(json.dumps(record | {"lines": content.splitlines()}), file=records)


def bashkit_on(folder: Path) -> Callable[[str], bytes] | None:
    if find_spec("bashkit") is None:
        print("bashkit is not installed, and is left out")
        return None
    mounts = [{"host_path": str(folder), "vfs_path": "/docs"}]
    shell = import_module("bashkit").Bash(mounts=mounts, allowed_mount_paths=[str(folder)])
    return lambda script: shell.execute_sync(f"cd /docs; {script}").stdout.encode()


def chosen(scripts: tuple[str, ...]) -> Iterator[str]:
    return (script for script in scripts if script.split()[0] in sys.argv[1:] or not sys.argv[1:])


def measure(report: Report, folder: Path, scripts: tuple[str, ...], *, ordered: bool) -> None:
    def compared(output: bytes) -> object:
        return output if ordered else sorted(output.split())

    view, bashkit = view_of(folder, FileRules()), bashkit_on(folder)
    for script in chosen(scripts):
        ours = partial(run_script, script, view=view)
        real = partial(run, ["bash", "-c", f'cd "$0"; {script}', folder])
        expected = compared(real())
        if compared(ours().stdout) != expected:
            sys.exit(f"the outputs of {script} differ")
        times = race({"openlore": ours, "real": real}, rounds=3 if ordered else 7, warm_up=0)
        report.compare(
            script, times, "openlore", "real", at_most=4 if script.startswith(("sed", "jq")) else 5
        )
        if bashkit:
            start = time.perf_counter()
            output = bashkit(script)
            times["bashkit"] = time.perf_counter() - start
            if compared(output) == expected:
                report.compare("  the same, against bashkit", times, "openlore", "bashkit")
            else:
                print("    bashkit's output is wrong or cut short")


def main() -> None:
    os.environ["LC_ALL"] = "C.UTF-8"
    report = Report("commands")
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        measure(report, Path(folder), ON_FILES, ordered=True)
    measure(report, corpus(), ON_TREE, ordered=False)
    report.finish()


if __name__ == "__main__":
    main()
