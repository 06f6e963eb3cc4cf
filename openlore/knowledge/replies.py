"""Keeps a reply to an agent within a size, and says how to get what was left out."""

import json
from collections.abc import Iterable

from openlore.knowledge.entries import shortened
from openlore.knowledge.files import Json
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.store import Event

#: The size of a whole reply, as JSON in UTF-8.
MAX_REPLY_BYTES = 40_000
#: What its list may take. The rest is for notes and a model's answer.
LIST_BYTES = MAX_REPLY_BYTES - 5_000
#: What one value in a list may take.
VALUE_BYTES = 8_000
MAX_EVENTS = 10

_TEXT_FIELD = 500


def size_of(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def cut(text: str, size: int) -> str:
    """The start of `text` that takes at most `size` bytes as JSON."""
    text = text[:size]
    while (actual := size_of(text)) > size:
        text = text[: len(text) * size // actual]
    return text


def describe_entry(found: LevelEntry, size: int = VALUE_BYTES, offset: int = 0) -> Json:
    """An entry with at most `size` bytes of its value, from the character `offset` on."""
    described = found.describe()
    for name, value in described.items():
        if name != "value" and isinstance(value, str):
            described[name] = shortened(value, _TEXT_FIELD)
    whole = found.entry.value
    described["value"] = cut(whole[offset:], size)
    if (end := offset + len(described["value"])) < len(whole):
        described["truncated"] = (
            f"The value has {len(whole)} characters. For the rest, call get_knowledge with this "
            f"key, level {found.level.number} and offset {end}."
        )
    return described


def describe_history(events: list[Event]) -> Json:
    """The latest events of an entry, with their texts shortened."""
    latest = [
        {k: shortened(v, _TEXT_FIELD) if isinstance(v, str) else v for k, v in x.describe().items()}
        for x in events[-MAX_EVENTS:]
    ]
    latest = first_that_fit(reversed(latest), VALUE_BYTES)[::-1]
    if latest == [event.describe() for event in events]:
        return {"history": latest}
    return {"history": latest, "history_truncated": "`lore history KEY` shows all of it."}


def first_that_fit(items: Iterable[Json], size: int = LIST_BYTES) -> list[Json]:
    """The leading items that fit in `size` bytes, and at least one."""
    kept: list[Json] = []
    for item in items:
        size -= size_of(item) + 2
        if size < 0 and kept:
            break
        kept.append(item)
    return kept
