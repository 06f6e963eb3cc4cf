"""Splits a stream into records, a batch at a time."""

import codecs
import re
from collections.abc import Callable, Iterator
from operator import length_hint

from openlore.commands.awk.regexes import Pattern, separators
from openlore.commands.awk.splitting import has_only_plain_blanks

Separator = str | Pattern  # one character, "" for paragraphs, or a regex

_BLANK_LINES = re.compile(r"(\n\n+)")
_Decoder = codecs.getincrementaldecoder("utf-8")


class RecordReader:
    """Reads the records of one stream. The main loop and getline share the iterator `pending`."""

    def __init__(self, read: Callable[[], bytes], separator: Separator) -> None:
        self._read = read
        self._separator = separator
        self._decode = _Decoder("surrogateescape").decode
        self._rest = ""
        self._ended = False
        self._endings: list[str] = []
        self.pending: Iterator[str] = iter(())
        self.plain_blanks = False

    def next_record(self) -> str | None:
        record = next(self.pending, None)
        return next(self.pending) if record is None and self.refill() else record

    def ending(self) -> str:
        """The separator that followed the record taken last: RT."""
        return self._endings[-1 - length_hint(self.pending)]

    def use_separator(self, separator: Separator) -> None:
        """Change the record separator. Records not yet read are split again with the new one."""
        records = list(self.pending)
        endings = self._endings[len(self._endings) - len(records) :]
        self._rest = "".join(map(str.__add__, records, endings)) + self._rest
        self._separator = separator

    def refill(self) -> bool:
        """Read the next batch of records into `pending`. Returns False at the end of the input."""
        text = self._rest
        while True:
            records, self._endings, self._rest = self._cut(text)
            if records or self._ended:
                break
            # Doubling keeps the work linear when one record spans many reads.
            text = self._rest + self._more(len(text) if len(text) > 4096 else 0)
        if self._ended and self._rest:
            last = self._rest.rstrip("\n") if self._separator == "" else self._rest
            records.append(last)
            self._endings.append(self._rest[len(last) :])
            self._rest = ""
        self.plain_blanks = has_only_plain_blanks(text)
        self.pending = iter(records)
        return bool(records)

    def _more(self, at_least: int) -> str:
        pieces = []
        while at_least >= 0 and not self._ended:
            data = self._read()
            self._ended = not data
            pieces.append(self._decode(data, self._ended))
            at_least -= len(data)
        return "".join(pieces)

    def _cut(self, text: str) -> tuple[list[str], list[str], str]:
        """Split `text` into complete records, the separator after each, and the remainder."""
        separator = self._separator
        if not isinstance(separator, str):
            pieces = []
            position = 0
            for start, end in separators(separator, text):
                pieces += [text[position:start], text[start:end]]
                position = end
            pieces.append(text[position:])
        elif separator:
            records = text.split(separator)
            rest = records.pop()
            return records, [separator] * len(records), rest
        else:
            pieces = _BLANK_LINES.split(text.lstrip("\n"))
        rest = pieces.pop()
        if pieces and not self._ended and (not rest or separator != ""):
            # The last separator may go on in the next read.
            rest = "".join(pieces[-2:]) + rest
            del pieces[-2:]
        return pieces[::2], pieces[1::2], rest
