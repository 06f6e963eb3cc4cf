"""Commands with what real bash printed for them."""

import json
from pathlib import Path

from openlore.vfs.text import decode, encode
from support.commands import run_script

FOLDER = Path(__file__).parent.parent / "cases"
COMPARED = ("stdout", "status", "stderr")


def load(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def save(path, cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases), "utf-8")


def expected(case):
    return {key: case[key] for key in COMPARED}


def replay(case):
    """What our shell gives, in the form of `expected`, and the text of its stderr."""
    stdin = case.get("stdin")
    outcome = run_script(case["cmd"], None if stdin is None else encode(stdin))
    values = (decode(outcome.stdout), outcome.status, bool(outcome.stderr))
    return dict(zip(COMPARED, values, strict=True)), decode(outcome.stderr)
