"""The commands that `cycle` calls, each a closure that returns the index of the next one."""

from collections.abc import Callable

from attrs import frozen

from openlore.base.text import decode, encode
from openlore.commands.sed.addresses import Range
from openlore.commands.sed.script import Instruction
from openlore.commands.sed.state import Quit, State

Step = Callable[[], int]

_C_ESCAPES = dict(zip(b"\\\a\b\f\n\r\t\v", b"\\abfnrtv", strict=True))
_VISIBLE = [
    b"\\%c" % _C_ESCAPES[n] if n in _C_ESCAPES else b"%c" % n if 32 <= n < 127 else b"\\%03o" % n
    for n in range(256)
]


@frozen
class Site:
    """An instruction, with its position in the script."""

    instruction: Instruction
    state: State
    range: Range | None
    #: The next step.
    onward: int
    #: The index past the last step, which ends the cycle. One more ends it without printing.
    finish: int


def after_substitution(site: Site, prints: bool) -> Callable[[], None]:
    """What the `p` and `w` flags of `s` do with a line that was changed."""
    state, path = site.state, site.instruction.path
    if path:
        state.files.output(path)

    def report() -> None:
        if prints:
            state.output.line(state.space, state.ended)
        if path:
            _written(site, state.space)

    return report


def translator(old: str, new: str) -> Callable[[bytes], bytes]:
    """The function for `y`. Where a character is listed twice, the first counts."""
    if (old + new).isascii():
        table = bytes.maketrans(old[::-1].encode(), new[::-1].encode())
        return lambda text: text.translate(table)
    characters = str.maketrans(old[::-1], new[::-1])
    return lambda text: encode(decode(text).translate(characters))


def _translate(site: Site) -> Step:
    state, onward, convert = site.state, site.onward, translator(*site.instruction.translation)

    def step() -> int:
        state.space = convert(state.space)
        return onward

    return step


def _written(site: Site, text: bytes, ended: bool = False) -> None:
    state, path = site.state, site.instruction.path
    output = state.files.output(path)
    # Standard output has two writers now, which must take turns.
    shared = path == "/dev/stdout"
    if shared:
        state.output.flush()
    output.line(text, ended or state.ended)
    if shared:
        output.flush()
    output.flush_if_full()


def _write(site: Site) -> Step:
    state, first_only = site.state, site.instruction.name == "W"
    state.files.output(site.instruction.path)

    def step() -> int:
        text, found, _ = (
            state.space.partition(state.settings.end) if first_only else (state.space, b"", b"")
        )
        _written(site, text, bool(found))
        return site.onward

    return step


def _print_number(site: Site) -> Step:
    state, onward = site.state, site.onward

    def step() -> int:
        state.output.line(b"%d" % state.number)
        return onward

    return step


def _print_filename(site: Site) -> Step:
    def step() -> int:
        site.state.output.line(encode(site.state.block.filename))
        return site.onward

    return step


def _list(site: Site) -> Step:
    state, number = site.state, site.instruction.number
    width = state.settings.line_length if number is None else number

    def step() -> int:
        shown, column = bytearray(), 0
        for piece in map(_VISIBLE.__getitem__, state.space):
            if width and column + len(piece) >= width:
                shown += b"\\" + state.settings.end
                column = 0
            shown += piece
            column += len(piece)
        state.output.line(bytes(shown) + b"$")
        return site.onward

    return step


def _insert(site: Site) -> Step:
    """`i`, and `c`, which in a range waits for the last line."""
    state, text, changes = site.state, site.instruction.text, site.instruction.name == "c"

    def step() -> int:
        if text and not (changes and site.range and site.range.active):
            state.output.line(text[:-1])
        return site.finish + 1 if changes else site.onward

    return step


def _append(site: Site) -> Step:
    """`a` and `r`."""
    state, text, path = site.state, site.instruction.text, site.instruction.path

    def content() -> bytes:
        return state.files.content(path) if path else text

    def step() -> int:
        state.appends.append(content)
        return site.onward

    return step


def _append_line(site: Site) -> Step:
    def step() -> int:
        if line := site.state.files.next_line(site.instruction.path):
            site.state.appends.append(lambda: line)
        return site.onward

    return step


def prepend(site: Site) -> Step:
    """`0r FILE`."""
    state = site.state

    def step() -> int:
        if state.number == 1:
            state.output.raw(state.files.content(site.instruction.path))
        return site.onward

    return step


def _next(site: Site) -> Step:
    state, onward, prints = site.state, site.onward, not site.state.settings.quiet

    def step() -> int:
        if state.at_last_line():
            return site.finish
        if prints:
            state.output.line(state.space, state.ended)
        state.space = state.next_line()
        return onward

    return step


def _join_next(site: Site) -> Step:
    state, onward, end = site.state, site.onward, site.state.settings.end

    def step() -> int:
        if state.number == state.block_last and state.at_last_line():
            return site.finish + state.settings.posix
        state.space += end + state.next_line()
        return onward

    return step


def join_rest(site: Site) -> Step:
    """An `N` that the script would repeat up to the last line, done in linear time."""
    state, join_next = site.state, _join_next(site)

    def step() -> int:
        if state.at_last_line():
            return join_next()
        parts = [state.space]
        while not state.at_last_line():
            parts += [state.next_line(), *state.lines]
            state.number = state.block_last
        state.space = state.settings.end.join(parts)
        return site.onward

    return step


def _quit(site: Site) -> Step:
    state = site.state

    def step() -> int:
        if site.instruction.name == "q":
            if not state.settings.quiet:
                state.output.line(state.space, state.ended)
            state.output.raw(b"")
            state.write_appends()
        raise Quit((site.instruction.number or 0) & 0xFF)

    return step


ACTIONS: dict[str, Callable[[Site], Step]] = {
    name: action
    for names, action in {
        "y": _translate,
        "wW": _write,
        "=": _print_number,
        "F": _print_filename,
        "l": _list,
        "ic": _insert,
        "ar": _append,
        "R": _append_line,
        "n": _next,
        "N": _join_next,
        "qQ": _quit,
    }.items()
    for name in names
}
