"""Claude Code's transcript as plain text with no secrets.

The format is not a documented one, so whatever is not understood is passed over.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from openlore.base.redaction import mask_likely_secrets
from openlore.knowledge.entries import shortened, without_controls
from openlore.knowledge.errors import KnowledgeError

_MAX_SPEECH = 4000
_MAX_TOOL = 300
# What we recalled, and what Claude Code added, was not learned in this session.
_INJECTED = re.compile(r"<(lore-context|system-reminder)>.*?(?:</\1>|\Z)", re.S)


def read_turns(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as lines:
            return [turn for line in lines for turn in _turns_in(line)]
    except OSError as error:
        raise KnowledgeError(f"cannot read the transcript {path}: {error.strerror}") from None


def windows(turns: list[str], size: int) -> Iterator[str]:
    """Stretches of about `size` characters, the latest first: conclusions come at the end."""
    held: list[str] = []
    for turn in (shortened(each, size) for each in reversed(turns)):
        if sum(map(len, held)) + len(turn) > size:
            yield "\n".join(reversed(held))
            held = []
        held.append(turn)
    if held:
        yield "\n".join(reversed(held))


def _turns_in(line: str) -> Iterator[str]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return
    match record:
        case {"isMeta": True}:
            pass
        case {"type": "user" | "assistant" as role, "message": {"content": content}}:
            for label, text, length in _parts(role, content):
                # Cut last: half a secret would no longer be recognised.
                if text := mask_likely_secrets(_INJECTED.sub("", text[: 50 * length])).strip():
                    yield f"{label}: {without_controls(shortened(text, length))}"


def _parts(role: str, content: Any) -> Iterator[tuple[str, str, int]]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"type": "text", "text": str(text)}:
                yield role, text, _MAX_TOOL if role == "result" else _MAX_SPEECH
            case {"type": "tool_use", "name": str(name), "input": dict(given)}:
                subject = given.get("command") or given.get("file_path") or ""
                yield "tool", f"{name} {subject}", _MAX_TOOL
            case {"type": "tool_result", "content": result}:
                yield from _parts("result", result)
