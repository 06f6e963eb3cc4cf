"""Claude Code's hooks. Whatever happens, one ends soon and with status 0."""

import _thread
import json
import os
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openlore.knowledge.config import Config

#: For each hook, its event and the seconds after which it gives up.
HOOKS = {
    "recall": ("UserPromptSubmit", 4.0),
    "nudge": ("PostToolUse", 2.0),
    "capture": ("SessionEnd", 1.2),
}


def run_hook(arguments: Sequence[str]) -> None:
    """The hook's module has a function `respond`, from the input object to the text to print."""
    name = arguments[0] if arguments else ""
    try:
        if name not in HOOKS:
            raise ValueError(f"the hooks are {', '.join(HOOKS)}")
        _thread.start_new_thread(_give_up_after, (HOOKS[name][1], name))
        # Not sys.stdin: it decodes by the locale, and holds a lock while it waits.
        with open(0, "rb", buffering=0, closefd=False) as stdin:
            event = json.loads(stdin.readall().decode("utf-8-sig", "replace"))
        if not isinstance(event, dict):
            raise ValueError("expected a JSON object on standard input")
        output = import_module(f"{__name__}.{name}").respond(event).encode(errors="replace")
        while output:
            output = output[os.write(1, output) :]
    except Exception as error:
        _complain(name, error)


def text_of(event: dict[str, Any], field: str) -> str:
    value = event.get(field)
    return value if isinstance(value, str) else ""


def config_of(event: dict[str, Any]) -> "Config":
    """The settings of the agent's project, even if it has changed into a folder outside it."""
    from openlore.knowledge.config import config_at

    return config_at(text_of(event, "cwd") or os.curdir, os.environ.get("CLAUDE_PROJECT_DIR"))


def _give_up_after(seconds: float, name: str) -> None:
    time.sleep(seconds)
    _complain(name, f"gave up after {seconds:g} s")
    os._exit(0)


def _complain(name: str, cause: object) -> None:
    """Claude Code shows standard error only when debugging, so there is a log too."""
    from contextlib import suppress

    from openlore.knowledge.files import append_log

    line = f"lore hook {name}: {cause}\n"
    with suppress(OSError):
        os.write(sys.stderr.fileno(), line.encode(errors="replace"))
    with suppress(OSError):
        append_log("hooks.log", time.strftime("%Y-%m-%dT%H:%M:%SZ ", time.gmtime()) + line)
