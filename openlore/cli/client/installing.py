"""Putting guidance in a file that may hold somebody's own text."""

import os
import shutil
from pathlib import Path

from openlore.base.errors import ConfigError
from openlore.commands.workspace._guidance import Guidance


def install(path: Path, guidance: Guidance, append: bool, force: bool) -> bool:
    """Whether the file changed. Our part lies between markers, and is renewed in place."""
    try:
        # AGENTS.md and CLAUDE.md are often links to one file.
        real = Path(os.path.realpath(path))
        old = real.read_bytes() if real.is_file() else b""
        new = (
            guidance.text.encode() if force and not append else _merged(old, guidance, append, path)
        )
        if new != old:
            _replace(real, new)
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}") from None
    return new != old


def _merged(old: bytes, guidance: Guidance, append: bool, path: Path) -> bytes:
    if not old.strip():
        return guidance.text.encode()
    if b"\0" in old:
        raise ConfigError(f"{path} is not UTF-8 text; convert it first")
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    block = guidance.block.encode().replace(b"\n", newline)
    begin, end = (marker.encode() for marker in guidance.markers)
    before, has_begin, rest = old.partition(begin)
    _, has_end, after = rest.partition(end)
    if has_end:
        return before + block.rstrip() + after
    if has_begin:
        raise ConfigError(f"{path} has {begin.decode()} but no {end.decode()}; add or remove one")
    if not append:
        raise ConfigError(f"{path} holds other text; add to it with --append, or use --force")
    return old + (newline if old.endswith(b"\n") else newline * 2) + block


def _replace(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
