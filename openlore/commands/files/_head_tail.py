"""Options, counts and file name headers shared by head and tail."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from attrs import frozen

from openlore.commands.context import Context, Failure
from openlore.commands.files._quoting import curly, quoted
from openlore.commands.files._sizes import parse_size
from openlore.commands.options import Option, Options
from openlore.vfs.streams import Reader

SHARED_OPTIONS = (
    Option("-q, --quiet, --silent", "never print file names"),
    Option("-v, --verbose", "always print file names"),
    Option("-z, --zero-terminated", "lines end with NUL, not newline"),
)
UNITS = "NUM may end in b (512), K, M, G (powers of 1024) or kB, MB, GB (powers of 1000)."


@frozen
class Amount:
    """The number of lines or bytes that -n or -c asks for."""

    count: int
    #: `+`, `-` or empty.
    sign: str
    #: What ends a line; None to count bytes.
    end: bytes | None

    @classmethod
    def given(cls, options: Options) -> "Amount":
        unit = options.last_of("lines", "bytes") or "lines"
        text = options.value(unit, "10")
        sign = text[0] if text.startswith(("+", "-")) else ""
        count = parse_size(text.removeprefix("-"))
        if count is None or count >= 2**64:
            raise Failure(f"invalid number of {unit}: {curly(text.removeprefix('-'))}")
        end = b"\0" if options.has("zero-terminated") else b"\n"
        return cls(count, sign, end if unit == "lines" else None)

    def within(self, data: bytes) -> int:
        return data.count(self.end) if self.end else len(data)

    def after_first(self, data: bytes, count: int) -> int:
        """The offset after the first `count` units, which must be there."""
        return len(data) - len(data.split(self.end, count)[-1]) if self.end else count

    def before_last(self, data: bytes) -> int:
        """The offset of the last `self.count` units."""
        if self.end is None or not self.count:
            return max(len(data) - self.count, 0)
        if self.count > len(data):
            return 0
        pieces = data.removesuffix(self.end).rsplit(self.end, self.count)
        return len(pieces[0]) + 1 if len(pieces) > self.count else 0

    def hold_last(self, chunks: Iterable[bytes], release: Callable[[bytes], object]) -> bytes:
        """Return the last `count` lines or bytes, passing earlier data to `release` promptly."""
        held: deque[tuple[bytes, int]] = deque()
        total = 0
        for chunk in chunks:
            held.append((chunk, self.within(chunk)))
            total += held[-1][1]
            while total - held[0][1] > self.count:
                oldest, units = held.popleft()
                total -= units
                release(oldest)
        data = b"".join(chunk for chunk, _ in held)
        cut = self.before_last(data)
        if cut:
            release(data[:cut])
        return data[cut:]


class FileHeaders:
    """Prints the `==> NAME <==` header before each file, when the options call for it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        asked = context.options.last_of("quiet", "verbose")
        self._wanted = asked == "verbose" if asked else len(context.operands) > 1
        self.last: str | None = None

    def show(self, word: str) -> None:
        if self._wanted:
            gap = "" if self.last is None else "\n"
            self._context.print(f"{gap}==> {'standard input' if word == '-' else word} <==")
        self.last = word


def inputs_with_headers(
    context: Context, headers: FileHeaders, reads: bool = True
) -> Iterator[tuple[str, Reader]]:
    """Open each operand and print its header. A directory is an error only if `reads` is true."""
    for word in context.operands or ["-"]:
        try:
            reader = context.open(word)
        except IsADirectoryError as error:
            headers.show(word)
            if reads:
                context.error(f"error reading {quoted(word)}", error)
        except OSError as error:
            context.error(f"cannot open {quoted(word)} for reading", error)
        else:
            with reader:
                headers.show(word)
                yield word, reader
