"""Finds the declared commands, and offers each caller those that they may use."""

import pkgutil
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module

import openlore.commands
from openlore.commands.advice import advise
from openlore.commands.declare import Command


@cache
def command_groups() -> dict[str, tuple[Command, ...]]:
    """The commands of each folder. Modules whose names start with `_` are not searched."""
    return {
        group.name: tuple(dict.fromkeys(_declared_in(f"openlore.commands.{group.name}")))
        for group in pkgutil.iter_modules(openlore.commands.__path__)
        if group.ispkg
    }


def _declared_in(package_name: str) -> Iterator[Command]:
    package = import_module(package_name)
    names = [found.name for found in pkgutil.iter_modules(package.__path__)]
    modules = [import_module(f"{package_name}.{name}") for name in names if name[0] != "_"]
    for module in (package, *modules):
        yield from (value for value in vars(module).values() if isinstance(value, Command))


def standard_commands() -> list[Command]:
    return [command for group in command_groups().values() for command in group]


#: What this worker's server adds to the standard commands: skills, and a library user's own.
added_commands: list[Command] = []


class Registry:
    """The commands that one caller may use, by name; implements `CommandTable`.

    Of two commands with the same name, the later wins.
    """

    def __init__(self, commands: Iterable[Command], enabled_commands: frozenset[str] = frozenset()):
        self._commands = {
            name: command
            for command in commands
            if command.needs is None or command.needs in enabled_commands
            for name in (command.name, *command.aliases)
        }

    def find(self, name: str) -> Command | None:
        return self._commands.get(name)

    def names(self) -> list[str]:
        """List the command names, sorted, without subcommands such as `lore history`."""
        return sorted(name for name in self._commands if " " not in name)

    def is_builtin(self, name: str) -> bool:
        return name in self._commands and self._commands[name].builtin

    def advice(self, name: str) -> str | None:
        return advise(name, self.names())
