"""Blocks that OpenLore keeps between marker comments, in Markdown files that hold other text."""

import re

_ANY_BLOCK = re.compile(r"<!-- openlore ([^\n]+?): begin -->.*?<!-- openlore \1: end -->", re.S)


def block(label: str, body: str) -> str:
    """`body`, which ends in a newline, between the markers of `label`."""
    begin, end = _markers(label)
    return f"{begin}\n{body}{end}\n"


def has_block(text: str, label: str) -> bool:
    return _markers(label)[0] in text


def with_block(text: str, label: str, body: str) -> str:
    """Replace the block where it stands, or add it at the end. Raises `ValueError`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    new = block(label, body).replace("\n", newline)
    if span := _find(text, label):
        return text[: span[0]] + new.rstrip() + text[span[1] :]
    # One line end more than the text has, so that `without_block` can restore it exactly.
    return text + newline + new if text else new


def without_block(text: str, label: str) -> str:
    """Remove the block, and the line ends that came with it. Raises `ValueError`."""
    if not (span := _find(text, label)):
        return text
    before, after = text[: span[0]], re.sub(r"\A\r?\n", "", text[span[1] :])
    if not before:
        return re.sub(r"\A\r?\n", "", after)
    shorter = before.removesuffix("\n").removesuffix("\r")
    is_joined = after.strip() and not shorter.endswith("\n") and after[0] not in "\r\n"
    return (before if is_joined else shorter) + after


def labels_in(text: str) -> list[str]:
    return _ANY_BLOCK.findall(text)


def other_text(text: str) -> str:
    """What is not in any of our blocks."""
    return _ANY_BLOCK.sub("", text).strip()


def _markers(label: str) -> tuple[str, str]:
    return f"<!-- openlore {label}: begin -->", f"<!-- openlore {label}: end -->"


def _find(text: str, label: str) -> tuple[int, int] | None:
    begin, end = _markers(label)
    if (start := text.find(begin)) < 0:
        return None
    if (stop := text.find(end, start)) < 0:
        raise ValueError(f"it has {begin} but no {end}; add or remove one")
    return start, stop + len(end)
