"""Counts what a folder serves and names what it leaves out, for the operator."""

import os
import time
from collections import Counter, deque
from collections.abc import Iterable

from attrs import Factory, define

from openlore.vfs.filters import Reason
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import join
from openlore.vfs.spec import FolderMount

_MOST_SECONDS = 0.25
_MOST_NAMES = 3
_MOST_EXTENSIONS = 4


@define
class Census:
    """The result of a walk. A folder that is left out counts once, whatever it holds."""

    served: int = 0
    #: False if the walk was cut short, so that a huge folder does not delay start-up.
    complete: bool = True
    #: The paths that are left out, the shallowest first. A folder's ends in a slash.
    paths: dict[Reason, list[str]] = Factory(dict)

    @property
    def left_out(self) -> int:
        """How many files and folders are left out."""
        return sum(map(len, self.paths.values()))

    def summary(self) -> str | None:
        """One line that says what is left out and how to serve it, or None if nothing is."""
        reasons = [reason for reason in Reason if reason in self.paths]
        parts = [f"{reason.value} ({self._examples(reason)})" for reason in reasons]
        remedies = []
        if set(reasons) - {Reason.RULE, Reason.STATE}:
            remedies.append("--include PATH serves a path")
        if extensions := self._extensions():
            remedies.append(f"--also {','.join(name for name, _ in extensions[:2])} adds types")
        advice = f". {'; '.join(remedies)}" if remedies else ""
        return f"Left out: {', '.join(parts)}{advice}" if parts else None

    def _examples(self, reason: Reason) -> str:
        paths = self.paths[reason]
        if reason is Reason.TYPE and (extensions := self._extensions()):
            names = [f"{count} .{name}" for name, count in extensions]
            rest = len(paths) - sum(count for _, count in extensions)
        else:
            names, rest = paths[:_MOST_NAMES], len(paths) - _MOST_NAMES
        printable = (name if name.isprintable() else ascii(name) for name in names)
        return ", ".join(printable) + (f" and {rest} more" if rest > 0 else "")

    def _extensions(self) -> list[tuple[str, int]]:
        found = (os.path.splitext(path)[1][1:].lower() for path in self.paths.get(Reason.TYPE, ()))
        counts = Counter(name for name in found if name.isalnum())
        return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MOST_EXTENSIONS]


def take_census(folders: Iterable[FolderMount], seconds: float = _MOST_SECONDS) -> Census:
    """Walk `folders` breadth first, for at most `seconds`."""
    census, deadline = Census(), time.monotonic() + seconds
    pending = deque(
        (FolderSource(each.root, each.rules, each.subtree, each.excluded), "") for each in folders
    )
    while pending and time.monotonic() < deadline:
        source, folder = pending.popleft()
        try:
            entries = sorted(os.scandir(source.host_path(folder)), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if entry.is_symlink():
                continue
            path, is_folder = join(folder, entry.name), entry.is_dir()
            if reason := source.reason(path, is_folder):
                census.paths.setdefault(reason, []).append(path + "/" * is_folder)
            elif is_folder:
                pending.append((source, path))
            else:
                census.served += 1
    census.complete = not pending
    return census
