"""Signal names, with the numbers of Linux whatever the host."""

from openlore.commands.builtins._builtin import integer

_NAMES = """
    EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT
    STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS
"""
SIGNALS = _NAMES.split()


def signal_name(word: str) -> str | None:
    """The name without `SIG` for a name or a number, if it is one."""
    number = integer(word)
    if number is not None:
        return SIGNALS[number] if 0 <= number < len(SIGNALS) else None
    name = word.upper().removeprefix("SIG")
    return name if name in SIGNALS else None


def signal_table() -> str:
    cells = [f"{number:2}) SIG{name}" for number, name in enumerate(SIGNALS)][1:]
    return "\n".join("\t".join(cells[start : start + 5]) for start in range(0, len(cells), 5))
