"""Before each prompt: the entries that bear on it."""

import re
from collections.abc import Sequence

from openlore.knowledge.entries import one_line, shortened
from openlore.knowledge.files import Json
from openlore.knowledge.freshness import is_sync_due, start_sync
from openlore.knowledge.hooks import config_of, text_of
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import open_project
from openlore.knowledge.search import search

LIMIT = 10
MODEL_SECONDS = 1.5
#: Claude Code replaces output of over 10,000 characters with a preview.
MAX_BYTES = 9_500


def respond(event: Json) -> str:
    config = config_of(event)
    with open_project(config, timeout=1) as project:
        found, _, is_behind = search(project, text_of(event, "prompt"), LIMIT, hurry=MODEL_SECONDS)
        is_due = is_sync_due(project) or (is_behind and config.sync.auto_sync)
    if is_due and config.sync.on_session_start:
        start_sync(config)
    return f"<lore-context>\n{_lines(found)}</lore-context>\n" if found else ""


def _lines(found: Sequence[LevelEntry]) -> str:
    lines = [_line(each) for each in found]
    # An entry must not be able to end the block and speak as the user.
    encoded = [re.sub(r"(?i)<(?=\s*/?\s*lore-context)", "&lt;", line).encode() for line in lines]
    # The short lines go whole; the long ones share what is left.
    room = MAX_BYTES
    for done, index in enumerate(sorted(range(len(lines)), key=lambda at: len(encoded[at]))):
        share = room // (len(lines) - done)
        if len(encoded[index]) > share:
            encoded[index] = encoded[index][: share - 3] + "…".encode()
        room -= len(encoded[index])
    return "".join(f"{line.decode(errors='ignore')}\n" for line in encoded)


def _line(found: LevelEntry) -> str:
    entry = found.entry
    note = f" (note: {shortened(found.objection, 300)})" if found.objection else ""
    return one_line(f"[{found.level.name}] {entry.key}{note}: {shortened(entry.value, MAX_BYTES)}")
