"""What grep and rg share: buffered output, hints and pattern files."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from openlore.base.text import decode, encode, printable
from openlore.commands.context import Context

_FIRST_FLUSH = 4096
_LARGEST_FLUSH = 64 * 1024


class Output:
    """Gathers small writes. The first ones go out early, so that `| head` ends a search soon."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._parts: list[bytes] = []
        self._size = 0
        self._threshold = _FIRST_FLUSH

    def write(self, data: bytes) -> None:
        self._parts.append(data)
        self._size += len(data)
        if self._size >= self._threshold:
            self._threshold = min(self._threshold * 8, _LARGEST_FLUSH)
            self.flush()

    def write_all(self, parts: Iterable[bytes]) -> bool:
        """Whether there were any."""
        part = None
        for part in parts:
            self.write(part)
        return part is not None

    def flush(self) -> None:
        data, self._parts, self._size = b"".join(self._parts), [], 0
        if data:
            self._context.stdout.write(data)

    def complain(self, text: str) -> None:
        """A line on stderr, in its place among the results."""
        self.flush()
        try:
            self._context.stderr.write(encode(text + "\n"))
        except OSError:
            return

    def note_passed_over(self, prefix: str, names: list[str]) -> None:
        """Say that the text of these PDF and Office files was not searched, and how to do it."""
        if names:
            first, name = prefix + names[0], self._context.name
            more = f" and {len(names) - 1} more PDF or Office files" if names[1:] else ""
            self.complain(
                printable(
                    f"{name}: passed over the text of {first}{more}; name FILE.md, as in "
                    f"`{name} PATTERN {shlex.quote(first + '.md')}`, or use `search`"
                )
            )

    def suggest_quoting(self, word: str) -> None:
        """`ssh host grep "rate limit"` arrives as two words, and the second is taken for a file."""
        context = self._context
        is_plain_word = "/" not in word and "." not in word[:-1]
        # Output that a script captures with `2>&1` stays as the real tool's.
        if (
            context.host.facts.door == "ssh"
            and is_plain_word
            and context.stderr is not context.stdout
        ):
            self.complain(
                f"{context.name}: if '{word}' belongs to the pattern, quote the whole command: "
                f"ssh HOST \"{context.name} 'two words' PATH\""
            )


def read_patterns(context: Context, word: str) -> list[str]:
    """The lines of a pattern file. Raises `OSError`."""
    text = decode(context.read(word))
    return text.removesuffix("\n").split("\n") if text else []
