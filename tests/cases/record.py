"""Record commands from real bash, and show where our shell differs. See README.md."""

import argparse
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support import cases
from support.real_bash import run_in_real_bash


def read_commands():
    text = sys.stdin.read()
    pieces = re.split(r"^####.*\n", text, flags=re.M) if "\n####" in text else text.split("\n")
    return [{"cmd": piece.strip("\n")} for piece in pieces if piece.strip()]


def add(group):
    path = cases.FOLDER / f"{group}.jsonl"
    known = cases.load(path) if path.exists() else []
    seen = {case["cmd"] for case in known}
    fresh = {case["cmd"]: case for case in read_commands() if case["cmd"] not in seen}
    last = max((int(case["id"].rpartition("-")[2]) for case in known), default=0)
    recorded = run_in_real_bash(
        [
            {"id": f"{group}-{number:03}", "group": group, **case}
            for number, case in enumerate(fresh.values(), last + 1)
        ]
    )
    cases.save(path, known + recorded)
    print(f"recorded {len(recorded)} cases in {path.name}")
    return recorded


def report(recorded):
    differences = list(filter(None, map(cases.difference, recorded)))
    print(*differences, f"{len(recorded) - len(differences)} of {len(recorded)} match", sep="\n")
    return 1 if differences else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["add", "try", "check", "again"])
    parser.add_argument("groups", nargs="*")
    parser.add_argument("--only", default="", help="a regex that the command must match")
    arguments = parser.parse_args()
    if arguments.action == "try":
        return report(run_in_real_bash(read_commands()))
    if arguments.action == "add":
        return report(add(*arguments.groups))
    patterns = arguments.groups or ["*"]
    paths = [path for name in patterns for path in sorted(cases.FOLDER.glob(f"{name}.jsonl"))]
    if arguments.action == "again":
        for path in paths:
            cases.save(path, run_in_real_bash(cases.load(path)))
    loaded = [case for path in paths for case in cases.load(path)]
    return report([case for case in loaded if re.search(arguments.only, case["cmd"])])


if __name__ == "__main__":
    sys.exit(main())
