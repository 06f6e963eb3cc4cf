"""`hook recall` and an idle sync, with 10,000 entries in three repositories.

python -m benchmarks.knowledge
"""

import json
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from benchmarks.harness import Report, race
from support.knowledge import StandInModel, http_service, isolate

ENTRIES = 10_000
PROGRAMS = Path(sys.executable).parent
BARE = [sys.executable, "-c", "import sqlite3, json"]

_random = random.Random(8)
_WORDS = ["".join(_random.choices("abcdefghijklmnoprstuw", k=7)) for _ in range(5000)]
_WEIGHTS = [1 / rank for rank in range(1, len(_WORDS) + 1)]


def text(length):
    """Words as frequent as Zipf's law has them, so that a prompt matches most entries."""
    return " ".join(_random.choices(_WORDS, _WEIGHTS, k=length))


def files(numbers):
    paths = (f"note/{_WORDS[n % 50]}/{_WORDS[n % 5000]}-{n}.md" for n in numbers)
    return {path: f"---\ntags: [{text(1)}]\n---\n{text(60)}" for path in paths}


def recall(command, project, prompt):
    event = json.dumps({"cwd": str(project.root), "prompt": prompt}).encode()
    output = subprocess.run([*command, "hook", "recall"], input=event, capture_output=True).stdout
    if b"<lore-context>" not in output:
        sys.exit(f"recall gave nothing: {output!r}")


def compare(report, project, cases, at_most=None):
    rivals = {"bare": partial(subprocess.run, BARE, check=True)}
    for label, (command, prompt) in cases.items():
        rivals[label] = partial(recall, command, project, prompt)
    times = race(rivals)
    for label in cases:
        ours = {"recall": times[label], "bare": times["bare"]}
        report.compare(label, ours, "recall", "bare", at_most=at_most)


def main(home):
    machine = isolate(pytest.MonkeyPatch(), home)
    machine.configure(sync={"auto_sync": True})
    # The levels overlap in 500 keys, which conflict.
    project = machine.project(
        team=files(range(2000)), product=files(range(1500, 5000)), org=files(range(5000, 9500))
    )
    report = Report(f"Knowledge, {ENTRIES} entries")
    first = project.sync()
    report.figure("first sync: entries indexed", first.counts["created"], "", at_least=ENTRIES)
    idle = project.sync()
    report.figure("sync with nothing new: files read", idle.files_read, "", at_most=0)
    project["team"].commit(files([0]))
    report.figure("sync with one change: files read", project.sync().files_read, "", at_most=1)

    lore, long_name = [PROGRAMS / "lore"], [PROGRAMS / "openlore", "knowledge"]
    # Recall is silent unless an entry is relevant, so both prompts start with words of one.
    words = sorted(
        set(project["team"].git("show", f"HEAD:{next(iter(files([0])))}").split()) & set(_WORDS),
        key=_WORDS.index,
    )
    short = " ".join([*words[-8:], text(4)])
    long = " ".join([*words[-16:], text(1984)])
    cases = {
        "lore hook recall, 12 words": (lore, short),
        "lore hook recall, 2,000 words": (lore, long),
        "openlore knowledge hook recall, 12 words": (long_name, short),
        "openlore knowledge hook recall, 2,000 words": (long_name, long),
    }
    compare(report, project, cases, at_most=8)

    # The stand-in answers at once, so this is our own share of the time.
    model = StandInModel()
    model.size = 384
    with http_service(model) as server:
        machine.configure(search={"embedding_provider": "ollama", "embedding_base_url": server.url})
        project.sync()
        report.figure("sync with nothing new: embedded", project.sync().embedded, "", at_most=0)
        compare(report, project, {"lore hook recall, with 384-d vectors": (lore, short)})
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
