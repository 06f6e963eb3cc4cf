"""What interrupts the flow of a script."""


class ShellError(Exception):
    """An expansion or assignment failed.

    Inside a builtin this fails the builtin. Elsewhere the shell gives up the current line, and a
    subshell ends.
    """


class ReadonlyError(ShellError):
    """A read-only variable was assigned to or unset."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name}: readonly variable")


class ArithmeticFault(ShellError):
    """An expression is malformed or has no value."""


class AbortLine(Exception):
    """Give up the current line, from however deep inside builtins. The cause has been reported."""

    def __init__(self, *, whole_script: bool = False) -> None:
        self.whole_script = whole_script


class Fatal(Exception):
    """An error that ends a shell that is not interactive, such as `${x?}`."""


class Exit(Exception):
    """`exit`, or a failure under `set -e`."""

    def __init__(self, status: int, *, unwinds: bool = False) -> None:
        self.status = status
        #: After a failure inside a redirected call, bash leaves the functions before the EXIT trap.
        self.unwinds = unwinds


class Return(Exception):
    """`return`."""

    def __init__(self, status: int) -> None:
        self.status = status


class LoopJump(Exception):
    """`break` or `continue`, out of `levels` loops."""

    def __init__(self, levels: int, *, resumes: bool, status: int = 0) -> None:
        self.levels = levels
        self.resumes = resumes
        self.status = status


class ScriptFault(Exception):
    """Bad arithmetic in a subscript or for an integer variable. It gives up the whole script."""
