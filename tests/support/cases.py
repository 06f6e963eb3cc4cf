"""Commands with what real bash printed for them."""

import json
import traceback
from itertools import takewhile
from pathlib import Path

from openlore.base.text import decode, encode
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


def _agreeing(first, second):
    return len(list(takewhile(bool, map(str.__eq__, first, second))))


def difference(case):
    """A few lines on how our shell differs from what was recorded, or None if it does not."""
    try:
        ours, errors = replay(case)
    except Exception:
        return f"--- {case.get('id', '')}: {case['cmd']}\n{traceback.format_exc(-2)}"
    if ours == expected(case):
        return None
    lines = [f"--- {case.get('id', '')}: {case['cmd']}"]
    for key, value in expected(case).items():
        if ours[key] != value:
            agreed = _agreeing(value, ours[key]) if key == "stdout" else 0
            start = max(agreed - 60, 0)
            for name, shown in (("bash", value), ("ours", ours[key])):
                lines.append(f"  {name} {key}: {shown[start:] if start else shown!r:.200}")
    if errors:
        lines.append(f"  our stderr: {errors.rstrip():.200}")
    return "\n".join(lines)
