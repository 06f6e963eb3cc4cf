"""When each repository was last synced, and starting a sync in the background."""

import os
import sys
import time
from typing import TYPE_CHECKING, NamedTuple

from openlore.knowledge.config import Config
from openlore.knowledge.entries import iso_time
from openlore.knowledge.files import Json
from openlore.knowledge.levels import Level
from openlore.knowledge.scope import Project
from openlore.knowledge.store import Store

if TYPE_CHECKING:
    from subprocess import Popen

#: How long after one attempt another may be started unasked.
RETRY_SECONDS = 120


class SourceState(NamedTuple):
    """The outcome of the last syncs of one repository and branch."""

    source: str
    commit_sha: str | None = None
    synced_at: float | None = None
    attempted_at: float | None = None
    #: Why the last attempt failed.
    error: str | None = None

    def is_stale(self, config: Config) -> bool:
        threshold = config.sync.staleness_threshold_minutes * 60
        return self.error is not None or not _within(self.synced_at, threshold)

    def describe(self, config: Config) -> Json:
        return {
            "last_sync": iso_time(self.synced_at),
            "last_attempt": iso_time(self.attempted_at),
            "commit_sha": self.commit_sha,
            "stale": self.is_stale(config),
            "error": self.error,
        }


def _within(moment: float | None, seconds: float) -> bool:
    return moment is not None and 0 <= time.time() - moment < seconds


def state_of(store: Store, level: Level) -> SourceState:
    rows = store.execute("SELECT * FROM source_states WHERE source = ?", (level.source,)).fetchall()
    return SourceState(*rows[0]) if rows else SourceState(level.source)


def save_state(store: Store, state: SourceState) -> None:
    store.execute("INSERT OR REPLACE INTO source_states VALUES (?, ?, ?, ?, ?)", state)


def broken_files(store: Store, level: Level) -> list[str]:
    """A line for each file of the level that has a problem."""
    entries = store.select("source = ? AND problem IS NOT NULL ORDER BY path", (level.source,))
    return [f"{entry.path}: {entry.problem}" for entry in entries]


def is_sync_due(project: Project) -> bool:
    """Whether any one of the project's repositories is stale, and was not tried just now."""
    config = project.config
    pause = min(RETRY_SECONDS, max(config.sync.staleness_threshold_minutes * 60, 1))
    states = (state_of(project.store, level) for level in config.shared_levels)
    return config.sync.auto_sync and any(
        state.is_stale(config) and not _within(state.attempted_at, pause) for state in states
    )


def start_sync(config: Config) -> "Popen[bytes]":
    return start_detached(["sync", "--background"], config)


def start_embedding(config: Config, *, may_download: bool = False) -> None:
    """Have another process load the embedding model, and embed the entries that lack a vector."""
    start_detached(["embed"] if may_download else ["embed", "--background"], config)


def own_command() -> list[str]:
    """The command line that starts `lore` from this installation."""
    if getattr(sys, "frozen", False):
        return [sys.executable, "knowledge"]
    # -P: a module in the project's folder must not stand in for ours.
    return [sys.executable, "-P", "-m", "openlore.cli.knowledge"]


def start_detached(arguments: list[str], config: Config) -> "Popen[bytes]":
    """Start a `lore` command that holds none of this process's pipes, and can outlive it."""
    from subprocess import DEVNULL, Popen

    return Popen(
        [*own_command(), *arguments],
        cwd=config.root or config.owner or os.sep,
        # Or a bundle's child would use files that are removed when this process ends.
        env=os.environ | {"PYINSTALLER_RESET_ENVIRONMENT": "1"},
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
