"""Tab completion for the interactive shell."""

import posixpath

from openlore.commands.registry import Registry, added_commands, standard_commands
from openlore.vfs.view import View

_MOST = 2000


def complete(
    view: View, word: str, command: str | None, cwd: str, home: str, enabled_commands: list[str]
) -> list[str]:
    """The unquoted words that `word` could become; a directory's ends with a slash.

    `command` is the command that the word is an argument of, or None if it is the first word.
    """
    registry = Registry(standard_commands() + added_commands, frozenset(enabled_commands))
    if command is None and "/" not in word:
        return [name for name in registry.names() if name.startswith(word)]
    declared = registry.find(command or "")
    if declared and word.startswith("-"):
        flags = {flag for option in declared.options for flag in option.flags} | {"--help"}
        return sorted(flag for flag in flags - {"-NUM"} if flag.startswith(word))
    start = word.rpartition("/")[2]
    typed = word.removesuffix(start)
    folder = home + typed[1:] if typed.startswith("~/") else posixpath.join(cwd, typed)
    try:
        nodes = [node for node in view.list(folder) if node.name.startswith(start)]
        return [
            typed + node.name + "/" * node.follow().is_directory
            for node in nodes[:_MOST]
            if (start or not node.name.startswith("."))
            and (command != "cd" or node.follow().is_directory)
        ]
    except OSError:
        return []
