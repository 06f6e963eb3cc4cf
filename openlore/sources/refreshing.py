"""The program that a server runs to fetch what is due, so that no fetch runs in the daemon.

It reads a `Task` as one line of JSON, ends when its stdin does, and prints a line for each failure.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from attrs import evolve, frozen

from openlore.base.children import end_with_parent
from openlore.base.config.limits import Limits
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError, Refusal
from openlore.base.files import locked
from openlore.sources.catalogue import Catalogue, open_catalogue
from openlore.sources.fetching import fetch, refresh
from openlore.sources.model import GIT, IngestedSource


@frozen
class Task:
    data_dir: str
    database: str | None
    limits: Limits
    #: The ids of the sources to fetch.
    sources: list[str]


def run(task: Task) -> None:
    settings = Settings(data_dir=Path(task.data_dir), database=task.database, limits=task.limits)
    catalogue = open_catalogue(settings)
    catalogue.make_folder()
    # Several servers, such as one `openlore mcp` for each agent, may share the folder.
    with suppress(BlockingIOError), locked(catalogue.folder / "refresh.lock", wait=False):
        for wanted in task.sources:
            for source in (each for each in catalogue.wanted() if each.id == wanted):
                try:
                    _fetch(catalogue, source)
                except Refusal as refusal:
                    print(f"cannot fetch the source {source.name}: {refusal}", flush=True)


def _fetch(catalogue: Catalogue, source: IngestedSource) -> None:
    if catalogue.lacks_copy(source):
        exact = evolve(source, ref=source.revision) if source.type == GIT else source
        fetch(catalogue, exact, may_shrink=True, as_revision=source.revision)
        catalogue.catch_up()
    elif source.is_due(time.time()):
        if not source.is_pending:
            # So that other nodes leave it to this one.
            source = catalogue.update(source, attempted=time.time())
        refresh(catalogue, source)


def main() -> None:
    task = msgspec.json.decode(sys.stdin.buffer.readline(), type=Task)
    end_with_parent()
    os.nice(10)
    try:
        run(task)
    except (OSError, ConfigError) as error:
        print(f"cannot refresh the sources: {error}")


if __name__ == "__main__":
    main()
