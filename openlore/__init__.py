"""OpenLore serves documents to coding agents as a filesystem.

The names here are the library's interface. Each is imported on first use, since the command line
and the workers import this package too and must start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from openlore.base.version import VERSION as __version__

if TYPE_CHECKING:
    from openlore.access.principal import Caller
    from openlore.base.errors import ConfigError
    from openlore.commands.context import Context, Failure
    from openlore.commands.declare import Command, command
    from openlore.commands.options import Option
    from openlore.library.files import Files
    from openlore.library.servers import McpServer, Server
    from openlore.library.shell import Result, Shell
    from openlore.vfs.source import Kind, Source, Stat
    from openlore.vfs.streams import BytesReader, Reader

__all__ = [
    "BytesReader",
    "Caller",
    "Command",
    "ConfigError",
    "Context",
    "Failure",
    "Files",
    "Kind",
    "McpServer",
    "Option",
    "Reader",
    "Result",
    "Server",
    "Shell",
    "Source",
    "Stat",
    "__version__",
    "command",
]

_MODULES = {
    "access.principal": ("Caller",),
    "commands.context": ("Context", "Failure"),
    "commands.declare": ("Command", "command"),
    "commands.options": ("Option",),
    "base.errors": ("ConfigError",),
    "library.files": ("Files",),
    "library.servers": ("McpServer", "Server"),
    "library.shell": ("Result", "Shell"),
    "vfs.source": ("Kind", "Source", "Stat"),
    "vfs.streams": ("BytesReader", "Reader"),
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
