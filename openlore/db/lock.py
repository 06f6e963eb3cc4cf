"""One server at a time writes under a `data_dir`."""

import os
from pathlib import Path
from typing import IO

from openlore.base.errors import ConfigError


def lock_data_dir(data_dir: Path) -> IO[bytes]:
    """Held until the file is closed. A second server would take staged files for litter."""
    file = (data_dir / "lock").open("wb")
    if os.name != "posix":
        return file
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise ConfigError(f"another server is writing to {data_dir}; use --data-dir") from None
    return file
