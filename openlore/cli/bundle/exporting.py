"""Copies the documents out of an executable."""

import filecmp
import os
import shutil
from pathlib import Path

from openlore.base.errors import ConfigError
from openlore.cli.bundle.contents import Contents


def export(payload: Path, output: Path, force: bool) -> list[Path]:
    """Copy the documents out, laid out as clients see them, and return the files."""
    contents = Contents.read(payload)
    several = len(contents.trees) > 1
    roots = [output / tree.at[1:] if several else output for tree in contents.trees]
    copies = {
        root / path: source / path
        for tree, source, root in zip(
            contents.trees, contents.roots_in(payload), roots, strict=True
        )
        for path in tree.files
    }
    try:
        for target, source in copies.items():
            if not force and os.path.lexists(target) and not _same(source, target):
                raise ConfigError(f"{target} exists and differs; --force replaces such files")
        for target, source in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            # Never through a link, which could lead to any other file.
            target.unlink(missing_ok=True)
            shutil.copyfile(source, target)
        contents.complete(roots)
    except OSError as error:
        raise ConfigError(f"cannot write {error.filename or output}: {error.strerror}") from None
    return list(copies)


def _same(source: Path, target: Path) -> bool:
    return target.is_file() and filecmp.cmp(source, target, shallow=False)
