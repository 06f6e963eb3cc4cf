"""A program's own commands, sent to the workers. Pickles only ever travel in that direction."""

import base64
import pickle
from collections.abc import Iterable

import cloudpickle

from openlore.base.errors import ConfigError
from openlore.commands.declare import Command


def pack(commands: Iterable[Command]) -> list[str]:
    """Pickle commands by value, so that one may be a closure or live in `__main__`."""
    packed = []
    for command in commands:
        if not isinstance(command, Command):
            raise TypeError(f"{command!r} is not a command: declare it with @openlore.command")
        try:
            packed.append(base64.b64encode(cloudpickle.dumps(command)).decode())
        except (pickle.PicklingError, TypeError) as error:
            raise ConfigError(f"command {command.name} cannot go to a worker: {error}") from None
    return packed


def unpack(packed: list[str]) -> list[Command]:
    return [pickle.loads(base64.b64decode(each)) for each in packed]
