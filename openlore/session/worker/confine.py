"""Limits a worker's memory and file access, before it receives any client's text."""

import ctypes
import os
import resource
import site
import struct
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress

from openlore.base.children import is_frozen

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_READ_FILE, _READ_DIRECTORY = 1 << 2, 1 << 3
_TCP_BIND_AND_CONNECT = _OTHERS_SOCKETS_AND_SIGNALS = 0b11
# How many kinds of file access each version of Landlock knows.
_FILE_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15}
_SYSTEM_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo")


def limit_memory(size: int) -> None:
    """Set RLIMIT_DATA, because RLIMIT_AS would count the memory-mapped indexes."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses some values, and a lower hard limit may be in force already.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


def restrict_files(readable: Iterable[str], writable: Iterable[str] = ()) -> bool:
    """Deny all files but program code, `readable` and `writable`. False without Landlock."""
    if sys.platform != "linux":
        return False
    libc = ctypes.CDLL(None, use_errno=True)
    version = libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION)
    if version < 1:
        return False
    handled = [(1 << _FILE_RIGHTS.get(version, 16)) - 1]
    handled += [_TCP_BIND_AND_CONNECT] * (version >= 4)
    handled += [_OTHERS_SOCKETS_AND_SIGNALS] * (version >= 6)
    attributes = struct.pack(f"={len(handled)}Q", *handled)
    ruleset = libc.syscall(_CREATE_RULESET, attributes, ctypes.c_size_t(len(attributes)), 0)
    if ruleset < 0:
        return False
    try:
        rules = dict.fromkeys((*readable, *_code_folders()), _READ_FILE | _READ_DIRECTORY)
        rules |= dict.fromkeys(writable, handled[0])
        if is_frozen():
            # Modules are read from the executable itself.
            rules[sys.executable] = _READ_FILE
        for path, rights in rules.items():
            with suppress(OSError):
                descriptor = os.open(path, os.O_PATH)
                rule = struct.pack("=Qi", rights, descriptor)
                libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
                os.close(descriptor)
        libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        return bool(libc.syscall(_RESTRICT_SELF, ruleset, 0) == 0)
    finally:
        os.close(ruleset)


def _code_folders() -> list[str]:
    """The folders from which libraries import codecs, lexers and the like on first use."""
    if is_frozen():
        return [sys.prefix, *_SYSTEM_FOLDERS]
    paths = sysconfig.get_paths()
    return [
        *(paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        *(path for path in sys.path if path.endswith("-packages")),
        *site.getsitepackages(),
        *sys.modules["openlore"].__path__,
        *_SYSTEM_FOLDERS,
    ]
