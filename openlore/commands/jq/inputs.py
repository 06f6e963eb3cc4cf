"""The values that a jq program reads: JSON texts or raw lines, from one file after another."""

from collections.abc import Iterable, Iterator

from openlore.commands.jq.libjq import KIND_MASK, Library, Value

# A piece of a file, with the name of that file and whether the piece is its first.
Chunk = tuple[str, bool, bytes]


class InputError(Exception):
    """The input is not JSON."""


class Inputs:
    """Parses the input files as one stream: a value may start in one and end in the next."""

    def __init__(
        self, jq: Library, chunks: Iterable[Chunk], *, raw: bool, slurp: bool, flags: int
    ) -> None:
        self._jq = jq
        self._chunks = iter(chunks)
        self._parser = jq.c.jv_parser_new(flags)
        self._buffer = b""  # libjq keeps a pointer into this
        self._ended = False
        self._raw = raw
        self._lines_before = 0
        self._raw_lines = self._lines()
        self._slurp = slurp
        self._slurped: Value | None = jq.c.jv_array() if slurp and not raw else None
        self.filename: str | None = None

    def close(self) -> None:
        self._jq.c.jv_parser_free(self._parser)
        if self._slurped is not None:
            self._jq.c.jv_free(self._slurped)

    def line_number(self) -> int:
        """The input line that jq would report.

        jq reads whole lines, so this counts up to the end of the line of the last value.
        """
        if self._raw:
            return self._lines_before
        read = len(self._buffer) - self._jq.c.jv_parser_remaining(self._parser)
        before = self._buffer.count(b"\n", 0, max(read - 1, 0))
        return self._lines_before + before + (self._buffer.find(b"\n", max(read - 1, 0)) >= 0)

    def next(self) -> Value | None:
        """The next value, or None at the end; raises InputError."""
        if self._raw:
            line = next(self._raw_lines, None)
            return None if line is None else self._jq.c.jv_string_sized(line, len(line))
        if not self._slurp:
            return self._parsed()
        while (value := self._parsed()) is not None:
            self._slurped = self._jq.c.jv_array_append(self._slurped, value)
        value, self._slurped = self._slurped, None
        return value

    def _parsed(self) -> Value | None:
        c = self._jq.c
        while True:
            if self._buffer or self._ended:
                value = c.jv_parser_next(self._parser)
                if value.kind & KIND_MASK:
                    return value
                if (message := self._jq.error(value)) is not None:
                    raise InputError(self._jq.text(message))
                if self._ended:
                    return None
                if c.jv_parser_remaining(self._parser):
                    continue
            chunk = self._read()
            self._ended = chunk is None
            if chunk or self._ended:
                c.jv_parser_set_buf(self._parser, self._buffer, len(self._buffer), not self._ended)

    def _read(self) -> bytes | None:
        self._lines_before += self._buffer.count(b"\n")
        self._buffer = b""
        if (chunk := next(self._chunks, None)) is None:
            return None
        self.filename, first, data = chunk
        if first:
            self._lines_before = 0
        if not self._raw:
            self._buffer = data
        return data

    def _lines(self) -> Iterator[bytes]:
        partial: list[bytes] = []
        while (data := self._read()) is not None:
            if self._slurp:
                partial.append(data)
                self._lines_before += data.count(b"\n")
                continue
            *lines, rest = data.split(b"\n")
            if lines:
                lines[0] = b"".join([*partial, lines[0]])
                partial.clear()
            partial.append(rest)
            for line in lines:
                self._lines_before += 1
                yield line
        if self._slurp or any(partial):
            yield b"".join(partial)
