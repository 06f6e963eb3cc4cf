"""`edit`: replaces an exact string in a file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from attrs import frozen

from openlore.base.text import encoding_of, printable
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UnsupportedOption, UsageError
from openlore.vfs.errors import describe, not_found

_LINE_END = re.compile(r"\r\n|\n|\r")
_ANY_LINE_END = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"
_FLAGS = {
    **dict.fromkeys(("--old", "--old-string", "--old_string", "--old-text"), "old"),
    **dict.fromkeys(("--new", "--new-string", "--new_string", "--new-text"), "new"),
    **dict.fromkeys(("--all", "--replace-all", "--replace_all"), "all"),
}
_MOST_LISTED = 10
_LINES_SHOWN, _WIDTH_SHOWN = 20, 300
_CANDIDATES = 10
_LEAST_LIKENESS = 50


@frozen
class _Arguments:
    word: str
    old: str
    new: str
    everywhere: bool


@command(
    "edit",
    "Replace an exact string in a file. It must occur once, unless --all is given.",
    "FILE --old TEXT --new TEXT [--all]",
    [
        Option("--old=TEXT", "the text to replace, which may span lines"),
        Option("--new=TEXT", "what takes its place; it may be empty"),
        Option("--all", "replace every occurrence"),
    ],
    details="The file keeps its encoding and line ends; a newline in TEXT matches any line end.\n"
    "It needs no earlier read, and edits that others make to other parts stay.",
    raw=True,
)
def edit(context: Context) -> None:
    arguments = _parse(context)
    try:
        context.replace(arguments.word, lambda content: _edited(content, arguments))
    except OSError as error:
        raise Failure(f"{arguments.word}: {describe(error)}") from None


def _parse(context: Context) -> _Arguments:
    """`ssh` strips the caller's quotes, so a TEXT runs up to the next option."""
    values: dict[str, list[str]] = {"": []}
    key, rest = "", iter(context.arguments)
    for argument in rest:
        flag, has_value, value = argument.partition("=")
        if flag not in _FLAGS:
            if not key and argument.startswith("-") and argument != "--":
                raise UnsupportedOption(flag)
            values[key] += [argument] if key or argument != "--" else []
        elif (key := _FLAGS[flag]) in values:
            raise UsageError(f"--{key} is given twice; make one edit at a time")
        elif key == "all":
            values[key], key = [], ""
        else:
            values[key] = [value] if has_value else list(islice(rest, 1))
            if not values[key]:
                raise UsageError(f"option '{flag}' requires an argument")
    if "old" not in values or "new" not in values:
        raise UsageError("both --old and --new are needed")
    words, last = values[""], values[key]
    if key and len(last) > 1 and (not words or context.view.exists(context.path(last[-1]))):
        words.append(last.pop())
    if len(words) != 1:
        raise UsageError("name exactly one file, and quote each TEXT")
    if not (old := " ".join(values["old"])):
        raise UsageError("--old is empty; to add text, use >> or quote a line next to the place")
    return _Arguments(words[0], old, " ".join(values["new"]), "all" in values)


def _edited(content: bytes | None, arguments: _Arguments) -> bytes:
    if content is None:
        raise not_found()
    word, encoding = arguments.word, encoding_of(content)
    if encoding is None:
        raise Failure(f"{word}: it is a binary file")
    try:
        text = content.decode(encoding, "surrogateescape")
        is_lossless = text.encode(encoding, "surrogateescape") == content
    except UnicodeError:
        is_lossless = False
    if not is_lossless:
        raise Failure(f"{word}: it is not valid {encoding} text, so other bytes would change")
    pattern = re.compile(_ANY_LINE_END.join(map(re.escape, _LINE_END.split(arguments.old))))
    _check_matches(pattern, text, arguments)
    usual = Counter(_LINE_END.findall(text)).most_common(1)

    def replacement(match: re.Match[str]) -> str:
        nearby = _LINE_END.search(text, match.start()) if len(new_lines) > 1 else None
        return (nearby[0] if nearby else usual[0][0] if usual else "\n").join(new_lines)

    new_lines = _LINE_END.split(arguments.new)
    try:
        return pattern.sub(replacement, text).encode(encoding, "surrogateescape")
    except UnicodeEncodeError as error:
        lacking = error.object[error.start]
        raise Failure(f"{word}: its encoding, {encoding}, has no '{lacking}'") from None


def _check_matches(pattern: re.Pattern[str], text: str, arguments: _Arguments) -> None:
    starts: list[int] = []
    # Matches that overlap are several too.
    while len(starts) <= _MOST_LISTED:
        if not (match := pattern.search(text, starts[-1] + 1 if starts else 0)):
            break
        starts.append(match.start())
    if not starts:
        nearest = _nearest(_LINE_END.split(text), _LINE_END.split(arguments.old.strip("\r\n")))
        raise Failure(
            f"{arguments.word}: no match for the --old text, so nothing was changed{nearest}"
        )
    if len(starts) > 1 and not arguments.everywhere:
        count = max(len(starts), len(pattern.findall(text)))
        numbers = (len(_LINE_END.findall(text, 0, start)) + 1 for start in starts[:_MOST_LISTED])
        lines = ", ".join(map(str, numbers)) + ", …" * (count > _MOST_LISTED)
        raise Failure(
            f"{arguments.word}: {count} matches (lines {lines}), so nothing was changed; "
            "put more of the text around it in --old, or give --all"
        )


def _nearest(lines: Sequence[str], wanted: Sequence[str]) -> str:
    """The lines that are most like the wanted ones, to end a message with."""
    from rapidfuzz import fuzz, process

    at, key = max(enumerate(wanted), key=lambda pair: len(pair[1].strip()))
    key = key.strip()[:_WIDTH_SHOWN]
    # Padded, since a short line would match any part of the key.
    padded = [line.ljust(len(key)) for line in lines]
    found = process.extract(
        key, padded, scorer=fuzz.partial_ratio, limit=_CANDIDATES, score_cutoff=_LEAST_LIKENESS
    )
    if not found:
        return ""

    def likeness(start: int) -> float:
        pairs = zip(wanted[:_LINES_SHOWN], padded[start:], strict=False)
        return sum(fuzz.partial_ratio(a.strip()[:_WIDTH_SHOWN], b) for a, b in pairs)

    start = max((max(0, index - at) for _, _, index in found), key=likeness)
    shown = lines[start : start + min(len(wanted), _LINES_SHOWN)]
    is_spacing = "".join("".join(wanted).split()) in "".join("".join(shown).split())
    heading = (
        "; the nearest text differs only in white space:"
        if is_spacing
        else "; the nearest text is:"
    )
    numbered = (
        printable(f"{number}:{_around(line, key)}", keep="\t")
        for number, line in enumerate(shown, start + 1)
    )
    return "\n".join([heading, *numbered])


def _around(line: str, key: str) -> str:
    """A long line cut to the part that is most like `key`."""
    from rapidfuzz import fuzz

    if len(line) <= 2 * _WIDTH_SHOWN:
        return line
    alignment = fuzz.partial_ratio_alignment(key, line)
    start = max(0, (alignment.dest_start if alignment else 0) - _WIDTH_SHOWN // 3)
    return "…" * bool(start) + line[start : start + 2 * _WIDTH_SHOWN] + "…"
