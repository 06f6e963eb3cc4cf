import json

import pytest

from support.commands import run_script, view_of
from support.team import write_tree

GUIDE = """\
---
owner: Ops
---
# Guide

## Rate limits

Ten a second.

### Errors

Status 429.

## Tokens

### Errors

Status 401.
"""


@pytest.fixture
def run(tmp_path):
    numbers = "".join(f"{n}\n" for n in range(1, 1501))
    write_tree(tmp_path, {"guide.md": GUIDE, "sub/numbers.txt": numbers})
    return lambda script, stdin=None: run_script(script, stdin, view_of(tmp_path))


def objects(outcome):
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def test_outline_gives_ranges_that_read_range_takes(run):
    found = objects(run("outline --json -d 2 ."))
    assert [(each["heading"], each["start_line"], each["end_line"]) for each in found] == [
        ("Guide", 4, 18),
        ("Rate limits", 6, 13),
        ("Tokens", 14, 18),
    ]
    for each in found:
        text = run("read-range {path} {start_line} {end_line}".format(**each)).stdout
        assert len(text) == each["bytes"]


@pytest.mark.parametrize("heading", ["'Rate limits'", "RATE LIMITS", "rate-limits", "limit"])
def test_section_takes_a_heading_as_people_type_it(run, heading):
    assert run(f"section guide.md {heading}").stdout == run("sed -n 6,13p guide.md").stdout


def test_section_chooses_among_equal_headings(run):
    first = run("section guide.md Errors")
    assert b"429" in first.stdout
    assert b"the others are 'Errors' (16-18)" in first.stderr
    chosen = run("section -n guide.md 'Tokens > Errors'")
    assert (chosen.stdout, chosen.stderr) == (b"16:### Errors\n17:\n18:Status 401.\n", b"")


def test_a_missing_section_names_the_nearest(run):
    outcome = run("section guide.md Tokkens")
    assert (outcome.status, outcome.stdout) == (1, b"")
    assert b"the nearest: 'Tokens'" in outcome.stderr


def test_meta_reports_a_broken_file_and_goes_on(run, tmp_path):
    write_tree(tmp_path, {"bad.md": "---\na: [\n---\n"})
    outcome = run("lore meta")
    assert objects(outcome) == [{"path": "/docs/guide.md", "owner": "Ops"}]
    assert outcome.status == 1
    assert b"/docs/bad.md: front matter is not valid YAML" in outcome.stderr


def test_status_counts_the_view(run, tmp_path):
    size = sum(path.stat().st_size for path in tmp_path.rglob("*.*"))
    assert objects(run("lore status --json")) == [
        {"files": 2, "bytes": size, "index": "off", "meaning": "off"}
    ]


def test_read_range(run):
    assert run("read-range -n sub/numbers.txt 2 3").stdout == b"2:2\n3:3\n"
    assert run("read-range --start 5 sub/numbers.txt").stdout == run("seq 5 204").stdout
    assert objects(run("read-range --json sub/numbers.txt 1500 1600")) == [
        {
            "path": "/docs/sub/numbers.txt",
            "startLine": 1500,
            "endLine": 1500,
            "totalLines": 1500,
            "truncated": False,
            "lines": [{"lineNumber": 1500, "text": "1500"}],
        }
    ]


def test_read_range_says_where_its_cap_cut(run):
    outcome = run("read-range sub/numbers.txt 1 1500")
    assert outcome.stdout == run("seq 1000").stdout
    assert b"go on from line 1001" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("guide.md 99", 0), ("missing.md", 1), ("sub", 1), ("guide.md 0", 2), ("guide.md 3 2", 2)],
)
def test_read_range_statuses(run, arguments, status):
    outcome = run(f"read-range {arguments}")
    assert (outcome.stdout, outcome.status, bool(outcome.stderr)) == (b"", status, status != 0)


def test_batch_runs_each_line_apart_and_gives_the_first_failure(run):
    outcome = run("batch", b"\xef\xbb\xbfcd sub; exit 3\r\n\n# note\npwd; cat\necho no >&2\n")
    assert outcome.status == 3
    assert objects(outcome) == [
        {"index": 0, "command": "cd sub; exit 3", "exitCode": 3, "stdout": "", "stderr": ""},
        {"index": 1, "command": "pwd; cat", "exitCode": 0, "stdout": "/docs\n", "stderr": ""},
        {"index": 2, "command": "echo no >&2", "exitCode": 0, "stdout": "", "stderr": "no\n"},
    ]


def test_batch_takes_arguments(run):
    found = objects(run("ssh-batch echo 'a  b' -- 'echo c | wc -l'"))
    assert [each["stdout"] for each in found] == ["a  b\n", "1\n"]


@pytest.mark.parametrize(
    "lines", [b"", b"true\n" * 51, b"echo " + b"x" * 8192, b"echo a\ntrue && batch"], ids=len
)
def test_a_refused_batch_runs_nothing(run, lines):
    outcome = run("batch", lines)
    assert (outcome.stdout, outcome.status) == (b"", 2)
    assert outcome.stderr.startswith(b"batch: ")


def test_batch_stops_at_its_cap(run):
    outcome = run("batch", b"yes\necho never\n")
    assert (len(objects(outcome)), outcome.status) == (1, 1)
    assert b"over 1 MiB" in outcome.stderr
