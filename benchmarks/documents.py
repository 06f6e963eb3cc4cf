"""How fast documents convert, and how fast a cached text form reads.

HTML is measured on Debian's postgresql-doc-15, and PDF on its debian-reference-en beside
Poppler's `pdftotext`. Name folders to use their HTML and PDF files instead. Times of conversion are
processor times, with those of child processes.

    python -m benchmarks.documents [FOLDER]...
"""

import os
import resource
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import Daemon, Report, race, run
from openlore.documents.formats import parse_text, text_form
from openlore.documents.front_matter import FrontMatter

FOLDERS = ("/usr/share/doc/postgresql-doc-15/html", "/usr/share/debian-reference")
MOST_HTML = 30_000_000
READS = 200


def processor_time(work: Callable[[], object], rounds: int = 3) -> float:
    """The least of some rounds, in seconds."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    times = []
    for _ in range(rounds):
        start = used()
        work()
        times.append(used() - start)
    return min(times)


def measure_html(report: Report, paths: list[Path]) -> None:
    pages, size = [], 0
    for path in paths:
        if size < MOST_HTML:
            pages.append(path.read_bytes())
            size += len(pages[-1])
    seconds = processor_time(lambda: [text_form("page.html", page) for page in pages])
    detail = f"{len(pages)} pages, {size / 1e6:.1f} MB"
    report.figure("HTML to Markdown", size / 1e6 / seconds, "MB/s", at_least=5, detail=detail)


def measure_pdf(report: Report, path: Path) -> None:
    times = {
        "openlore": processor_time(partial(text_form, path.name, path.read_bytes())),
        "pdftotext": processor_time(partial(run, ["pdftotext", path, "-"])),
    }
    report.compare(f"{path.name} to Markdown", times, "openlore", "pdftotext", at_most=3)


def measure_growth(report: Report) -> None:
    def table(size: int) -> float:
        row = "| one two | `three` | four |\n"
        text = "| a | b | c |\n|--|--|--|\n" + row * (size // len(row))
        return processor_time(lambda: parse_text("a.md", text).html(lambda link: None))

    times = {"1 MB": table(1_000_000), "100 KB": table(100_000)}
    report.compare("a Markdown table as HTML", times, "1 MB", "100 KB", at_most=15)


def measure_front_matter(report: Report) -> None:
    from ruamel.yaml import YAML

    fields = "title: A page\ntags: [one, two]\nowner: Ops\nreviewed: 2024-01-05\n"
    peer = YAML(typ="safe", pure=True)
    times = {
        "openlore": processor_time(
            lambda: [FrontMatter.of(f"---\n{fields}---\n").as_json() for _ in range(1000)]
        ),
        "pure Python": processor_time(lambda: [peer.load(fields) for _ in range(1000)]),
    }
    report.compare("front matter of 1,000 files", times, "openlore", "pure Python", at_most=0.25)


def measure_reading(report: Report, pdf: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        docs = Path(home, "docs")
        docs.mkdir()
        shutil.copy(pdf, docs / "a.pdf")
        (docs / "plain.md").write_text(text_form("a.pdf", pdf.read_bytes()))
        with Daemon(home, docs, env={**os.environ, "XDG_CACHE_HOME": f"{home}/cache"}) as daemon:

            def read(name: str) -> bytes:
                loop = f"for n in $(seq {READS}); do cat /docs/{name}; done | wc -c"
                return run(daemon.ssh_command(loop))

            if read("a.pdf.md") != read("plain.md"):
                sys.exit("the text form is not the same through the server")
            rivals = {"text form": partial(read, "a.pdf.md"), "file": partial(read, "plain.md")}
            times = race(rivals, warm_up=5)
    report.compare(f"cat a cached text form {READS} times", times, "text form", "file", at_most=1.1)


def main() -> None:
    folders = [Path(folder) for folder in sys.argv[1:] or FOLDERS]
    html, pdfs = (
        sorted(path for folder in folders for path in folder.rglob(pattern))
        for pattern in ("*.html", "*.pdf")
    )
    if not html or not pdfs:
        sys.exit("install postgresql-doc-15 and debian-reference-en, or name other folders")
    report = Report("Documents")
    measure_html(report, html)
    for path in pdfs:
        measure_pdf(report, path)
    measure_growth(report)
    measure_front_matter(report)
    measure_reading(report, pdfs[0])
    report.finish()


if __name__ == "__main__":
    main()
