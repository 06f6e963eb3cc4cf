"""Writes a project's resolved shared levels as the folder that the daemon serves."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from openlore.knowledge.files import locked, replace_file
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Project, Scope


def update_folder(project: Project, folder: str) -> tuple[list[str], list[str]]:
    """Make `folder` hold each key's winner and nothing else, touching only what differs.

    Returns the paths that changed, and a message for each file that could not be written.
    """
    # Without the individual level, an entry of the operator's can neither show nor hide another.
    scope = Scope(project.store, project.config, project.config.shared_levels)
    problems = []
    with locked(f"{folder}.lock"):
        winners = filter(None, (resolution.winner for resolution in scope.resolve_all()))
        wanted = {os.path.join(folder, each.entry.path): each for each in winners}
        changed = list(_remove_all_but(folder, wanted))
        for path, item in wanted.items():
            try:
                if _write(path, item):
                    changed.append(path)
            except OSError as error:
                problems.append(f"cannot serve {item.entry.path}: {error.strerror}")
    return changed, problems


def _remove_all_but(folder: str, wanted: dict[str, LevelEntry]) -> Iterator[str]:
    for parent, _, names in os.walk(folder, topdown=False):
        for path in (os.path.join(parent, name) for name in names):
            if path not in wanted:
                os.unlink(path)
                yield path
        if parent != folder and not os.listdir(parent):
            os.rmdir(parent)
            yield parent


def _write(path: str, item: LevelEntry) -> bool:
    entry = item.entry
    fields = {
        "key": entry.key,
        "level": item.level.name,
        "tags": entry.tag_list or None,
        "projects": entry.projects.split(",") if entry.projects else None,
        "lock": entry.locked or None,
        "objection": item.objection,
    }
    # JSON is YAML, and a hundred times faster to write.
    head = "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields.items() if v)
    content = f"---\n{head}---\n\n{entry.value}\n".encode()
    with suppress(FileNotFoundError), open(path, "rb") as file:
        if file.read() == content:
            return False
    replace_file(path, content)
    return True
