"""What a Unix disk would say about a node, where the tree itself keeps no such thing."""

import stat

from openlore.commands.files._sizes import divide_up
from openlore.vfs.source import Kind, Stat
from openlore.vfs.tree import VirtualPath

OWNER_ID = 1000
DEVICE = 1
BLOCK_SIZE = 4096
FILESYSTEM = "openlore"

_MARKS = {Kind.DIRECTORY: "/", Kind.LINK: "@", Kind.PIPE: "|"}


def disk_usage(status: Stat) -> int:
    """In bytes. A link lives in its inode."""
    return 0 if status.kind is Kind.LINK else divide_up(status.size, BLOCK_SIZE) * BLOCK_SIZE


def link_count(node: VirtualPath) -> int:
    """A directory is named by its parent, by its own `.` and by the `..` of each child."""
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
