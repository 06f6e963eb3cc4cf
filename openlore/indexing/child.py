"""What the background processes share. Each reads its order as one line of JSON on stdin.

It answers in lines of JSON. The line `{"problem": CAUSE}` ends it with a cause fit for any caller.
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any


def say(**message: object) -> None:
    """Send one line to the daemon."""
    print(json.dumps(message), flush=True)


def run(work: Callable[[dict[str, Any]], None], *expected: type[Exception]) -> None:
    """Read the order and do the work. An `OSError` or an `expected` error is a problem."""
    # Ctrl-C at the daemon's terminal is the daemon's to handle.
    os.setpgid(0, 0)
    problems: tuple[type[Exception], ...] = (OSError, *expected)
    try:
        if line := sys.stdin.readline():
            work(json.loads(line))
    except BrokenPipeError:
        os._exit(1)
    except problems as error:
        say(problem=getattr(error, "strerror", None) or str(error))
        sys.exit(1)
