"""Python's recursion limit, raised only while a shell needs it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

#: Python frames for one level of a script's nesting, with room for compound commands in between.
FRAMES_PER_LEVEL = 60

_lock = threading.Lock()
_users = 0
_original = 0


@contextmanager
def room_to_nest(levels: int) -> Iterator[None]:
    """Allow `levels` of shell nesting. The limit is shared, so the last to leave restores it."""
    global _users, _original
    with _lock:
        if not _users:
            _original = sys.getrecursionlimit()
        _users += 1
        sys.setrecursionlimit(max(sys.getrecursionlimit(), FRAMES_PER_LEVEL * levels))
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                sys.setrecursionlimit(_original)
