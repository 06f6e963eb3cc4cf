"""Reading and writing an entry as a Markdown file with YAML front matter."""

import io
import re
from collections.abc import Mapping
from difflib import SequenceMatcher

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from openlore.base.config.scalars import BOOLEANS
from openlore.base.text import to_text
from openlore.documents.front_matter import FrontMatter
from openlore.knowledge.entries import Entry, join_tags, normalise_text, one_line

MAX_FILE = 1024 * 1024
NO_REASON = "no reason given"

_LOOSE_OPENING = re.compile(r"\A\s*---[ \t]*\n\s*^", re.M)
_NEGATION = re.compile(r"\[NEGATED\][ \t]*(.*?)(?:\n\s*^Previous value:[ \t]?(.*))?", re.S | re.M)
_TRUTH = {**BOOLEANS, "y": True, "n": False, "": False, "~": False, "null": False}
#: The spellings of each field that must not be lost to a typing mistake.
_SPELLINGS = {
    "lock": ("lock", "locked"),
    "negated": ("negated",),
    "projects": ("projects", "project"),
}


def key_of(path: str) -> str | None:
    """The key of the file at `path` in a repository, or None if it holds no entry."""
    stem, _, extension = path.rpartition(".")
    if extension.lower() not in ("md", "markdown") or stem.lower() in ("", "readme"):
        return None
    if any(not part or part.startswith(".") for part in path.split("/")):
        return None
    return stem.replace("/", ":")


def path_of(key: str) -> str:
    return key.replace(":", "/") + ".md"


def read_entry(key: str, content: bytes) -> Entry:
    """Parse a file. A broken one gives an entry with a `problem`, which is locked if in doubt."""
    text = _text_of(content[:MAX_FILE])
    front = FrontMatter.of(text)
    try:
        if len(content) > MAX_FILE:
            raise ValueError(f"it is over {MAX_FILE} bytes, and the rest is left out")
        if "\0" in text:
            raise ValueError("it is not text")
        entry = _read_front_matter(front, text)
    except ValueError as error:
        entry = _salvage(front.source if front.length else text)._replace(problem=str(error))
    value = normalise_text(text[front.length :].replace("\0", ""))
    if entry.negated and (found := _NEGATION.fullmatch(value)):
        entry = entry._replace(negated=normalise_text(found[1]) or NO_REASON)
        value = normalise_text(found[2] or "")
    return entry._replace(key=key, value=value)


def write_entry(fields: Mapping[str, object], body: str, onto: bytes | None = None) -> bytes:
    """Make a file. It keeps the other fields and comments of `onto`; a None field is removed."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.default_flow_style = None
    yaml.width = 4096
    front = FrontMatter.of(_text_of(onto or b""))
    try:
        matter = (
            yaml.load(front.source) if front.language == "YAML" else CommentedMap(front.as_json())
        )
    except (ValueError, YAMLError):
        matter = None
    matter = matter if isinstance(matter, CommentedMap) else CommentedMap()
    for name, value in fields.items():
        spelled = next((each for each in matter if str(each).lower() == name), name)
        if value is None:
            matter.pop(spelled, None)
        elif isinstance(value, list):
            # YAML readers disagree on which punctuation may go unquoted in a list.
            matter[spelled] = [x if re.fullmatch(r"[\w-]+", x) else Quoted(x) for x in value]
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
    """Decode a file, and drop blank lines around an opening `---`, which would hide a lock."""
    # A stray NUL must not make a file with plain front matter pass for UTF-16.
    is_damaged = b"\0" in content and content.startswith(b"---")
    text = content.decode(errors="replace") if is_damaged else to_text(content)
    return _LOOSE_OPENING.sub("---\n", re.sub(r"\r\n?", "\n", text))


def _read_front_matter(front: FrontMatter, text: str) -> Entry:
    """The fields of an entry, with no key or value. Raises `ValueError`."""
    if front.problem:
        raise ValueError(
            f"the front matter is not valid {front.language}: {one_line(front.problem)}"
        )
    if not front.length and text.startswith("---\n"):
        if not re.search(r"\n(?:---|\.\.\.)[ \t]*$", text, re.M):
            raise ValueError("the front matter has no closing --- line")
        raise ValueError("the front matter is not made of 'name: value' lines")
    fields: dict[str, object] = {}
    problem = None
    if len(re.findall(r"^lock[ \t]*:", front.source, re.M)) > 1:
        raise ValueError("the front matter gives lock twice")
    for written, value in front.fields.items():
        name = _field_meant(written.lower(), value)
        if name in _SPELLINGS and written.lower() not in _SPELLINGS[name]:
            problem = f"{one_line(written)!r} is taken for {name!r}; correct it, or rename it"
        if fields.setdefault(name, value) != value:
            raise ValueError(f"the front matter gives {one_line(name)} twice")
    locked = _flag(fields, "lock")
    if not locked and _may_be_set(r"^[ \t]*lock", front.source):
        raise ValueError("the front matter has a lock that is indented")
    return Entry(
        key="",
        value="",
        tags=_words(fields, "tags"),
        locked=locked,
        negated=NO_REASON if _flag(fields, "negated") else None,
        projects=_words(fields, "projects"),
        created_by=front.get("created_by"),
        problem=problem,
    )


def _field_meant(name: str, value: object) -> str:
    """The field that `name` spells or misspells, or else `name`."""
    for field, spellings in _SPELLINGS.items():
        if name in spellings:
            return field
        if field != "projects" and not _TRUTH.get(str(value).lower()):
            continue
        bare = re.sub(r"^is[_ -]?", "", name)
        least = 0.75 if field == "lock" else 0.85
        for right in spellings:
            # The first letter keeps "block" and "mock" apart from "lock".
            is_close = bare[:1] == right[0] and SequenceMatcher(None, bare, right).ratio() >= least
            if is_close or sorted(bare) == sorted(right):
                return field
    return name


def _salvage(head: str) -> Entry:
    """The restrictions that broken front matter seems to make."""
    listed = re.search(r"^projects?[ \t]*:(.*(?:\n[ \t]*- .*)*)", head, re.I | re.M)
    return Entry(
        key="",
        value="",
        locked=_may_be_set(r"\block(?:ed)?", head),
        negated=NO_REASON if _may_be_set(r"\bnegated", head) else None,
        projects=join_tags(re.findall(r"\w[\w .-]*", listed[1])) if listed else "",
    )


def _flag(fields: Mapping[str, object], name: str) -> bool:
    value = str(fields.get(name, "")).strip().lower()
    if value not in _TRUTH:
        raise ValueError(f"{name} must be true or false")
    return _TRUTH[value]


def _words(fields: Mapping[str, object], name: str) -> str:
    value = fields.get(name, "")
    words = value if isinstance(value, list) else [value]
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f"{name} must be a list of words")
    return "" if value in ("~", "null") else join_tags(map(str, words))


def _may_be_set(name: str, head: str) -> bool:
    """Whether `head` gives the flag that the pattern `name` matches anything but a plain no."""
    said = re.findall(rf"{name}[\"']?[ \t]*[:=：][ \t]*[\"']?([^\s\"',#}}]*)", head, re.I | re.M)
    return any(_TRUTH.get(word.lower(), True) for word in said)
