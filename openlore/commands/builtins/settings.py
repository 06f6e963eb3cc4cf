"""Builtins that set the shell's options."""

import re
from functools import reduce
from operator import or_

from openlore.commands.builtins._builtin import Misuse, builtin, fail
from openlore.commands.builtins.variables import print_definitions
from openlore.commands.context import Context
from openlore.commands.options import Option, UnsupportedOption
from openlore.shell.errors import ShellError
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.options import LETTERS, SET_OPTIONS, SHOPT_OPTIONS, UNSUPPORTED
from openlore.shell.state import State

_MODE_BITS = {"u": 0o700, "g": 0o070, "o": 0o007, "a": 0o777, "r": 0o444, "w": 0o222, "x": 0o111}


def _switch(state: State, name: str, on: bool) -> None:
    if on and name in UNSUPPORTED:
        raise Misuse(f"{name}: this option is not supported")
    state.switch(name, on)
    if on and name in ("vi", "emacs"):
        state.switch("vi" if name == "emacs" else "emacs", False)


def _show(context: Context, state: State, name: str, *, as_command: bool) -> None:
    on = name in state.options
    if not as_command:
        context.print(f"{name:<15}\t{'on' if on else 'off'}")
    elif name in SET_OPTIONS:
        context.print(f"set {'-' if on else '+'}o {name}")
    else:
        context.print(f"shopt {'-s' if on else '-u'} {name}")


@builtin(
    "set",
    "Set shell options and positional parameters, or list all variables.",
    "[OPTION]... [--] [ARGUMENT]...",
    [
        Option("-e", "exit when a command fails (errexit)"),
        Option("-u", "using an unset variable is an error (nounset)"),
        Option("-x", "print each command before it runs (xtrace)"),
        Option("-f", "do not expand pathname patterns (noglob)"),
        Option("-a", "export every variable that is assigned (allexport)"),
        Option("-C", "> does not overwrite files (noclobber)"),
        Option("-E", "functions and subshells inherit the ERR trap (errtrace)"),
        Option("-o NAME", "set an option by name, such as pipefail; alone, list them"),
    ],
    details="A + instead of the - turns an option off.",
    raw=True,
)
def set_(shell: Interpreter, context: Context) -> None:
    state, words = shell.state, context.operands
    if not words:
        print_definitions(context, state)
    apply_options(context, state, words)
    ending = words.pop(0) if words[:1] in (["-"], ["--"]) else ""
    if ending == "-":
        state.options -= {"xtrace", "verbose"}
    if words or ending == "--":
        state.positional = tuple(words)


def apply_options(context: Context, state: State, words: list[str], extra: str = "") -> str:
    """Take the options off the front of `words`. Returns those among `extra` that were given."""
    given = ""
    while words and words[0].startswith(("-", "+")) and words[0] not in ("-", "--"):
        word = words.pop(0)
        if unknown := [letter for letter in word[1:] if letter not in (*LETTERS, "o", *extra)]:
            raise UnsupportedOption(word if unknown[0] == "-" else f"-{unknown[0]}")
        for letter in word[1:]:
            if letter == "O":
                if (name := words.pop(0) if words else "") not in SHOPT_OPTIONS:
                    raise Misuse(f"{name}: invalid shell option name")
                _switch(state, name, word[0] == "-")
            elif letter in extra:
                given += letter
            elif letter != "o":
                _switch(state, LETTERS[letter], word[0] == "-")
            elif not words or words[0].startswith(("-", "+")):
                for name in SET_OPTIONS:
                    _show(context, state, name, as_command=word[0] == "+")
            elif words[0] in SET_OPTIONS:
                _switch(state, words.pop(0), word[0] == "-")
            else:
                raise Misuse(f"{words[0]}: invalid option name")
    return given


@builtin(
    "shopt",
    "Set or show further shell options.",
    "[-s | -u] [-pqo] [NAME]...",
    [
        Option("-s", "turn on"),
        Option("-u", "turn off"),
        Option("-p", "print as commands"),
        Option("-q", "print nothing; the status tells whether all are on"),
        Option("-o", "the names are those of `set -o`"),
    ],
    details="Among the names: globstar extglob nullglob failglob dotglob nocaseglob nocasematch\n"
    "lastpipe inherit_errexit expand_aliases.",
)
def shopt(shell: Interpreter, context: Context) -> None:
    options, state = context.options, shell.state
    known = SET_OPTIONS if options.has("o") else SHOPT_OPTIONS
    if options.has("s") and options.has("u"):
        raise ShellError("cannot set and unset shell options simultaneously")
    wanted = options.has("s") if options.has("s", "u") else None
    listed = [name for name in known if wanted in (None, name in state.options)]
    for name in context.operands or listed:
        if name not in known:
            fail(context, f"{name}: invalid shell option name")
        elif context.operands and wanted is not None:
            _switch(state, name, wanted)
        else:
            if not options.has("q"):
                _show(context, state, name, as_command=options.has("p"))
            if context.operands and name not in state.options:
                context.status = 1


@builtin(
    "umask",
    "Show or set the file creation mask. Files here have fixed modes, so it changes nothing.",
    "[-pS] [MODE]",
    [Option("-p", "print as a command"), Option("-S", "print with letters")],
)
def umask(shell: Interpreter, context: Context) -> None:
    state = shell.state
    if context.operands:
        state.umask = _mask(context.operands[0], state.umask)
        if not context.options.has("S"):
            return
    text = f"{state.umask:04o}"
    if context.options.has("S"):
        text = ",".join(
            f"{who}=" + "".join(c for bit, c in enumerate("rwx") if not int(digit) & 4 >> bit)
            for who, digit in zip("ugo", text[1:], strict=True)
        )
    prefix = "umask -S " if context.options.has("S") else "umask "
    context.print(prefix * context.options.has("p") + text)


def _mask(mode: str, mask: int) -> int:
    """`mode` is a mask in octal, or changes to what the mask allows, such as `g+w,o=`."""
    if re.fullmatch(r"0*[0-7]{1,4}", mode):
        return int(mode, 8) & 0o777
    allowed = ~mask
    for clause in mode.split(","):
        found = re.fullmatch(r"([ugoa]*)([-+=])([rwx]*)", clause)
        if not found:
            raise ShellError(f"{mode}: not an octal number or a symbolic mode")
        who = reduce(or_, (_MODE_BITS[letter] for letter in found[1] or "a"))
        what = who & reduce(or_, (_MODE_BITS[letter] for letter in found[3]), 0)
        kept = allowed & ~who if found[2] == "=" else allowed
        allowed = kept & ~what if found[2] == "-" else kept | what
    return ~allowed & 0o777
