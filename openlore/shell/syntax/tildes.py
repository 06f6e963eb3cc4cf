"""Finds the tilde prefixes in a word."""

import re
from collections.abc import Sequence

from openlore.shell.syntax.nodes import Literal, Part, Tilde

_AT_START = re.compile(r"^~([^/:]*)")
_IN_PATH_LIST = re.compile(r"(?:^|(?<=:))~([^/:]*)")


def with_tildes(parts: Sequence[Part], *, assignment: bool = False) -> tuple[Part, ...]:
    """Mark a leading tilde prefix, and in an assignment's value also those after a colon."""
    pattern = _IN_PATH_LIST if assignment else _AT_START
    result: list[Part] = []
    for index, part in enumerate(parts):
        if not isinstance(part, Literal) or "~" not in part.text:
            result.append(part)
            continue
        done = 0
        for found in pattern.finditer(part.text):
            starts_mid_word = index > 0 and found.start() == 0
            runs_into_quoting = found.end() == len(part.text) and index < len(parts) - 1
            if starts_mid_word or runs_into_quoting:
                continue
            if found.start() > done:
                result.append(Literal(part.text[done : found.start()]))
            result.append(Tilde(found[1]))
            done = found.end()
        if done < len(part.text):
            result.append(Literal(part.text[done:]))
    return tuple(result)
