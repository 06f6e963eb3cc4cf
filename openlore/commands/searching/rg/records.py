"""ripgrep's output for programs: `--json`, and the totals of `--stats`."""

from __future__ import annotations

import base64
import json
from typing import Any

import attrs

from openlore.base.text import encode, is_utf8
from openlore.commands.searching._common import Output
from openlore.commands.searching.rg.results import Passage, Subject, Totals


class JsonPrinter:
    """Writes the `begin`, `match`, `context`, `end` and `summary` records."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._subject: Subject | None = None
        self.bytes_printed = 0

    def passage(self, subject: Subject, passage: Passage) -> None:
        path = _data(encode(subject.name))
        if subject is not self._subject:
            self._subject = subject
            self._record("begin", {"path": path})
        submatches = [
            {"match": _data(found[0]), "start": found.start(), "end": found.end()}
            for found in passage.matches
        ]
        fields = {
            "path": path,
            "lines": _data(passage.text),
            "line_number": passage.number,
            "absolute_offset": passage.offset,
            "submatches": submatches,
        }
        self._record("match" if passage.selected else "context", fields)

    def end(self, subject: Subject, totals: Totals) -> None:
        path = _data(encode(subject.name))
        self._record(
            "end", {"path": path, "binary_offset": subject.nul_offset, "stats": _stats(totals)}
        )

    def summary(self, totals: Totals, seconds: float) -> None:
        fields = {"elapsed_total": _duration(seconds), "stats": _stats(totals)}
        self._record("summary", fields, sort_keys=True)

    def _record(self, kind: str, fields: dict[str, Any], sort_keys: bool = False) -> None:
        record = {"type": kind, "data": fields}
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys)
        line = text.encode() + b"\n"
        self.bytes_printed += len(line)
        self._output.write(line)


def _data(data: bytes) -> dict[str, str]:
    return {"text": data.decode()} if is_utf8(data) else {"bytes": base64.b64encode(data).decode()}


def _duration(seconds: float) -> dict[str, Any]:
    return {"secs": int(seconds), "nanos": int(seconds % 1 * 1e9), "human": f"{seconds:.6f}s"}


def _stats(totals: Totals) -> dict[str, Any]:
    counts = attrs.asdict(totals)
    return {"elapsed": _duration(counts.pop("seconds")), **counts}


def describe_totals(totals: Totals, seconds: float) -> bytes:
    return f"""
{totals.matches} matches
{totals.matched_lines} matched lines
{totals.searches_with_match} files contained matches
{totals.searches} files searched
{totals.bytes_printed} bytes printed
{totals.bytes_searched} bytes searched
{totals.seconds:.6f} seconds spent searching
{seconds:.6f} seconds
""".encode()
