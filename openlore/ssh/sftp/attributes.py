"""File attributes, as the dictionaries of Conch's SFTP interfaces and on the wire."""

import stat
import struct
import time

from twisted.conch.ssh import filetransfer as wire

from openlore.base.text import encode
from openlore.vfs.source import OWNER, Stat

Attributes = dict[str, int]
#: A directory entry: its name, its line in `ls -l`, and its attributes.
Listed = tuple[bytes, bytes, Attributes]

_HALF_A_YEAR = 182 * 86400
_SENT = wire.FILEXFER_ATTR_SIZE | wire.FILEXFER_ATTR_PERMISSIONS | wire.FILEXFER_ATTR_ACMODTIME


def attributes_of(found: Stat) -> Attributes:
    mtime = min(max(int(found.mtime), 0), 2**32 - 1)
    return {"size": found.size, "permissions": found.mode, "atime": mtime, "mtime": mtime}


def listed(name: str, found: Stat) -> Listed:
    attributes = attributes_of(found)
    recent = abs(time.time() - attributes["mtime"]) < _HALF_A_YEAR
    when = time.strftime("%b %e %H:%M" if recent else "%b %e  %Y", time.gmtime(attributes["mtime"]))
    line = f"{stat.filemode(found.mode)}    1 {OWNER:8} {OWNER:8} {found.size:8} {when} {name}"
    return encode(name), encode(line), attributes


def pack_attributes(attributes: Attributes) -> bytes:
    return struct.pack(
        "!LQ3L", _SENT, *map(attributes.get, ("size", "permissions", "atime", "mtime"))
    )


def parse_attributes(data: bytes) -> Attributes:
    """Read the attributes of a request.

    Only the size: a client cannot set a file's owner, mode or times.
    """
    (flags,) = struct.unpack_from("!L", data)
    return {"size": struct.unpack_from("!Q", data, 4)[0]} if flags & wire.FILEXFER_ATTR_SIZE else {}
