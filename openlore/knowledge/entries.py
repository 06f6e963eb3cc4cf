"""The entry record, and the rules for keys, values and tags."""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from openlore.base.text import timestamp
from openlore.knowledge.errors import KnowledgeError

MAX_KEY = 200
MAX_VALUE = 100_000
MAX_TAGS = 2_000
#: The `owner` of an individual entry that every project sees, and of every shared entry.
ALL_PROJECTS = ""

# A file name has 255 bytes, and a key's last part gets a suffix.
_MAX_PART_BYTES = 250


class Entry(NamedTuple):
    """A row of the store. Its level is not stored, since that depends on the reading project."""

    key: str
    value: str
    #: Joined by commas.
    tags: str = ""
    locked: bool = False
    #: The reason why it no longer holds.
    negated: str | None = None
    #: The names of the only projects that see this shared entry, joined by commas.
    projects: str = ""
    created_by: str = ""
    #: `Level.source`, which is empty for an individual entry.
    source: str = ""
    #: The folder of the project that this individual entry belongs to.
    owner: str = ALL_PROJECTS
    #: This and the next four describe the file of a shared entry.
    path: str = ""
    #: Changes when the file does, and is known without reading it. Empty if it must be read again.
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

    @property
    def is_for_all_projects(self) -> bool:
        """Whether this is an individual entry that belongs to no one project."""
        return not self.source and self.owner == ALL_PROJECTS


def fold(text: str) -> str:
    """The form in which keys and names are compared: without letter case or width variants."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    # Python lowers the Turkish İ to an i with a second dot.
    return folded.replace("i\u0307", "i")


def is_key_character(char: str) -> bool:
    """Whether `char` is `_`, `-`, or a letter, mark or digit of any script."""
    return char in "_-" or unicodedata.category(char)[0] in "LMN"


def check_key(key: str) -> None:
    """Refuse a new key that could not be a path in a repository."""
    parts = key.split(":")
    if len(key) > MAX_KEY or not all(
        part and all(map(is_key_character, part)) and len(part.encode()) <= _MAX_PART_BYTES
        for part in parts
    ):
        raise KnowledgeError(
            f"{key[:MAX_KEY]!r} is not a key: write parts of letters, digits, '_' and '-' joined "
            f"by ':', such as bug:auth:jwt-expiry, in at most {MAX_KEY} characters"
        )
    if fold(key) == "readme":
        raise KnowledgeError(f"{key!r} is not a key: a repository's README is not knowledge")


def normalise_text(text: str) -> str:
    """Give `text` Unix line ends and no blank lines around it. The first line keeps its indent."""
    return re.sub(r"\A\s*\n", "", re.sub(r"\r\n?", "\n", text)).rstrip()


def checked_text(text: str, role: str) -> str:
    """Normalise a value or a reason, and refuse one that is empty, too long or not text."""
    if not text.strip():
        raise KnowledgeError(f"the {role} is empty")
    if len(text) > MAX_VALUE:
        raise KnowledgeError(f"the {role} is over {MAX_VALUE} characters; split it")
    if re.search("[\0\ud800-\udfff]", text):
        raise KnowledgeError(f"the {role} is not text: it holds a NUL or a lone surrogate")
    return normalise_text(text)


def join_tags(tags: str | Iterable[str]) -> str:
    """Join tags by commas, each once. An item may itself hold several, separated by commas."""
    parts = (tags if isinstance(tags, str) else ",".join(tags)).split(",")
    return ",".join(dict.fromkeys(filter(None, map(one_line, parts))))


def checked_tags(tags: str | Iterable[str]) -> str:
    """Join the tags that a caller gave. A list that arrives written out as text is unpacked."""
    joined = join_tags(map(_unpacked, [tags] if isinstance(tags, str) else tags))
    if len(joined) > MAX_TAGS:
        raise KnowledgeError(f"the tags are over {MAX_TAGS} characters together; give fewer")
    return joined


def _unpacked(text: str) -> str:
    if not re.fullmatch(r"\s*\[.*\]\s*", text, re.S):
        return text
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(text), ensure_ascii=False)
    return re.sub(r"""[\[\]"']""", "", text)


def one_line(text: str) -> str:
    return " ".join(without_controls(text).split())


def without_controls(text: str) -> str:
    """Replace the characters that could drive a terminal. Tabs and line ends stay."""
    return re.sub("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)] + "…"


def iso_time(seconds: float | None) -> str | None:
    return None if seconds is None else timestamp(seconds)
