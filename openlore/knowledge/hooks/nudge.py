"""After tool calls: now and then, a reminder to store what was learned."""

import json
import os
import re
import time
from contextlib import suppress

from openlore.knowledge.files import Json, make_parent, user_path
from openlore.knowledge.hooks import text_of

EVERY = 20
AT_MOST = 3
_KEEP_SECONDS = 30 * 24 * 3600
_REMINDER = (
    "If this session has turned up something that the code does not show (the cause of a bug, a "
    "convention, a decision and its reason), the lore server's store_knowledge tool keeps it for "
    "later sessions, and negate_knowledge retires an entry that proved wrong. Whether an entry "
    "goes to a shared level is the user's choice."
)


def respond(event: Json) -> str:
    calls = _count_call(text_of(event, "session_id"))
    if calls % EVERY or calls > EVERY * AT_MOST:
        return ""
    output = {"hookEventName": "PostToolUse", "additionalContext": _REMINDER}
    return json.dumps({"hookSpecificOutput": output}) + "\n"


def _count_call(session: str) -> int:
    """A byte for each call. Appending is atomic, so parallel calls each get their own number."""
    name = re.sub(r"[^A-Za-z0-9-]", "_", session)[:100] or "unnamed"
    path = make_parent(user_path("STATE", "nudges", name))
    with open(path, "ab", buffering=0) as tally:
        tally.write(b".")
        calls = os.lseek(tally.fileno(), 0, os.SEEK_CUR)
    if calls == 1:
        for other in os.scandir(os.path.dirname(path)):
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > _KEEP_SECONDS:
                    os.unlink(other)
    return calls
