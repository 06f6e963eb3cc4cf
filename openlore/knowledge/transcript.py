"""Reads a coding agent's transcript as plain text with secrets masked.

No agent documents its format, so whatever is not understood is passed over.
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
# What we recalled, and what the agent added, was not learned in this session.
_INJECTED = re.compile(
    r"<(lore-context|system-reminder|environment_context|user_instructions|INSTRUCTIONS)>.*?(?:</\1>|\Z)",
    re.S,
)


def read_turns(path: str) -> list[str]:
    """A line of text for each message, tool call and result, oldest first."""
    try:
        with open(path, "rb") as file:
            records = map(_parsed, file)
            # Older versions of Gemini CLI write one JSON object over many lines.
            if file.peek().partition(b"\n")[0].strip() == b"{":
                records = map(_parsed, [file.read()])
            # Gemini CLI writes a message again whenever it gains a tool call.
            return list(dict.fromkeys(turn for record in records for turn in _turns_in(record)))
    except OSError as error:
        raise KnowledgeError(f"cannot read the transcript {path}: {error.strerror}") from None


def windows(turns: list[str], size: int) -> Iterator[str]:
    """Join turns into texts of about `size` characters, latest first: conclusions come last."""
    held: list[str] = []
    for turn in (shortened(each, size) for each in reversed(turns)):
        if sum(map(len, held)) + len(turn) > size:
            yield "\n".join(reversed(held))
            held = []
        held.append(turn)
    if held:
        yield "\n".join(reversed(held))


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def _turns_in(record: Any) -> Iterator[str]:
    match record:
        case {"isMeta": True}:
            pass
        case {"messages": list(messages)}:
            yield from (turn for message in messages for turn in _turns_in(message))
        # In order: Claude Code, Cursor, Codex, Gemini CLI.
        case (
            {"type": "user" | "assistant" as role, "message": {"content": content}}
            | {"role": "user" | "assistant" as role, "message": {"content": content}}
            | {
                "payload": {
                    "type": "message",
                    "role": "user" | "assistant" as role,
                    "content": content,
                }
            }
            | {"type": "user" | "gemini" as role, "content": content}
        ):
            for label, text, length in _parts(role.replace("gemini", "assistant"), content):
                # Cut last: half a secret would no longer be recognised.
                if text := mask_likely_secrets(_INJECTED.sub("", text[: 50 * length])).strip():
                    yield f"{label}: {without_controls(shortened(text, length))}"


def _parts(role: str, content: Any) -> Iterator[tuple[str, str, int]]:
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"text": str(text)}:
                yield role, text, _MAX_TOOL if role == "result" else _MAX_SPEECH
            case {"type": "tool_use", "name": str(name), "input": dict(given)}:
                subject = given.get("command") or given.get("file_path") or ""
                yield "tool", f"{name} {subject}", _MAX_TOOL
            case {"type": "tool_result", "content": result}:
                yield from _parts("result", result)
