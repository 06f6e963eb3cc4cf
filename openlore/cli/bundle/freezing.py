"""Runs PyInstaller."""

import os
import shutil
import subprocess
from collections import deque
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import openlore
from openlore.base.children import child_command, is_frozen
from openlore.base.errors import ConfigError

# How PyInstaller's log begins each phase, and what the user is told.
_PHASES = {
    "Running Analysis": "Finding the runtime's modules",
    "Looking for dynamic libraries": "Finding its native libraries",
    "Building PYZ (": "Compiling",
    "Building PKG (": "Compressing",
}
_SPEC = "from openlore.cli.bundle.recipe import build\n\nbuild(SPECPATH)\n"
_ENTRY = "from openlore.cli.frozen import main\n\nmain()\n"
_LOG_LINES_SHOWN = 15


def require_pyinstaller() -> None:
    if is_frozen():
        raise ConfigError("an executable cannot build another: use an installed openlore[bundle]")
    if find_spec("PyInstaller") is None:
        raise ConfigError("PyInstaller is missing: install OpenLore with its `bundle` extra")


def freeze(work: Path, say: Callable[[str], None]) -> Path:
    """Build the executable in the folder `work`, with any payload there, and return its path."""
    require_pyinstaller()
    # PyInstaller cannot follow an editable install, but finds a copy beside the entry script.
    package = Path(openlore.__file__).parent
    shutil.copytree(package, work / "openlore", ignore=shutil.ignore_patterns("__pycache__"))
    (work / "entry.py").write_text(_ENTRY)
    (work / "openlore.spec").write_text(_SPEC)
    say("Starting PyInstaller")
    log: deque[str] = deque(maxlen=_LOG_LINES_SHOWN)
    with subprocess.Popen(
        [*child_command("PyInstaller"), "--noconfirm", "openlore.spec"],
        cwd=work,
        env={**os.environ, "PYINSTALLER_CONFIG_DIR": str(work / "cache")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            log.append(line)
            for mark, phase in _PHASES.items():
                if mark in line and "completed" not in line:
                    say(phase)
    if process.returncode:
        raise ConfigError(f"PyInstaller failed. Its log ends:\n{''.join(log).rstrip()}")
    return work / "dist" / "openlore"
