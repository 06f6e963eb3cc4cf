"""`--include`, `--exclude` and `--exclude-dir`."""

from __future__ import annotations

from collections.abc import Callable

from openlore.commands.context import Context, Failure
from openlore.commands.searching._common import read_patterns
from openlore.patterns import compile_glob
from openlore.search.walking import Scope
from openlore.vfs.errors import describe

Test = Callable[[str], object]


class GlobScope(Scope):
    """The last glob that matches decides. If none does, the opposite of the first one holds."""

    def __init__(self, context: Context) -> None:
        self._files: list[tuple[Test, bool]] = []
        self._directories: list[Test] = []
        for given in context.options:
            glob = given.value or ""
            if given.key in ("include", "exclude"):
                self._files.insert(0, (compile_glob(glob).test, given.key == "include"))
            elif given.key == "exclude-dir":
                self._directories.append(compile_glob(glob.rstrip("/") or glob).test)
            elif given.key == "exclude-from":
                try:
                    lines = filter(None, map(str.rstrip, read_patterns(context, glob)))
                except OSError as error:
                    raise Failure(f"{glob}: {describe(error)}") from None
                self._files[:0] = [(compile_glob(line).test, False) for line in lines]
        self._default = not (self._files and self._files[-1][1])
        self.selective = bool(self._files or self._directories)

    def enters(self, name: str) -> bool:
        base = name.rpartition("/")[2]
        return not any(test(base) for test in self._directories)

    def takes(self, name: str) -> bool:
        base = name.rpartition("/")[2]
        for test, include in self._files:
            if test(base):
                return include
        return self._default

    def takes_operand(self, word: str, is_directory: bool) -> bool:
        """A glob may match an operand as a whole, or from after any slash."""
        if not self.selective:
            return True
        tails = [word, *(word[at + 1 :] for at, char in enumerate(word) if char == "/")]
        if is_directory:
            return not any(test(tail) for test in self._directories for tail in tails)
        verdicts = (include for test, include in self._files if any(map(test, tails)))
        return next(verdicts, self._default)
