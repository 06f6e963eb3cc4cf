"""Refuses file patterns that can never match, in openlore.yml, lore.json and flags alike."""

import re

from openlore.base.config.file_rules import DEFAULT_EXTENSIONS

#: The keys of a `files` section.
PATTERN_KEYS = ("allowed", "denied", "ignore", "include", "also")


def checked_pattern(key: str, pattern: str) -> str:
    """One item of `files.KEY` in its normal form. Raises `ValueError` with what was expected."""
    pattern = pattern.strip()
    if key == "also":
        extension = pattern.removeprefix("*").removeprefix(".").lower()
        _expect(re.fullmatch(r"[\w+-]+(\.[\w+-]+)*", extension), "an extension such as py")
        return extension
    names = pattern.removeprefix("./").strip("/").split("/")
    _expect(pattern and pattern.isprintable(), "a pattern such as *.md or drafts/")
    _expect(not {"", ".", ".."} & set(names), "a path inside the served folder, with no . or ..")
    _expect("\\" not in pattern, "a path with / between its names")
    _expect(not re.search(r"\{.*,.*\}|,\s*[*.]|,\s*\S+/|\s\*\.", pattern), "one pattern per item")
    _expect(not pattern.startswith("!"), "no ! (files.include brings a path back)")
    _expect(not re.search(r"^\^|\$$", pattern), "a glob such as *.md, not a regular expression")
    if key == "allowed":
        pattern = pattern.removeprefix("**/")
        _expect("/" not in pattern, "a pattern for names (files.include takes paths)")
    extension = pattern.removeprefix(".").lower()
    # `html` is also a usual name for a folder.
    is_bare = key == "allowed" or (key == "denied" and pattern.startswith("."))
    _expect(not (is_bare and extension in DEFAULT_EXTENSIONS), f"*.{extension}")
    return pattern


def _expect(condition: object, expected: str) -> None:
    if not condition:
        raise ValueError(f"expected {expected}")
