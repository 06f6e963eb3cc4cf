"""What the docs lack, from a real server's audit log."""

import csv
import io
import json
import subprocess

from openlore.access.usage import count_usage
from openlore.web.insights import as_csv
from openlore.web.reader.content import insights
from support.commands import view_of
from support.daemon import OPENLORE, Daemon, wait_until
from support.http import fetch


def test_the_command_reports_on_every_protocol(tmp_path):
    (tmp_path / "docs").mkdir()
    pages = {"a.md": "# Apples\n\n[b](b.md) [gone](gone.md)", "b.md": "# Pears", "c.md": "# Plums"}
    for name, text in pages.items():
        (tmp_path / "docs" / name).write_text(text)
    with Daemon(tmp_path, tmp_path / "docs", "--readonly=false") as daemon:
        wait_until(lambda: daemon.ssh("search apples").returncode == 0)
        daemon.ssh("search 'kubernetes ingress'; search how to set up ingress kubernetes")
        daemon.ssh("cat a.md deploy.md; ls /docs/deploy.md; cat later.md; echo x > later.md")
        params = {"name": "fetch", "arguments": {"id": "/docs/deploy.md"}}
        fetch(daemon, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        for path in ("/search?q=zebras", "/search?q=zeb&suggest=1", "/lore/docs/b.md"):
            fetch(daemon, path)

    def report(*flags):
        command = [*OPENLORE, "insights", *flags]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    found = json.loads(report("--json", "--since", "1h"))
    assert [(each["count"], len(each["similar"])) for each in found["searches"]] == [(2, 1), (1, 0)]
    assert found["searches"][1]["query"] == "zebras"
    assert [(each["path"], each["count"]) for each in found["missing"]] == [("/docs/deploy.md", 2)]
    assert {each["path"] for each in found["most_read"]} == {"/docs/a.md", "/docs/b.md"}
    assert found["never_read"] == ["/docs/c.md", "/docs/later.md"]
    assert found["broken_links"] == [{"path": "/docs/a.md", "line": 3, "target": "gone.md"}]
    assert "/docs/a.md:3  gone.md" in report()


def test_only_the_period_and_what_is_visible_are_counted():
    def line(day, name):
        time = f"2026-01-0{day}T00:00:00.000Z"
        return json.dumps({"time": time, "identity": name, "read": [f"/{day}"]}).encode()

    lines = [line(4, "ada"), b'{"time": "cut", "read": [', line(3, "bob"), line(1, "ada")]
    usage = count_usage(lines, 1767312000, lambda entry: entry["identity"] == "ada" and entry)
    assert usage.read.counts == {"/4": 1}


def test_reads_outside_the_view_are_left_out(tmp_path):
    (tmp_path / "a.md").touch()
    read = [("/hr/pay.md", 9, ""), ("/docs/a.md", 1, "")]
    assert insights(view_of(tmp_path), [], [], read, 9)["most_read"] == [
        {"path": "/docs/a.md", "count": 1}
    ]


def test_no_cell_of_the_export_is_a_formula(tmp_path):
    queries = ["=1+1", " +cmd", "-x", "@SUM(A1)", "\t=2", "a;=3", 'b,"=4"', "plain"]
    text = as_csv(insights(view_of(tmp_path), [(query, 1, "") for query in queries], [], [], 9))
    for separator in ",;":
        rows = list(csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=separator))
        assert len(rows) > 5
        assert not [cell for row in rows for cell in row if cell.strip()[:1] in set("=+-@")]
