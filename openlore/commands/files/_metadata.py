"""Simulated Unix metadata that the virtual filesystem lacks: owner, device, blocks, links."""

import stat

from openlore.commands.files._sizes import divide_up
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, Stat

OWNER_ID = 1000
DEVICE = 1
BLOCK_SIZE = 4096
FILESYSTEM = "openlore"

_MARKS = {Kind.DIRECTORY: "/", Kind.LINK: "@", Kind.PIPE: "|"}


def disk_usage(status: Stat) -> int:
    """Return the bytes that a file takes, in whole blocks. A symbolic link takes none."""
    return 0 if status.kind is Kind.LINK else divide_up(status.size, BLOCK_SIZE) * BLOCK_SIZE


def link_count(node: VirtualPath) -> int:
    """Return the hard link count: 1 for a file, and 2 plus its subdirectories for a directory."""
    if node.kind is not Kind.DIRECTORY:
        return 1
    try:
        return 2 + sum(child.is_directory for child in node.children())
    except OSError:
        return 2


def mode_text(status: Stat) -> str:
    return stat.filemode(status.mode)


def type_mark(kind: Kind) -> str:
    """What `ls -F` appends."""
    return _MARKS.get(kind, "")


def joined(directory: str, name: str) -> str:
    return directory + name if directory.endswith("/") else f"{directory}/{name}"
