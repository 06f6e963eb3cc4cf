"""/tmp in a worker: its limits, and how the daemon keeps it between interactive lines."""

import json
import struct

from openlore.base.config.limits import KIB, MIB, Limits
from openlore.base.messages import Send
from openlore.session.worker.requests import ReserveScratch
from openlore.vfs.memory import MemorySource

_UNCOUNTED = 64 * KIB
_LENGTH = struct.Struct("!I")


def open_scratch(saved: bytes, limits: Limits, send: Send) -> MemorySource:
    reserved = max(_UNCOUNTED, len(saved))

    def reserve(total: int) -> None:
        nonlocal reserved
        if total > limits.tmp_size:
            raise limits.exceeded("tmp_size")
        if total > reserved:
            wanted = min(total + MIB, limits.tmp_size)
            if not send(ReserveScratch(wanted)):
                raise limits.exceeded("tmp_total")
            reserved = wanted

    scratch = MemorySource(reserve)
    if saved:
        _restore(scratch, saved)
    scratch.changed = False
    return scratch


def save_scratch(scratch: MemorySource) -> bytes:
    entries = list(scratch.entries())
    index = json.dumps(
        [(path, None if content is None else len(content), at) for path, content, at in entries]
    ).encode()
    return b"".join((_LENGTH.pack(len(index)), index, *(entry[1] or b"" for entry in entries)))


def _restore(scratch: MemorySource, saved: bytes) -> None:
    start = _LENGTH.size + _LENGTH.unpack_from(saved)[0]
    index = json.loads(saved[_LENGTH.size : start])
    for path, size, _ in index:
        if size is None:
            scratch.mkdir(path)
        else:
            scratch.create(path).write(saved[start : start + size])
            start += size
    for path, _, mtime in index:
        scratch.touch(path, mtime)
