"""The user's knowledge folders, and the JSON files, logs and locks in them."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from openlore.base import files
from openlore.base.text import to_text
from openlore.knowledge.errors import KnowledgeError

Json = dict[str, Any]

_XDG_DEFAULTS = {
    "CONFIG": "~/.config",
    "DATA": "~/.local/share",
    "CACHE": "~/.cache",
    "STATE": "~/.local/state",
}


def user_path(kind: str, *names: str) -> str:
    """A path in the CONFIG, DATA, CACHE or STATE folder. They follow XDG on every system."""
    base = os.environ.get(f"XDG_{kind}_HOME") or _XDG_DEFAULTS[kind]
    folder = os.environ.get(f"LORE_{kind}_DIR") or os.path.join(base, "lore")
    return os.path.abspath(os.path.join(os.path.expanduser(folder), *names))


def make_parent(path: str) -> str:
    """Create the folder of `path`, readable by its owner alone, and return `path`."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    return path


def parse_json(text: str, origin: str) -> Json:
    """Parse a JSON object with no repeated name. `origin` names the text in errors."""

    def unique(pairs: list[tuple[str, Any]]) -> Json:
        found: Json = {}
        for name, value in pairs:
            if name in found:
                raise KnowledgeError(f'{origin}: "{name}" is given twice')
            found[name] = value
        return found

    try:
        document = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise KnowledgeError(f"{origin}:{error.lineno}: not valid JSON: {error.msg}") from None
    if not isinstance(document, dict):
        raise KnowledgeError(f"{origin}: expected a JSON object")
    return document


def read_text(path: str) -> str | None:
    """The text of a file, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return to_text(file.read())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise KnowledgeError(f"cannot read {path}: {error.strerror}") from None


def read_json(path: str) -> Json:
    """The object in a JSON file. A missing file is empty, and a broken one is an error."""
    text = read_text(path)
    return {} if text is None else parse_json(text, path)


def write_json(path: str, document: Json) -> None:
    replace_file(path, (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode())


def replace_file(path: str, content: bytes) -> None:
    """Write a file atomically, creating its folder if need be."""
    os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
    files.write_atomically(path, content)


def append_log(name: str, text: str, limit: int = 1024 * 1024) -> None:
    """Add to a log in the state folder. A full one moves to `NAME.1`."""
    path = make_parent(user_path("STATE", name))
    with suppress(FileNotFoundError):
        if os.path.getsize(path) > limit:
            os.replace(path, f"{path}.1")
    with open(path, "a", encoding="utf-8", errors="replace") as log:
        log.write(text)


@contextmanager
def locked(path: str, *, busy: str | None = None) -> Iterator[None]:
    """Hold a lock file. If it is taken, wait, or fail with the message `busy` if one is given."""
    with ExitStack() as held:
        try:
            held.enter_context(files.locked(make_parent(path), wait=busy is None))
        except BlockingIOError:
            raise KnowledgeError(busy) from None
        yield
