"""An entry as a Markdown file with YAML front matter, both ways."""

import functools
import io
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from openlore.base.config.scalars import BOOLEANS
from openlore.knowledge.entries import Entry, join_tags, one_line, tidy

MAX_FILE = 1024 * 1024
NO_REASON = "no reason given"

_OPENING = re.compile(r"\s*^[ \t]*---[ \t]*\n", re.M)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.M)
_NEGATION = re.compile(r"\[NEGATED\][ \t]*(.*?)(?:\n\s*^Previous value:[ \t]?(.*))?", re.S | re.M)
_TRUTH = {**BOOLEANS, "y": True, "n": False, "": False, "~": False, "null": False}


def key_of(path: str) -> str | None:
    """None for a file that holds no entry."""
    stem, _, extension = path.rpartition(".")
    if extension.lower() not in ("md", "markdown") or stem.lower() in ("", "readme"):
        return None
    if any(not part or part.startswith(".") for part in path.split("/")):
        return None
    return stem.replace("/", ":")


def path_of(key: str) -> str:
    return key.replace(":", "/") + ".md"


def read_entry(key: str, content: bytes) -> Entry:
    """A broken file gives an entry too, with its `problem`, and errs on the side of a lock."""
    text = _text_of(content[:MAX_FILE])
    head, body = text, text
    try:
        head, body = _split(text)
        if len(content) > MAX_FILE:
            raise ValueError(f"it is over {MAX_FILE} bytes, and the rest is left out")
        if "\0" in content.decode():
            raise ValueError("it is not UTF-8 text")
        entry = _read_front_matter(head)
    except ValueError as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else str(error)
        locked, negated = _may_be_set("lock(?:ed)?", head), _may_be_set("negated", head)
        entry = Entry("", "", locked=locked, negated=NO_REASON if negated else None, problem=cause)
    value = tidy(body)
    if entry.negated and (found := _NEGATION.fullmatch(value)):
        entry, value = entry._replace(negated=tidy(found[1]) or NO_REASON), tidy(found[2] or "")
    return entry._replace(key=key, value=value)


def write_entry(fields: Mapping[str, object], body: str, onto: bytes | None = None) -> bytes:
    """A field set to None is removed. What else the front matter of `onto` has is kept."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.default_flow_style = None
    yaml.width = 4096
    try:
        matter = yaml.load(_split(_text_of(onto or b""))[0])
    except (ValueError, YAMLError):
        matter = None
    matter = matter if isinstance(matter, CommentedMap) else CommentedMap()
    for name, value in fields.items():
        spelled = next((each for each in matter if str(each).lower() == name), name)
        if value is None:
            matter.pop(spelled, None)
        else:
            matter[spelled] = value
    matter.fa.set_block_style()
    head = io.StringIO()
    if matter:
        yaml.dump(matter, head)
    return f"---\n{head.getvalue()}---\n\n{body}\n".encode()


def negation_body(reason: str, previous: str) -> str:
    return f"[NEGATED] {one_line(reason)}\n\nPrevious value: {previous}"


def _text_of(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace").replace("\0", ""))


def _split(text: str) -> tuple[str, str]:
    """Only a line of its own ends the front matter."""
    opening = _OPENING.match(text)
    if opening is None:
        return ("", text) if not text.startswith("\ufffd") else (text, text)
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise ValueError("the front matter has no closing --- line")
    return text[opening.end() : closing.start()], text[closing.end() :]


@functools.lru_cache(maxsize=1024)
def _read_front_matter(head: str) -> Entry:
    """Raises `ValueError`. Every scalar is loaded as text: the field decides what it means."""
    try:
        matter = YAML(typ="base", pure=True).load(head) or {}
    except (YAMLError, RecursionError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 2}" if mark else ""
        cause = one_line(str(getattr(error, "problem", None) or error))
        raise ValueError(f"the front matter is not valid YAML{where}: {cause}") from None
    if not isinstance(matter, dict):
        raise ValueError("the front matter is not made of 'name: value' lines")
    fields = {str(name).lower(): value for name, value in matter.items()}
    locks = [_flag(fields, name) for name in ("lock", "locked")]
    if not any(locks) and _may_be_set("lock", head, at_line_start=True):
        raise ValueError("the front matter has a lock that is indented or given twice")
    return Entry(
        key="",
        value="",
        tags=_words(fields, "tags"),
        locked=any(locks),
        negated=NO_REASON if _flag(fields, "negated") else None,
        projects=_words(fields, "projects"),
        created_by=one_line(name) if isinstance(name := fields.get("created_by"), str) else "",
    )


def _flag(fields: Mapping[str, Any], name: str) -> bool:
    value = fields.get(name, "")
    if not isinstance(value, str) or value.strip().lower() not in _TRUTH:
        raise ValueError(f"{name} must be true or false")
    return _TRUTH[value.strip().lower()]


def _words(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name, "")
    if value in ("~", "null"):
        return ""
    if isinstance(value, dict) or not all(isinstance(word, str) for word in value):
        raise ValueError(f"{name} must be a list of words")
    return join_tags(value)


def _may_be_set(name: str, head: str, at_line_start: bool = False) -> bool:
    """Whether the text mentions the flag with anything but a plain no."""
    start = r"^[ \t]*" if at_line_start else r"\b"
    said = re.findall(
        rf"{start}{name}[\"']?[ \t]*[:=：][ \t]*[\"']?([^\s\"',#}}]*)", head, re.I | re.M
    )
    return any(_TRUTH.get(word.lower(), True) for word in said)
