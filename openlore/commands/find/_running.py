"""The size of the command lines that find and xargs build."""

from openlore.vfs.text import encode

#: In bytes, as in GNU findutils: it decides how many `total` lines `xargs wc` prints.
COMMAND_SIZE = 128 * 1024


def argument_size(word: str) -> int:
    return len(encode(word)) + 1
