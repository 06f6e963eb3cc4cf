"""Which project an individual entry belongs to.

An entry's owner is the path of its project's folder. The worktrees of a repository share one owner,
and entries follow a folder that is moved.
"""

import os
import re
import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING

from openlore.base.redaction import without_passwords
from openlore.knowledge.entries import ALL_PROJECTS, one_line
from openlore.knowledge.files import read_text

if TYPE_CHECKING:
    from openlore.knowledge.store import Store


def find_upwards(folder: str, name: str) -> str | None:
    """The nearest folder, from this one up, that holds the path `name`."""
    folder = os.path.realpath(folder)
    while not os.path.lexists(os.path.join(folder, name)):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def owner_of(folder: str) -> str:
    """The owner for the project at `folder`: the same place in the repository's main worktree."""
    folder = os.path.realpath(folder)
    top = find_upwards(folder, ".git")
    if top and (shared := _shared_git_folder(top)):
        main = os.path.dirname(shared) if os.path.basename(shared)[0] == "." else shared
        folder = os.path.normpath(os.path.join(main, os.path.relpath(folder, top)))
    # SQLite takes only valid text, and a path need not be.
    return os.fsencode(folder).decode(errors="backslashreplace")


def follow_move(store: "Store", owner: str) -> None:
    """Take over the entries of a folder that is gone, if this project is that folder, moved.

    A project is recognised by its git remote or by the inode of its config. If the database is
    busy, a later call does the work.
    """
    if owner == ALL_PROJECTS:
        return
    identity = (_remote(owner), _stamp(owner))
    known = store.execute("SELECT remote, stamp FROM entry_owners WHERE owner = ?", (owner,))
    if known.fetchall() == [identity]:
        return
    with suppress(sqlite3.OperationalError), store.transaction():
        for old, *marks in store.execute("SELECT * FROM entry_owners").fetchall():
            is_same = any(mark and mark == ours for mark, ours in zip(marks, identity, strict=True))
            if is_same and old != owner and not os.path.lexists(old):
                transfer(store, old, owner)
        store.execute("REPLACE INTO entry_owners VALUES (?, ?, ?)", (owner, *identity))


def transfer(store: "Store", old: str, new: str) -> int:
    """Give the entries of one owner to another, except keys that it has. Returns how many."""
    with store.transaction():
        moved = store.execute("UPDATE OR IGNORE entries SET owner = ? WHERE owner = ?", (new, old))
        store.execute(
            """UPDATE entry_events SET owner = :new WHERE owner = :old
            AND key NOT IN (SELECT folded_key FROM entries WHERE owner = :old)""",
            {"new": new, "old": old},
        )
        store.execute("DELETE FROM entry_owners WHERE owner = ?", (old,))
    return moved.rowcount


def missing_owners(store: "Store") -> dict[str, int]:
    """The number of entries of each project whose folder no longer exists."""
    rows = store.execute("SELECT owner, count(*) FROM entries WHERE owner != '' GROUP BY owner")
    return {owner: count for owner, count in rows if not os.path.lexists(owner)}


def _shared_git_folder(top: str) -> str | None:
    """The repository that a linked worktree belongs to. None for any other checkout."""
    link = os.path.join(top, ".git")
    if not os.path.isfile(link):
        return None
    own = os.path.join(top, (read_text(link) or "").removeprefix("gitdir:").strip())
    if not os.path.isdir(own):
        return None
    back, common = (read_text(os.path.join(own, name)) for name in ("gitdir", "commondir"))
    # A real worktree is listed by its repository; an unpacked archive can only claim to be one.
    if not back or not common or os.path.realpath(os.path.join(own, back.strip())) != link:
        return None
    shared = os.path.realpath(os.path.join(own, common.strip()))
    return shared if os.path.realpath(own).startswith(shared + os.sep) else None


def _remote(folder: str) -> str:
    """The address of the repository's `origin`, with the project's place in the repository."""
    top = find_upwards(folder, os.path.join(".git", "config"))
    config = top and read_text(os.path.join(top, ".git", "config"))
    found = re.search(r'\[remote "origin"\][^\[]*?\burl *= *(.+)', config or "")
    return (
        one_line(f"{without_passwords(found[1])} {os.path.relpath(folder, top)}") if found else ""
    )


def _stamp(folder: str) -> str:
    """A value that `mv` keeps and a copy does not. The time guards against a reused inode."""
    for name in (".lore/config.json", ".git/description"):
        with suppress(OSError):
            status = os.stat(os.path.join(folder, name))
            return f"{status.st_ino}:{status.st_mtime_ns}"
    return ""
