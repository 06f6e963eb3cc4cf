"""A unified diff of two byte strings, for callers outside the shell."""

from openlore.base.text import encode
from openlore.commands.compare import _formats
from openlore.commands.compare._changes import find_changes, split_lines


def unified_diff(
    old: bytes, new: bytes, old_name: str = "old", new_name: str = "new", *, context: int = 3
) -> bytes:
    """What `diff -au` prints, without timestamps: `patch` accepts it. Empty if nothing differs.

    The lines are given as they are, so escape control characters before showing them. The time
    grows with size times edits: call this from a worker or a thread, not on the reactor.
    """
    if old == new:
        return b""
    before, after = split_lines(old), split_lines(new)
    texts = _formats.Comparison(before, after, find_changes(before, after, horizon=context))
    names = tuple(_formats.quoted_name(encode(name)) for name in (old_name, new_name))
    return b"--- %s\n+++ %s\n" % names + b"".join(_formats.unified(texts, _formats.Style(context)))
