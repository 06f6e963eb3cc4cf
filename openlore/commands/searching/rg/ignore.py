"""Globs as .gitignore has them, with ripgrep's `{a,b}`."""

from __future__ import annotations

import re
from collections.abc import Iterable

import attrs

_TOKEN = re.compile(r"\\.?|\*+|\[[!^]?\]?[^\]]*\]|.", re.DOTALL)
_RANGE = re.compile(r"(.)(?:-(.))?", re.DOTALL)


class GlobError(ValueError):
    """A malformed glob. The text is ripgrep's."""

    def __init__(self, glob: str, reason: str) -> None:
        super().__init__(f"error parsing glob '{glob}': {reason}")


def glob_regex(glob: str) -> str:
    parts, in_braces = [], False
    position = 0
    while found := _TOKEN.match(glob, position):
        token, position = found[0], found.end()
        is_segment = glob[: found.start()][-1:] in ("", "/") and glob[position:][:1] in ("", "/")
        if token == "**" and is_segment:
            parts.append("(?:.*/)?" if position < len(glob) else ".*")
            position += 1
        elif token == "{":
            if in_braces:
                raise GlobError(glob, "nested alternate groups are not allowed")
            parts.append("(?:")
            in_braces = True
        elif in_braces and token in ",}":
            parts.append("|" if token == "," else ")")
            in_braces = token == ","
        else:
            parts.append(_token_regex(token, glob))
    if in_braces:
        raise GlobError(
            glob, "unclosed alternate group; missing '}' (maybe escape '{' with '[{]'?)"
        )
    return "".join(parts)


def _token_regex(token: str, glob: str) -> str:
    if token[0] == "*":
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token == "\\":
        raise GlobError(glob, "dangling '\\'")
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1:2] in ("!", "^")
    ranges = [(low, high or low) for low, high in _RANGE.findall(token[1 + negated : -1])]
    if not ranges:
        raise GlobError(glob, "unclosed character class; missing ']'")
    for low, high in ranges:
        if high < low:
            raise GlobError(glob, f"invalid range; '{low}' > '{high}'")
    members = "".join(f"\\U{ord(low):08x}-\\U{ord(high):08x}" for low, high in ranges)
    return f"[{'^' * negated}{members}]"


def any_name(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(glob_regex, globs)) or "(?!)", re.DOTALL)


@attrs.frozen
class Rule:
    """One line of an ignore file, or one `--glob`."""

    regex: re.Pattern[str]
    negated: bool
    directories_only: bool
    #: A glob with no slash matches a name at any depth.
    by_name: bool


def parse_rule(line: str, ignore_case: bool) -> Rule | None:
    """None for a comment or an empty line. Raises `GlobError`."""
    line = line if line.endswith("\\ ") else line.rstrip()
    if not line or line.startswith("#"):
        return None
    glob = line.removeprefix("!").removesuffix("/")
    regex = glob_regex(glob.removeprefix("/") + "/*" * glob.endswith("/**"))
    compiled = re.compile(regex, re.DOTALL | (re.IGNORECASE if ignore_case else 0))
    return Rule(compiled, line.startswith("!"), line.endswith("/"), "/" not in glob)


def last_match(rules: list[Rule], path: str, is_directory: bool) -> Rule | None:
    name = path.rpartition("/")[2]
    for rule in reversed(rules):
        applies = is_directory or not rule.directories_only
        if applies and rule.regex.fullmatch(name if rule.by_name else path):
            return rule
    return None
