"""How often `search` finds the page that answers, beside words alone and SQLite's FTS5.

    python -m benchmarks.questions FOLDER
    python -m benchmarks.questions --cost [COPIES]...

FOLDER holds the manuals that `question_sets/README.md` names; a missing one is passed over. With
`--cost`, it measures what meaning adds to a query's time and to memory, on the kernel's docs.
Embedding takes about a minute for each MB, so the servers use the user's own cache, which keeps it.
"""

import argparse
import itertools
import json
import re
import shlex
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.grep import Ask, connected, private_megabytes
from benchmarks.harness import Daemon, Report, corpus, race, wait_until
from openlore.base.embedding.models import DEFAULT_MODEL
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import parse

QUESTIONS = Path(__file__).with_name("question_sets")
MODELS = {"openlore": DEFAULT_MODEL, "words alone": "off"}
_DEPTH = 5
_EMBEDDING_SECONDS = 4 * 3600

#: From a question to the paths of its hits, and whether they are marked as weak.
Searcher = Callable[[str], tuple[list[str], bool]]


@contextmanager
def served(folder: Path, model: str) -> Iterator[tuple[Daemon, Ask]]:
    """A server whose indexes, and embeddings if it has a model, are complete."""
    with (
        tempfile.TemporaryDirectory() as home,
        Daemon(home, folder, config=f"search: {{model: {model}}}") as daemon,
        connected(daemon) as ask,
    ):

        def is_built() -> bool:
            time.sleep(1)
            status = json.loads(ask("lore status --json"))
            if model != "off" and "meaning_problem" in status:
                raise SystemExit(status["meaning_problem"])
            return "building" not in (status["index"], status["meaning"])

        wait_until(is_built, _EMBEDDING_SECONDS)
        yield daemon, ask


def through(ask: Ask, question: str) -> tuple[list[str], bool]:
    lines = ask(f"search --json -k {_DEPTH} -- {shlex.quote(question)}").splitlines()
    hits = list(map(json.loads, lines))
    paths = [re.sub(r"^/docs/|(?<=\.html)\.md$", "", hit["path"]) for hit in hits]
    return paths, all(hit.get("weak") for hit in hits)


def fts5(folder: Path) -> Searcher:
    """Whole pages as clean text, the Porter stemmer, and any word of the question."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE pages USING fts5(path UNINDEXED, text, tokenize=porter)")
    for path in (path for path in folder.rglob("*") if path.suffix in (".md", ".txt", ".html")):
        with suppress(UnreadableDocument):
            row = str(path.relative_to(folder)), parse(path.name, path.read_bytes()).text
            database.execute("INSERT INTO pages VALUES (?, ?)", row)

    def search(question: str) -> tuple[list[str], bool]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        statement = "SELECT path FROM pages WHERE pages MATCH ? ORDER BY rank LIMIT ?"
        paths = [row[0] for row in database.execute(statement, (words, _DEPTH))]
        return paths, not paths

    return search


def questions_in(file: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, file.read_text().splitlines()))


def measure_quality(report: Report, manuals: Path) -> None:
    results: dict[tuple[str, str], list[tuple[bool, bool, bool]]] = defaultdict(list)
    for file in sorted(QUESTIONS.glob("*.jsonl")):
        if not (folder := (manuals / file.stem).resolve()).is_dir():
            print(f"  {folder} is missing")
            continue
        with ExitStack() as stack:
            searchers: dict[str, Searcher] = {
                name: partial(through, stack.enter_context(served(folder, model))[1])
                for name, model in MODELS.items()
            }
            searchers["FTS5"] = fts5(folder)
            for question, name in itertools.product(questions_in(file), searchers):
                paths, is_weak = searchers[name](question["question"])
                right = [path in question["gold"] for path in paths]
                results[question["wording"], name].append((any(right[:1]), any(right), is_weak))
    shares = {
        key: list(map(statistics.fmean, zip(*rows, strict=True))) for key, rows in results.items()
    }
    print(f"  {'':<32}{'first':>8}{'in five':>8}{'weak':>8}")
    for (wording, name), row in sorted(shares.items()):
        label = f"{wording} ({len(results[wording, name])}), {name}"
        print(f"  {label:<32}" + "".join(f"{share:>8.2f}" for share in row))
    targets = [
        ("user's words: first", "user", 0, 0.5, None),
        ("user's words: in the first five", "user", 1, 0.8, None),
        ("manual's words: first", "docs", 0, 0.93, None),
        ("identifiers: first", "exact", 0, 0.92, None),
        ("unanswerable: marked", "absent", 2, 0.51, None),
        ("manual's words: marked", "docs", 2, None, 0.05),
        ("jargon: first", "jargon", 0, shares.get(("jargon", "words alone"), [0])[0], None),
    ]
    for label, wording, column, least, most in targets:
        if row := shares.get((wording, "openlore"), []):
            least = least and round(least, 2)
            report.figure(label, round(row[column], 2), "", at_least=least, at_most=most)


def measure_cost(report: Report, copies: int) -> None:
    questions = questions_in(QUESTIONS / "kernel.jsonl")
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name) if copies > 1 else corpus()
        for number in range(copies) if copies > 1 else ():
            shutil.copytree(corpus(), folder / f"copy{number}")
        servers = {name: stack.enter_context(served(folder, m)) for name, m in MODELS.items()}
        for wording in ("user", "jargon"):
            asked = [each["question"] for each in questions if each["wording"] == wording]
            answers = {
                name: map(partial(through, ask), itertools.cycle(asked))
                for name, (_, ask) in servers.items()
            }
            times = race({name: partial(next, each) for name, each in answers.items()}, rounds=120)
            label = f"{copies} x the docs: {wording} questions"
            report.compare(label, times, "openlore", "words alone", at_most=2)
        ours, words = (resident_megabytes(daemon) for daemon, _ in servers.values())
        report.figure("added memory", ours - words, "MB", at_most=200 if copies == 1 else None)


def resident_megabytes(daemon: Daemon) -> float:
    """Of all its processes, with the libraries and indexes that they have mapped."""
    return private_megabytes(daemon.process.pid, "Pss:")


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("folder", type=Path, nargs="?")
    choice.add_argument("--cost", type=int, nargs="*", metavar="COPIES")
    arguments = parser.parse_args()
    report = Report("Questions on real manuals")
    if arguments.folder:
        measure_quality(report, arguments.folder)
    else:
        for copies in arguments.cost or (1, 10):
            measure_cost(report, copies)
    report.finish()


if __name__ == "__main__":
    main()
