"""The JSON lines that a `skills` subcommand prints."""

from collections.abc import Iterable
from typing import Any

from attrs import asdict

from openlore.commands.context import Context
from openlore.commands.reading._common import print_json
from openlore.documents.conventions.findings import Finding
from openlore.documents.conventions.skills import Remote

_FAILURES = ("rejected", "invalid", "degraded", "conflict", "unsupported")


class Report:
    """Prints records, counts them, and ends with a `result`."""

    def __init__(self, context: Context, operation: str, path: str) -> None:
        self.path = path
        self.errors = 0
        self._context = context
        self._operation = operation
        self._warnings = 0
        self._collections = 0

    def record(self, kind: str, path: str, /, **fields: Any) -> None:
        """Print one line whose `type` is `kind`."""
        self._collections += kind == "collection"
        print_json(self._context, {"type": kind, "path": path, **fields})

    def findings(self, path: str, findings: Iterable[Finding]) -> None:
        """Print a line for each finding about one file."""
        for finding in findings:
            self.errors += finding.severity == "error"
            self._warnings += finding.severity == "warning"
            self.record("finding", path, **asdict(finding))

    def remote(self, folder: str, remote: Remote, status: str) -> None:
        """Print where the skill in `folder` comes from."""
        fields = asdict(remote)
        self.record("remote", folder, remote_path=fields.pop("path"), **fields, status=status)

    def finish(self, status: str) -> int:
        """Print the result, and return the command's exit status."""
        self.record(
            "result",
            self.path,
            operation=self._operation,
            status=status,
            collections=self._collections,
            errors=self.errors,
            warnings=self._warnings,
        )
        return 1 if status in _FAILURES else 0
