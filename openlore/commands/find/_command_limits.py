"""The command-line size limit and the exit status shared by `find -exec` and xargs."""

from openlore.base.text import encode

#: In bytes, as in GNU findutils: it decides how many `total` lines `xargs wc` prints.
COMMAND_SIZE = 128 * 1024
#: The status of a command whose reader has gone.
BROKEN_PIPE = 141


def argument_size(word: str) -> int:
    return len(encode(word)) + 1
