"""A terminal's bytes as keystrokes. No I/O."""

import codecs
import re

# One keystroke: an escape sequence, Alt with a key, CR LF, a control character, or a run of text.
_KEYSTROKE = re.compile(
    r"\x1b\[[0-?]{0,16}[ -/]{0,2}[@-~]|\x1bO[@-~]|\x1b[ -~\x7f]|\r[\n\0]?|[\0-\x1f\x7f-\x9f]"
    r"|[^\0-\x1f\x7f-\x9f]+"
)
_UNFINISHED = re.compile(r"\x1b(\[[0-?]{0,16}[ -/]{0,2}|O)?\Z")

ENTER = "\r"
TAB = "\t"
INTERRUPT = "\x03"
END_OF_FILE = "\x04"


def is_text(keystroke: str) -> bool:
    return keystroke[0] >= " " and not "\x7f" <= keystroke[0] <= "\x9f"


class Keyboard:
    """Holds what was typed until somebody takes it, a keystroke at a time."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._typed = ""
        self._taken = 0
        self._after_return = False

    def __len__(self) -> int:
        return len(self._typed) - self._taken

    def feed(self, data: bytes) -> None:
        self._typed = self._typed[self._taken :] + self._decoder.decode(data)
        self._taken = 0

    def take(self) -> str | None:
        """The next keystroke, with every form of line end as `ENTER`; None if there is none."""
        if self._after_return and self._typed.startswith("\n", self._taken):
            self._taken += 1  # The rest of a CR LF that came in two packets.
            self._after_return = False
        found = _KEYSTROKE.match(self._typed, self._taken)
        if not found or _UNFINISHED.match(self._typed, self._taken):
            return None
        self._taken = found.end()
        self._after_return = found[0] == "\r"
        return ENTER if found[0][0] in "\r\n" else found[0]

    def take_interrupt(self) -> bool:
        """Whether Ctrl-C is waiting. As on a tty, it discards what was typed before it."""
        position = self._typed.rfind(INTERRUPT, self._taken)
        if position >= 0:
            self._taken = position + 1
        return position >= 0
