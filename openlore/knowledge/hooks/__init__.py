"""The hooks that coding agents run. Whatever happens, a hook ends soon and with status 0."""

import _thread
import json
import os
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from openlore.knowledge.hooks.events import HookEvent

#: For each hook, the seconds after which it gives up.
HOOKS = {"recall": 4.0, "nudge": 2.0, "capture": 1.2}


def run_hook(arguments: Sequence[str]) -> NoReturn:
    """Run `NAME [--agent AGENT]` on the event at standard input, and end the process.

    The hook's module has a function `respond`, from the `HookEvent` to the text to print.
    """
    name = arguments[0] if arguments else ""
    try:
        if name not in HOOKS:
            raise ValueError(f"the hooks are {', '.join(HOOKS)}")
        _thread.start_new_thread(_give_up_after, (HOOKS[name], name))
        # Not sys.stdin: it decodes by the locale, and holds a lock while it waits.
        with open(0, "rb", buffering=0, closefd=False) as stdin:
            fields = json.loads(stdin.readall().decode("utf-8-sig", "replace"))
        if not isinstance(fields, dict):
            raise ValueError("expected a JSON object on standard input")
        event = HookEvent(fields, arguments[-1].removeprefix("--agent=") if arguments[1:] else "")
        if not event.is_duplicate:
            output = import_module(f"{__name__}.{name}").respond(event).encode(errors="replace")
            while output:
                output = output[os.write(1, output) :]
    except Exception as error:
        _log_failure(name, error)
    # A model may still be loading in a thread, which must not hold up the agent.
    os._exit(0)


def _give_up_after(seconds: float, name: str) -> None:
    time.sleep(seconds)
    _log_failure(name, f"gave up after {seconds:g} s")
    os._exit(0)


def _log_failure(name: str, cause: object) -> None:
    """Write to standard error and to hooks.log, since agents seldom show the former."""
    from contextlib import suppress

    from openlore.knowledge.files import append_log

    line = f"lore hook {name}: {cause}\n"
    with suppress(OSError):
        os.write(sys.stderr.fileno(), line.encode(errors="replace"))
    with suppress(OSError):
        append_log("hooks.log", time.strftime("%Y-%m-%dT%H:%M:%SZ ", time.gmtime()) + line)
