"""Edits to a project's files, collected in memory so that all are checked before any is written."""

import difflib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import define, frozen

from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically
from openlore.base.redaction import mask_secrets
from openlore.base.text import encoding_of
from openlore.cli.agents import json_edits

# Claude Code rejects a file with a trailing comma, so an entry in one would never be read.
_STRICT_JSON = (".mcp.json", ".claude/settings.json")


@define
class _File:
    name: str
    #: None stands for a file that does not exist.
    old: str | None
    new: str | None
    encoding: str = "utf-8"
    byte_order_mark: str = ""


@frozen
class FileChange:
    """A file to create, update or remove."""

    name: str
    old: str | None
    new: str | None

    @property
    def action(self) -> str:
        return "create" if self.old is None else "remove" if self.new is None else "update"

    def diff(self) -> str:
        """A unified diff, with any secrets in the file masked."""
        old, new = (mask_secrets(text or "").splitlines() for text in (self.old, self.new))
        return "\n".join(list(difflib.unified_diff(old, new, lineterm="", n=1))[2:])


class ProjectFiles:
    """The files under `root`, by relative name, with the edits so far. Raises `ConfigError`.

    A file keeps its encoding and permissions. Names that link to one file share its edits.
    """

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        self._files: dict[Path, _File] = {}

    def read(self, name: str) -> str:
        """The text as edited so far, which is empty if there is no such file."""
        return self._file(name).new or ""

    def exists(self, name: str) -> bool:
        return self._file(name).new is not None

    def is_same(self, name: str, other: str) -> bool:
        return self._file(name) is self._file(other)

    def edit(self, name: str, change: Callable[[str], str]) -> None:
        """Apply `change`, which may raise `ValueError`. A file that it empties is removed."""
        file = self._file(name)
        try:
            text = change(file.new or "")
        except ValueError as error:
            raise ConfigError(f"{name}: {error}") from None
        if text != (file.new or ""):
            is_empty = text.strip() in ("", "{}")
            file.new = None if is_empty and not self._is_linked(name) else text

    def json(self, name: str, *path: str, kind: type = dict) -> Any:
        """The object or list at `path` in a JSON file; an empty one if it is absent or null."""
        try:
            value = json_edits.parse(self.read(name), trailing_commas=name not in _STRICT_JSON)
        except ValueError as error:
            raise ConfigError(f"{name}:{error}") from None
        if not isinstance(value, dict):
            raise ConfigError(f"{name}: expected a JSON object")
        for depth, key in enumerate(path, 1):
            expected = kind if depth == len(path) else dict
            value = expected() if value.get(key) is None else value[key]
            if not isinstance(value, expected):
                noun = "a list" if expected is list else "an object"
                raise ConfigError(f'{name}: "{key}" must be {noun}')
        return value

    def put_json(self, name: str, path: json_edits.Path, value: object) -> None:
        self.edit(name, lambda text: json_edits.put(text, path, value))

    def remove_json(self, name: str, path: json_edits.Path) -> None:
        self.edit(name, lambda text: json_edits.remove(text, path))

    @property
    def changes(self) -> list[FileChange]:
        return [FileChange(x.name, x.old, x.new) for x in self._files.values() if x.new != x.old]

    def save(self) -> list[FileChange]:
        """Write the edits, and return them. Folders that a removal leaves empty go too."""
        changes = self.changes
        for path, file in self._files.items():
            try:
                if file.new is None and file.old is not None:
                    self._delete(path)
                elif file.new is not None and file.new != file.old:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    text = file.byte_order_mark + file.new
                    write_atomically(path, text.encode(file.encoding, "surrogateescape"))
            except (OSError, UnicodeError) as error:
                cause = getattr(error, "strerror", error)
                raise ConfigError(f"cannot write {file.name}: {cause}") from None
            file.old = file.new
        return changes

    def _is_linked(self, name: str) -> bool:
        """Whether deleting the file would leave a link dangling, as CLAUDE.md often is one."""
        links = filter(Path.is_symlink, (self.root / name, *self.root.glob("*.md")))
        return os.path.realpath(self.root / name) in map(os.path.realpath, links)

    def _delete(self, path: Path) -> None:
        path.unlink()
        with suppress(OSError):
            for folder in path.parents:
                if self.root.resolve() not in folder.parents:
                    break
                folder.rmdir()

    def _file(self, name: str) -> _File:
        path = Path(os.path.realpath(self.root / name))
        if path not in self._files:
            self._files[path] = _load(name, path)
        return self._files[path]


def _load(name: str, path: Path) -> _File:
    if path.exists() and not path.is_file():
        raise ConfigError(f"{name} is not a regular file")
    try:
        data = path.read_bytes()
        if (encoding := encoding_of(data)) is None:
            raise ConfigError(f"{name} is not a text file")
        text = data.decode(encoding, "surrogateescape")
    except FileNotFoundError:
        return _File(name, None, None)
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None
    bare = text.removeprefix("\ufeff")
    return _File(name, bare, bare, encoding, text[: len(text) - len(bare)])
