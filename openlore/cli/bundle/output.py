"""What the user sees of a build, and how its result is put in place."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_IMODE

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from openlore.base.errors import ConfigError
from openlore.base.files import atomic_file


@contextmanager
def build_folder() -> Iterator[tuple[Path, Callable[[str], None]]]:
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


def check_writable(output: Path) -> None:
    """Raise `ConfigError` before a build if its result could not be written to `output`."""
    if output.is_dir():
        raise ConfigError(f"cannot write {output}: it is a folder")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise ConfigError(f"cannot write {output}: {error.strerror}") from None


def install(built: Path, output: Path) -> None:
    """Copy `built` to `output` atomically, so that a failure leaves an earlier file as it was."""
    with (
        built.open("rb") as source,
        atomic_file(output, mode=S_IMODE(built.stat().st_mode)) as file,
    ):
        shutil.copyfileobj(source, file)


def describe(output: Path) -> str:
    return f"{output} ({output.stat().st_size / 1e6:.1f} MB)"
