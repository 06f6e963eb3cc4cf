"""Settings of the whole process, for one that is only a server."""

import ctypes
import gc
import resource
import sys
from contextlib import suppress

from openlore.base.children import MMAP_THRESHOLD, TRIM_THRESHOLD

_THREAD_SWITCH_SECONDS = 0.0005
_YOUNG_OBJECTS = 5000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    _raise_open_file_limit()
    # After each system call, the reactor may wait this long for a thread that is computing.
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    # Nearly all that a command allocates is freed when it ends, without the collector.
    gc.set_threshold(_YOUNG_OBJECTS)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, MMAP_THRESHOLD)
        mallopt(_M_TRIM_THRESHOLD, TRIM_THRESHOLD)


def _raise_open_file_limit() -> None:
    """Allow up to 65,536 descriptors: the usual 1,024 are fewer than the allowed connections."""
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
