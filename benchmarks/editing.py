"""Typical sed scripts and jq filters against the real tools, and bashkit if it is installed.

sed edits all the documents as one file; jq reads a JSON record of each. Ours runs in this process.
"""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.files import bashkit_on
from benchmarks.harness import Report, corpus, race, run
from support.commands import run_script, view_of

SCRIPTS = (
    "sed -n 1000,1200p all.txt",
    "sed -n /spinlock/p all.txt",
    "sed -n '/^Introduction/,/^$/p' all.txt",
    "sed s/kernel/KERNEL/g all.txt",
    "sed '/^$/d' all.txt",
    "sed 's/[[:space:]]*$//' all.txt",
    "sed -E 's/[0-9]+/N/g' all.txt",
    r"sed -nE 's/^\.\. ([a-z-]+):: (.*)/\2 \1/p' all.txt",
    "sed '$!N;P;D' all.txt",
    "jq . documents.jsonl",
    "jq -r 'select(.size > 20000) | .path' documents.jsonl",
    "jq -sc 'group_by(.folder) | map([.[0].folder, (map(.size) | add)])' documents.jsonl",
    "jq -r '.lines[] | select(startswith(\"Author\"))' documents.jsonl",
    # The worst case: the cost of crossing into libjq is paid for each tiny result.
    "jq -r '.lines[]' documents.jsonl",
)


def write_inputs(folder: Path) -> None:
    files = sorted(path for path in corpus().rglob("*") if path.is_file())
    (folder / "all.txt").write_bytes(b"".join(path.read_bytes() for path in files))
    with (folder / "documents.jsonl").open("w") as records:
        for path in files:
            name, text = path.relative_to(corpus()), path.read_text("utf-8", "replace")
            record = {"path": str(name), "folder": name.parts[0], "size": len(text)}
            print(json.dumps(record | {"lines": text.splitlines()}), file=records)


def main() -> None:
    os.environ["LC_ALL"] = "C.UTF-8"
    report = Report("sed and jq")
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        view, bashkit = view_of(folder), bashkit_on(Path(folder))
        for script in SCRIPTS:
            ours = partial(run_script, script, view=view)
            real = partial(run, ["bash", "-c", f'cd "$0"; {script}', folder])
            if ours().stdout != (expected := real()):
                sys.exit(f"the outputs of {script} differ")
            rivals = {"openlore": ours, "real": real}
            if bashkit and bashkit(script) == expected:
                rivals["bashkit"] = partial(bashkit, script)
            times = race(rivals, rounds=3, warm_up=0)
            report.compare(script, times, "openlore", "real", at_most=5)
            if "bashkit" in times:
                report.compare(script, times, "openlore", "bashkit")
            elif bashkit:
                print(f"{script}: bashkit's output differs, so it is not timed")
    report.finish()


if __name__ == "__main__":
    main()
