"""What differs between two versions of a file, as rows for a table."""

import re

from openlore.base.text import decode, printable
from openlore.commands.compare.unified import unified_diff
from openlore.vfs.tree import Tree
from openlore.web.reader.content.listing import Json

MAX_ROWS = 3000
MAX_LINE = 5000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "added", "-": "removed", " ": "same", "@": "hunk", "\\": "note"}


def difference(tree: Tree, old: bytes, new: bytes) -> Json:
    """The rows of a unified diff. Control characters are escaped, so that nothing can hide."""
    if b"\0" in old or b"\0" in new:
        return {"rows": [], "partial": True, "binary": True}
    lines = decode(unified_diff(old, new)).split("\n")[2:-1]
    rows, old_number, new_number = [], 0, 0
    for line in lines[:MAX_ROWS]:
        kind = _KINDS[line[0]]
        if hunk := _HUNK.match(line):
            old_number, new_number = int(hunk[1]), int(hunk[2])
        in_old, in_new = kind in ("same", "removed"), kind in ("same", "added")
        text = line[1:] if in_old or in_new else line
        numbers = (old_number if in_old else "", new_number if in_new else "")
        rows.append((kind, *numbers, printable(text[:MAX_LINE], keep="\t")))
        old_number, new_number = old_number + in_old, new_number + in_new
    partial = len(lines) > MAX_ROWS or any(len(line) > MAX_LINE + 1 for line in lines)
    return {"rows": rows, "partial": partial, "binary": False}
