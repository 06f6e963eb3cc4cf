"""Ingesting a site of over 1,000 pages, beside `wget -r`, and refreshing it with no change.

The site is PostgreSQL's manual (Debian: postgresql-doc-15), or the folder that
OPENLORE_BENCHMARK_SITE names, served on loopback by another process.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Report, free_ports, race, run, wait_until

_MANUAL = "/usr/share/doc/postgresql-doc-15/html"


def main() -> None:
    site = Path(os.environ.get("OPENLORE_BENCHMARK_SITE", _MANUAL))
    if not site.is_dir():
        sys.exit(f"{site} is missing: install postgresql-doc-15, or set OPENLORE_BENCHMARK_SITE")
    report = Report(f"Ingesting {len(list(site.rglob('*.html')))} pages")
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}/"
    serve = [sys.executable, "-u", "-m", "http.server", "-b", "127.0.0.1", "-d", site, str(port)]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")

        def openlore(data_dir: str, *words: str) -> None:
            run([sys.executable, "-m", "openlore", *words, "--data-dir", data_dir])

        def ingest() -> None:
            openlore(tempfile.mkdtemp(dir=folder), "ingest", "web", url)

        def wget() -> None:
            target = tempfile.mkdtemp(dir=folder)
            # Status 8 is for a link that leads nowhere.
            run(["wget", "-q", "-r", "-l", "inf", "-P", target, url], statuses=(0, 8))

        with log.open("wb") as file, subprocess.Popen(serve, stdout=file, stderr=file) as server:
            try:
                wait_until(log.read_text)
                times = race({"openlore": ingest, "wget": wget}, rounds=3)
                report.compare("first ingest", times, "openlore", "wget", at_most=3)
                openlore(f"{folder}/kept", "ingest", "web", url)
                bodies = log.read_text().count('" 200 ')
                update = {"refresh": lambda: openlore(f"{folder}/kept", "sources", "update")}
                times |= race(update, rounds=1, warm_up=0)
                report.compare("refresh with no change", times, "refresh", "wget")
                bodies = log.read_text().count('" 200 ') - bodies
                report.figure("bodies that the refresh downloaded", bodies, "", at_most=0)
            finally:
                server.terminate()
    report.finish()


if __name__ == "__main__":
    main()
