"""The `s` command: text in, new text out, or None if nothing matched."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from operator import itemgetter

from attrs import evolve

from openlore.base.text import decode, encode
from openlore.commands.sed.regexes import Matcher, for_many_lines, items_of
from openlore.commands.sed.script import Case, Piece, ScriptError, Substitution
from openlore.patterns import Match, Regex
from openlore.patterns.analysis import can_be_empty
from openlore.patterns.tree import Anchor, Node, Repeat, concat

Expander = Callable[[Match[bytes]], bytes]
Substituter = Callable[[bytes], bytes | None]

# Python's own engine, which is fastest where matches are many, is used only on short subjects.
_PIECE_SIZE = 1500


def plain_text(replacement: Sequence[Piece]) -> bytes | None:
    """The replacement, if it is the same for every match."""
    texts = [piece for piece in replacement if isinstance(piece, bytes)]
    return b"".join(texts) if len(texts) == len(replacement) else None


def substituter(command: Substitution, matcher: Matcher) -> Substituter:
    built = {matcher.regex: _for_regex(command, matcher.regex)} if matcher.regex else {}
    if matcher.fixed:
        return built[matcher.fixed]

    def with_last_regex(text: bytes) -> bytes | None:
        regex = matcher.use()
        if regex not in built:
            built[regex] = _for_regex(command, regex)
        return built[regex](text)

    return with_last_regex


def line_substituter(command: Substitution, matcher: Matcher) -> Callable[[bytes], bytes] | None:
    """The same for many lines at once, if replacing every match in them has that effect."""
    regex, replacement = matcher.fixed, command.replacement
    if regex is None or any(isinstance(piece, bytes) and b"\n" in piece for piece in replacement):
        return None
    items, plain = items_of(regex.syntax.root), plain_text(replacement)
    anchored = items[0] is Anchor.TEXT_START or items[-1] is Anchor.TEXT_END
    if plain == b"" and anchored and len(items) == 2:
        # In `s/^ *//`, removing an empty match changes nothing.
        items = tuple(_at_least_once(each) for each in items)
    root = concat(items)
    if not (command.every or anchored) or can_be_empty(root):
        return None
    new = _expander(replacement) if plain is None else plain
    compiled = cache(lambda: for_many_lines(evolve(regex.syntax, root=root)))

    def substitute(lines: bytes) -> bytes:
        pieces, start = [], 0
        while start <= len(lines):
            end = lines.find(b"\n", start + _PIECE_SIZE)
            end = len(lines) if end < 0 else end
            pieces.append(compiled().subn(new, lines[start:end])[0])
            start = end + 1
        return b"\n".join(pieces)

    return substitute


def _at_least_once(node: Node) -> Node:
    if isinstance(node, Repeat) and node.least == 0 and node.most is None:
        return evolve(node, least=1)
    return node


def _for_regex(command: Substitution, regex: Regex[bytes]) -> Substituter:
    highest = max((piece for piece in command.replacement if isinstance(piece, int)), default=0)
    if highest > regex.groups:
        message = f"invalid reference \\{highest} on `s' command's RHS"
        raise ScriptError(message, command.pattern.position)
    plain, expand = plain_text(command.replacement), _expander(command.replacement)
    if command.occurrence > 1:
        return _from_occurrence(regex, expand, command.occurrence, command.every)
    if plain is not None and (literal := regex.literal):
        count = -1 if command.every else 1
        return lambda text: text.replace(literal, plain, count) if literal in text else None
    search, subn, replacement = regex.search, regex.subn, expand if plain is None else plain

    def first(text: bytes) -> bytes | None:
        if (found := search(text)) is None:
            return None
        start, end = found.span()
        return text[:start] + (expand(found) if plain is None else plain) + text[end:]

    def every(text: bytes) -> bytes | None:
        result, count = subn(replacement, text)
        return result if count else None

    return every if command.every else first


def _from_occurrence(regex: Regex[bytes], expand: Expander, nth: int, every: bool) -> Substituter:
    def substitute(text: bytes) -> bytes | None:
        if nth > len(text) + 1:
            return None
        parts, at = [], 0
        for found in islice(regex.finditer(text), nth - 1, None if every else nth):
            parts += [text[at : found.start()], expand(found)]
            at = found.end()
        return b"".join(parts) + text[at:] if parts else None

    return substitute


def _expander(pieces: Sequence[Piece]) -> Expander:
    if any(isinstance(piece, Case) for piece in pieces):
        return lambda found: _with_case(pieces, found)
    template = b"".join(p.replace(b"%", b"%%") if isinstance(p, bytes) else b"%s" for p in pieces)
    groups = [piece for piece in pieces if isinstance(piece, int)]
    if len(groups) == 1:
        (group,) = groups
        return lambda found: template % (found[group] or b"")
    if groups and 0 not in groups:
        pick = itemgetter(*(group - 1 for group in groups))
        return lambda found: template % pick(found.groups(b""))
    return lambda found: template % tuple([found[group] or b"" for group in groups])


def _with_case(pieces: Sequence[Piece], found: Match[bytes]) -> bytes:
    parts = []
    lasting = once = Case.END
    for piece in pieces:
        if piece is Case.UPPER_NEXT or piece is Case.LOWER_NEXT:
            once = piece
        elif isinstance(piece, Case):
            lasting = piece
        elif text := decode(piece if isinstance(piece, bytes) else found[piece] or b""):
            if once is Case.END:
                parts.append(_converted(text, lasting))
            else:
                parts.append(_converted(text[0], once) + _converted(text[1:], lasting))
            once = Case.END
    return encode("".join(parts))


def _converted(text: str, case: Case) -> str:
    if case is Case.END:
        return text
    convert = str.upper if case in (Case.UPPER, Case.UPPER_NEXT) else str.lower
    if text.isascii():
        return convert(text)
    # C converts one character to one character, so ß does not become SS.
    return "".join(new if len(new := convert(char)) == 1 else char for char in text)
