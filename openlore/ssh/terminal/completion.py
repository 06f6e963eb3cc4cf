"""The editor's half of Tab: which word is meant, and what to type for the user. No I/O."""

import os
import re

from attrs import frozen

_BEFORE_A_COMMAND = frozenset(
    {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "xargs", "command"}
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SPECIAL = re.compile(r"""[\s!"#$&'()*;<>?\[\\\]`{|}]""")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$\\`]')


@frozen
class Word:
    """The word that is being completed."""

    #: Without its quotes and backslashes.
    text: str
    #: The quote that is still open, if any.
    quote: str
    #: The command that it is an argument of; None if it names the command.
    command: str | None


def last_word(line: str) -> Word:
    """The word at the end of `line`. Only a guess: the shell's parser runs in the workers."""
    text = quote = ""
    command: str | None = None
    redirected = False
    characters = iter(line)
    for character in characters:
        if character == quote:
            quote = ""
        elif character == "\\" and quote != "'":
            text += next(characters, "")
        elif quote:
            text += character
        elif character in "'\"":
            quote = character
        elif character in "|&;(`":
            text, command, redirected = "", None, False
        elif character in " \t<>)":
            if text and not redirected and command is None and not _precedes_command(text):
                command = text
            redirected = character in "<>" or (redirected and not text)
            text = ""
        else:
            text += character
    return Word(text, quote, "" if redirected else command)


def continuation(word: Word, candidates: list[str]) -> str:
    """What can be typed after `word` whichever candidate is meant."""
    rest = os.path.commonprefix(candidates)[len(word.text) :]  # noqa: RUF071 (by character)
    if word.quote == "'":
        rest = rest.replace("'", r"'\''")
    else:
        rest = (_SPECIAL_IN_DOUBLE_QUOTES if word.quote else _SPECIAL).sub(r"\\\g<0>", rest)
    finished = len(candidates) == 1 and not candidates[0].endswith("/")
    return f"{rest}{word.quote} " if finished else rest


def _precedes_command(word: str) -> bool:
    return word in _BEFORE_A_COMMAND or bool(_ASSIGNMENT.match(word))
