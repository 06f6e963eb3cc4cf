"""An entry, and what makes a key, a value or a list of tags acceptable."""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from openlore.knowledge.errors import KnowledgeError

MAX_KEY = 200
MAX_VALUE = 100_000


class Entry(NamedTuple):
    """A row of the store. It has no level: that depends on the project that reads it."""

    key: str
    value: str
    #: Joined by commas, as is `projects`.
    tags: str = ""
    locked: bool = False
    #: The reason.
    negated: str | None = None
    projects: str = ""
    created_by: str = ""
    #: `Level.source`. The rest up to `id` describes the file of a shared entry.
    source: str = ""
    path: str = ""
    #: Changes when the file does, and is known without reading it.
    fingerprint: str = ""
    content_hash: str = ""
    commit_sha: str = ""
    problem: str | None = None
    id: int = 0
    times_seen: int = 1
    created_at: float = 0.0
    updated_at: float = 0.0

    @property
    def tag_list(self) -> list[str]:
        return self.tags.split(",") if self.tags else []


def check_key(key: str) -> None:
    """A new key becomes a path in a repository."""
    if len(key) > MAX_KEY or not re.fullmatch(r"[A-Za-z0-9_-]+(:[A-Za-z0-9_-]+)*", key):
        raise KnowledgeError(
            f"{key[:MAX_KEY]!r} is not a key: write parts of letters, digits, '_' and '-' joined "
            f"by ':', such as bug:auth:jwt-expiry, in at most {MAX_KEY} characters"
        )
    if key.lower() == "readme":
        raise KnowledgeError(f"{key!r} is not a key: a repository's README is not knowledge")


def tidy(text: str) -> str:
    """The form in which values are kept and compared. The first line keeps its indent."""
    return re.sub(r"\A\s*\n", "", re.sub(r"\r\n?", "\n", text)).rstrip()


def checked_text(text: str, role: str) -> str:
    if not text.strip():
        raise KnowledgeError(f"the {role} is empty")
    if len(text) > MAX_VALUE:
        raise KnowledgeError(f"the {role} is over {MAX_VALUE} characters; split it")
    if re.search("[\0\ud800-\udfff]", text):
        raise KnowledgeError(f"the {role} is not text: it holds a NUL or a lone surrogate")
    return tidy(text)


def join_tags(tags: str | Iterable[str]) -> str:
    parts = (tags if isinstance(tags, str) else ",".join(tags)).split(",")
    return ",".join(dict.fromkeys(filter(None, map(one_line, parts))))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def printable(text: str) -> str:
    """Without what could drive a terminal."""
    return re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)] + "…"


def iso_time(seconds: float | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
