"""Ranked search on MultiHop-RAG, through a running server, beside words alone and SQLite's FTS5.

    python -m benchmarks.multihop FOLDER [--first N]

MultiHop-RAG is by Yixuan Tang and Yi Yang (COLM 2024, arXiv:2401.15391), under ODC-BY 1.0. FOLDER
holds its published files, corpus.json and MultiHopRAG.json, or a selection as JSON lines:
corpus.jsonl.gz (id, title, source, category, published_at, body) and dev.jsonl.gz (query, gold).
"""

import argparse
import gzip
import json
import re
import shlex
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from attrs import frozen

from benchmarks.grep import Ask
from benchmarks.harness import Report
from benchmarks.questions import MODELS, served

FIELDS = ("title", "source", "category", "published_at")
METRICS = ("any@1", "any@5", "all@5", "recall@5", "MRR@10")
DEPTH = 10

Article = dict[str, Any]
#: From a query to the ids of articles, the best first.
Searcher = Callable[[str], list[str]]


@frozen
class Question:
    text: str
    gold: frozenset[str]


def load(folder: Path, queries: str) -> tuple[list[Article], list[Question]]:
    if (folder / "corpus.json").is_file():
        return _published(folder)
    articles, rows = (_json_lines(folder / name) for name in ("corpus.jsonl.gz", queries))
    return articles, [Question(row["query"], frozenset(row["gold"])) for row in rows if row["gold"]]


def _json_lines(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def _published(folder: Path) -> tuple[list[Article], list[Question]]:
    """Evidence names its article by address. A null query has none, and cannot be scored."""
    corpus, rows = (
        json.loads((folder / name).read_bytes()) for name in ("corpus.json", "MultiHopRAG.json")
    )
    articles = [{**article, "id": f"d{number:03}"} for number, article in enumerate(corpus)]
    ids = {article["url"]: article["id"] for article in articles}
    return articles, [
        Question(row["query"], frozenset(ids[fact["url"]] for fact in row["evidence_list"]))
        for row in rows
        if row["evidence_list"]
    ]


def lay_out(articles: Sequence[Article], root: Path) -> None:
    """As `category/source/title__id.md`, with front matter."""
    for article in articles:
        category, source, title = (_slug(article[key]) for key in ("category", "source", "title"))
        path = root / category / source / f"{title}__{article['id']}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        fields = "".join(f"{k}: {json.dumps(article[k], ensure_ascii=False)}\n" for k in FIELDS)
        path.write_text(f"---\n{fields}---\n\n{article['body']}\n", encoding="utf-8")


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:80] or "untitled"


def fts5(articles: Sequence[Article]) -> Searcher:
    """Whole articles, the default tokenizer, and any word of the query."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE articles USING fts5(id UNINDEXED, text)")
    rows = [(each["id"], "\n".join(each[key] for key in (*FIELDS, "body"))) for each in articles]
    database.executemany("INSERT INTO articles VALUES (?, ?)", rows)

    def search(query: str) -> list[str]:
        words = " OR ".join(
            f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", query.lower()))
        )
        statement = "SELECT id FROM articles WHERE articles MATCH ? ORDER BY rank LIMIT ?"
        return [row[0] for row in database.execute(statement, (words, DEPTH))]

    return search


def through(ask: Ask, query: str) -> list[str]:
    lines = ask(f"search --json -k {DEPTH} -- {shlex.quote(query)}").splitlines()
    return [Path(json.loads(line)["path"]).stem.rpartition("__")[2] for line in lines]


def scores(found: Sequence[str], gold: frozenset[str]) -> tuple[float, ...]:
    """The `METRICS` of one query."""
    ranks = [rank for rank, each in enumerate(found[:DEPTH], 1) if each in gold]
    top = sum(rank <= 5 for rank in ranks)
    return 1 in ranks, top > 0, top == len(gold), top / len(gold), 1 / ranks[0] if ranks else 0


def compare(report: Report, searchers: dict[str, Searcher], questions: Sequence[Question]) -> None:
    results: dict[str, list[tuple[float, ...]]] = {name: [] for name in searchers}
    times: dict[str, list[float]] = {name: [] for name in searchers}
    for question in questions:
        for name, search in searchers.items():
            start = time.perf_counter()
            found = search(question.text)
            times[name].append(time.perf_counter() - start)
            results[name].append(scores(found, question.gold))
    means = {name: list(map(statistics.fmean, zip(*results[name], strict=True))) for name in times}
    medians = {name: statistics.median(each) for name, each in times.items()}
    print(" " * 14 + "".join(f"{metric:>10}" for metric in METRICS))
    for name, row in means.items():
        print(f"  {name:<12}" + "".join(f"{value:>10.3f}" for value in row))
    recall = means["openlore"][METRICS.index("recall@5")]
    report.figure("recall@5", 100 * recall, "%", at_least=86.7)
    report.compare("against words alone", medians, "openlore", "words alone", at_most=2)
    report.compare("against FTS5 in this process", medians, "openlore", "FTS5 BM25")


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--queries", default="dev.jsonl.gz", help="another file of JSON lines")
    parser.add_argument("--first", type=int, metavar="N", help="only the first N queries")
    arguments = parser.parse_args()
    try:
        articles, questions = load(arguments.folder, arguments.queries)
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"cannot read MultiHop-RAG from {arguments.folder}: {error!r}")
    questions = questions[: arguments.first]
    report = Report(f"MultiHop-RAG: {len(articles)} articles, {len(questions)} queries")
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        lay_out(articles, folder := Path(name).resolve())
        searchers: dict[str, Searcher] = {
            label: partial(through, stack.enter_context(served(folder, model))[1])
            for label, model in MODELS.items()
        }
        compare(report, {**searchers, "FTS5 BM25": fts5(articles)}, questions)
    report.finish()


if __name__ == "__main__":
    main()
