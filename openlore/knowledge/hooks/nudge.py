"""The hook after a tool call: now and then, a reminder to store what was learned.

It also hands over recalled entries to agents that take no context at the prompt.
"""

import os
import time
from contextlib import suppress

from openlore.knowledge.files import read_text
from openlore.knowledge.hooks.events import HookEvent

EVERY = 20
AT_MOST = 3
_KEEP_SECONDS = 30 * 24 * 3600
_REMINDER = (
    "If this session has turned up something that the code does not show (the cause of a bug, a "
    "convention, a decision and its reason), the lore server's store_knowledge tool keeps it for "
    "later sessions, and negate_knowledge retires an entry that proved wrong. Whether an entry "
    "goes to a shared level is the user's choice."
)


def respond(event: HookEvent) -> str:
    context = "" if event.takes_context_at_prompt else _take_recalled(event)
    calls = _count_call(event.state_file("calls"))
    if calls % EVERY == 0 and calls <= EVERY * AT_MOST:
        context += _REMINDER
    return event.context_output(context, at_prompt=False)


def _take_recalled(event: HookEvent) -> str:
    """What the recall hook left for this session. Of parallel calls, only one gets it."""
    path = event.state_file("recalled")
    try:
        text = read_text(path)
        os.unlink(path)
    except FileNotFoundError:
        return ""
    return text or ""


def _count_call(path: str) -> int:
    """Count a call as one appended byte, so that parallel calls each get their own number."""
    with open(path, "ab", buffering=0) as counter:
        counter.write(b".")
        calls = os.lseek(counter.fileno(), 0, os.SEEK_CUR)
    if calls == 1:
        for other in os.scandir(os.path.dirname(path)):
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > _KEEP_SECONDS:
                    os.unlink(other)
    return calls
