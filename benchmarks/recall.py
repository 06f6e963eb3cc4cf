"""How often the recall hook gives the right entry, and how often it speaks when it should not.

python -m benchmarks.recall [dev]

The entries and prompts in knowledge_recall/ are model-written and model-labelled. The thresholds
were tuned on the `dev` prompts; the figures come from the others. The first run fetches the model.
"""

import json
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from benchmarks.harness import Report, race
from openlore.knowledge.exporting import FORMAT, VERSION
from openlore.knowledge.hooks import recall
from openlore.knowledge.hooks.events import HookEvent
from support.knowledge import LORE, isolate

DATA = Path(__file__).parent / "knowledge_recall"
BARE = [sys.executable, "-c", "import sqlite3, json"]


def rows(name, fields):
    lines = (DATA / name).read_text().splitlines()
    return [line.split(" ", fields - 1) for line in lines if not line.startswith("#")]


def measure(report, label, project, prompts, **targets):
    found, spoke = [], {"-": [], "~": []}
    for key, prompt in prompts:
        context = recall.respond(HookEvent({"cwd": str(project.root), "prompt": prompt}))
        keys = re.findall(r"^\[individual\] (\S+): ", context, re.M)
        if key in spoke:
            spoke[key].append(bool(keys))
        else:
            found.append(key in keys[:3])
    for name, hits, target in (
        ("right entry in the first three", found, {"at_least": targets.get("found")}),
        ("unrelated prompts with any entry", spoke["-"], {"at_most": targets.get("unwanted")}),
        ("uncovered shop tasks with any entry", spoke["~"], {}),
    ):
        if not hits:
            continue
        detail = f"{sum(hits)} of {len(hits)}"
        report.figure(f"{label}: {name}", 100 * sum(hits) / len(hits), "%", detail=detail, **target)
    event = json.dumps({"cwd": str(project.root), "prompt": prompts[0][1]}).encode()
    hook = partial(subprocess.run, [*LORE, "hook", "recall"], input=event, capture_output=True)
    times = race({"recall": hook, "bare": partial(subprocess.run, BARE)})
    report.compare(f"{label}: as a new process", times, "recall", "bare")


def main(home, part):
    patch = pytest.MonkeyPatch()
    machine = isolate(patch, home)
    patch.delenv("OPENLORE_SEARCH_MODEL")
    # This measures relevance, which must not depend on how busy the machine is.
    patch.setattr(recall, "MODEL_SECONDS", 60)
    project = machine.project()
    entries = [{"key": key, "value": value} for key, value in rows("entries.txt", 2)]
    export = json.dumps({"format": FORMAT, "version": VERSION, "entries": entries})
    imported = project.lore("import", "-", input=export)
    if imported.exit_code or "warning" in imported.stderr:
        sys.exit(imported.stderr)
    project.lore("embed")
    prompts = [row[1:] for row in rows("prompts.txt", 3) if row[0] == part]
    report = Report(f"Recall, {len(prompts)} prompts over {len(entries)} entries")
    measure(report, "words and meaning", project, prompts, found=85, unwanted=10)
    machine.configure(search={"embedding_provider": "none"})
    measure(report, "words alone", project, prompts)
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1] if sys.argv[1:] else "held")
