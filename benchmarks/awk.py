"""Typical awk one-liners over all the documents as one file, against gawk.

Ours runs in this process, without a server.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Report, corpus, race, run
from openlore.commands.awk import awk
from support.commands import run_command, view_of

PROGRAMS = (
    "{ print $1 }",
    "{ n += NF } END { print n }",
    "{ s += $3 } END { print s }",
    "/^[A-Z].*:$/ { n++ } END { print n }",
    "/^Introduction/, /^$/",
    "!seen[$0]++",
    "{ n[$1]++ } END { for (k in n) print k, n[k] }",
    "{ for (i = 1; i <= NF; i++) n[$i]++ } END { print length(n) }",
    '{ gsub(/^ +| +$/, ""); print }',
    '{ printf "%s %d\\n", $1, NF }',
    "match($0, /[0-9]+/) { print substr($0, RSTART, RLENGTH) }",
)


def main() -> None:
    os.environ["LC_ALL"] = "C.UTF-8"
    report = Report("awk")
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "all.txt")
        files = sorted(path for path in corpus().rglob("*") if path.is_file())
        text.write_bytes(b"".join(path.read_bytes() for path in files))
        for program in PROGRAMS:
            ours = partial(run_command, awk, program, text.name, view=view_of(folder))
            theirs = partial(run, ["gawk", program, text])
            if ours().stdout != theirs():
                sys.exit(f"the outputs of {program} differ")
            times = race({"openlore": ours, "gawk": theirs}, rounds=3, warm_up=0)
            report.compare(program, times, "openlore", "gawk", at_most=5)
    report.finish()


if __name__ == "__main__":
    main()
