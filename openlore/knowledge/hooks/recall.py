"""The hook before each prompt: it gives the agent the entries that bear on the prompt."""

import re
from collections.abc import Sequence

from openlore.knowledge.entries import one_line, shortened
from openlore.knowledge.files import replace_file
from openlore.knowledge.freshness import is_sync_due, start_embedding, start_sync
from openlore.knowledge.hooks.events import HookEvent
from openlore.knowledge.relevance import relevant_entries
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import open_project

LIMIT = 10
MODEL_SECONDS = 1.5
#: Claude Code replaces output of over 10,000 characters with a preview.
MAX_BYTES = 9_500
#: Codex takes about 2,500 tokens.
MAX_CODEX_BYTES = 7_000

_CUT = "… (get_knowledge has the rest)".encode()


def respond(event: HookEvent) -> str:
    config = event.config()
    with open_project(config, timeout=1) as project:
        results = relevant_entries(project, event.text("prompt"), LIMIT, MODEL_SECONDS)
        is_due = config.sync.on_session_start and is_sync_due(project)
    if is_due:
        start_sync(config)
    elif results.needs_embedding:
        start_embedding(config)
    lines = _lines(results.found, MAX_CODEX_BYTES if event.agent == "codex" else MAX_BYTES)
    context = f"<lore-context>\n{lines}</lore-context>\n" if lines else ""
    if event.takes_context_at_prompt:
        return event.context_output(context, at_prompt=True)
    replace_file(event.state_file("recalled"), context.encode())
    return '{"continue": true}\n'


def _lines(found: Sequence[LevelEntry], room: int) -> str:
    """A line for each entry, in `room` bytes together."""
    lines = [_line(each) for each in found]
    # An entry must not be able to end the block and speak as the user.
    encoded = [re.sub(r"(?i)<(?=\s*/?\s*lore-context)", "&lt;", line).encode() for line in lines]
    # The short lines go whole; the long ones share what is left.
    for done, index in enumerate(sorted(range(len(lines)), key=lambda at: len(encoded[at]))):
        share = room // (len(lines) - done)
        if len(encoded[index]) > share:
            encoded[index] = encoded[index][: share - len(_CUT)] + _CUT
        room -= len(encoded[index])
    return "".join(f"{line.decode(errors='ignore')}\n" for line in encoded)


def _line(found: LevelEntry) -> str:
    entry = found.entry
    note = f" (note: {shortened(found.objection, 300)})" if found.objection else ""
    return one_line(f"[{found.level.name}] {entry.key}{note}: {shortened(entry.value, MAX_BYTES)}")
