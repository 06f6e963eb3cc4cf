"""Where things are kept, and writing them safely beside other processes."""

import fcntl
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from openlore.knowledge.errors import KnowledgeError

Json = dict[str, Any]

_XDG_DEFAULTS = {
    "CONFIG": "~/.config",
    "DATA": "~/.local/share",
    "CACHE": "~/.cache",
    "STATE": "~/.local/state",
}


def user_path(kind: str, *names: str) -> str:
    """A path in one of the folders. They follow XDG on every system, as Lore's files do."""
    base = os.environ.get(f"XDG_{kind}_HOME") or _XDG_DEFAULTS[kind]
    folder = os.environ.get(f"LORE_{kind}_DIR") or os.path.join(base, "lore")
    return os.path.abspath(os.path.join(os.path.expanduser(folder), *names))


def make_parent(path: str) -> str:
    """`path`, in a folder that exists. A new one is for its owner alone."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    return path


def parse_json(text: str, origin: str) -> Json:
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
    """None if there is no such file."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise KnowledgeError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise KnowledgeError(f"cannot read {path}: it is not UTF-8 text") from None


def read_json(path: str) -> Json:
    """A missing file is empty. A broken one is an error."""
    text = read_text(path)
    return {} if text is None else parse_json(text, path)


def write_json(path: str, document: Json) -> None:
    replace_file(path, (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode())


def replace_file(path: str, content: bytes) -> None:
    """All at once, keeping the file's mode and any link that leads to it."""
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            file.write(content)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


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
    """Wait for the lock or, given the message `busy`, refuse to. It ends with its holder."""
    with open(make_parent(path), "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError:
            raise KnowledgeError(busy) from None
        yield
