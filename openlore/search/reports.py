"""How a command learns from the daemon where an index is, and what has changed since its build."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from openlore.base.config.settings import FileRules
from openlore.vfs.folder import FolderSource

REPORT_VERB = "index"
STATUS_VERB = "index-status"


@attrs.frozen
class IndexStatus:
    """One index of a whole folder. It is wider than a view: never show what is not in the view."""

    #: The directory that the builder filled. It never changes; a new build has a new name.
    directory: str
    #: Files and directories, relative to the folder's root, that may differ from the index.
    changed: Sequence[str]
    #: False if `changed` may be incomplete, or the source's rules are not those of the index.
    watched: bool

    def to_json(self) -> list[Any]:
        return [self.directory, self.changed, self.watched]


Ask = Callable[[str, FolderSource], IndexStatus | None]


def rules_as_json(rules: FileRules) -> list[list[str]]:
    return [list(rules.allowed), list(rules.denied), list(rules.ignore)]


def reports_from(ask: Callable[[str, Any], tuple[Any, bytes]], refusal: type[Exception]) -> Ask:
    """`reports_from(host.ask, Refusal)(kind, source)` is None while there is no such index."""

    def report(kind: str, source: FolderSource) -> IndexStatus | None:
        try:
            answer, _ = ask(REPORT_VERB, [kind, source.root.path, rules_as_json(source.rules)])
        except (refusal, OSError):
            return None
        return None if answer is None else IndexStatus(*answer)

    return report


def no_reports(kind: str, source: FolderSource) -> None:
    return None
