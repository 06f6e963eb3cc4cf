"""What the user sees of a build, and how its result is put in place."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from openlore.base.errors import ConfigError


@contextmanager
def workshop() -> Iterator[tuple[Path, Callable[[str], None]]]:
    """A temporary folder, and a function to call as each step begins."""
    console = Console(stderr=True)
    columns = SpinnerColumn(finished_text="✓"), TextColumn("{task.description}", markup=False)
    progress = Progress(*columns, TimeElapsedColumn(), console=console)

    def finish_step() -> None:
        for task in progress.task_ids[-1:]:
            progress.update(task, completed=1)

    def say(step: str) -> None:
        finish_step()
        progress.add_task(step, total=1)

    try:
        with tempfile.TemporaryDirectory(prefix="openlore-bundle-") as folder:
            if not console.is_terminal:
                yield Path(folder).resolve(), lambda step: console.out(step, highlight=False)
                return
            with progress:
                yield Path(folder).resolve(), say
                finish_step()
    except OSError as error:
        raise ConfigError(f"{error.filename or 'cannot build'}: {error.strerror}") from None


def prepare(output: Path) -> None:
    """Fail now rather than after the build."""
    if output.is_dir():
        raise ConfigError(f"cannot write {output}: it is a folder")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise ConfigError(f"cannot write {output}: {error.strerror}") from None


def deliver(built: Path, output: Path) -> None:
    """At one stroke, so that a failure leaves an earlier file as it was."""
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".openlore-staged-") as folder:
        os.replace(shutil.copy(built, folder), output)


def describe(output: Path) -> str:
    return f"{output} ({output.stat().st_size / 1e6:.1f} MB)"
