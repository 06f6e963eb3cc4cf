"""The entry point of the executable."""

import os
import runpy
import sys
from contextlib import suppress

from openlore.base.children import RUN_MODULE
from openlore.base.files import try_lock
from openlore.cli import main as cli


def main() -> None:
    if sys.argv[1:2] == [RUN_MODULE] and sys.argv[2:]:
        module = sys.argv[2]
        del sys.argv[1:3]
        runpy.run_module(module, run_name="__main__")
        return
    from openlore.base.config.bundled import payload_folder
    from openlore.cli.bundle.contents import Contents

    _restore_library_path()
    _keep_from_cleaners(sys.prefix)
    if payload := payload_folder():
        contents = Contents.read(payload)
        contents.complete(contents.roots_in(payload))
    cli.main()


def _restore_library_path() -> None:
    """Hooks and git must get the system's libraries, not those that the loader unpacked."""
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if (original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
            os.environ["LD_LIBRARY_PATH"] = original


def _keep_from_cleaners(folder: str) -> None:
    """systemd deletes old files from /tmp, except in a folder that is locked."""
    if sys.platform == "linux":
        with suppress(OSError):
            try_lock(os.open(folder, os.O_RDONLY), shared=True)
