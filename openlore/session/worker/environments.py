"""Builds a job's mounts and server information from values that the worker keeps."""

from functools import lru_cache
from typing import Any

from openlore.base.messages import Send, unpack
from openlore.session.worker.messages import Environment, WorkerJob
from openlore.session.worker.remote import RemoteSource
from openlore.shell.call import ServerInfo
from openlore.vfs.filters import forget_folders
from openlore.vfs.generated import FixedFile
from openlore.vfs.source import Mount
from openlore.vfs.spec import mounts_from_json, open_mounts
from openlore.vfs.tree import MountSet

_UNPACKED_VALUES = 32
_MOUNT_SETS = 8


class EnvironmentCache:
    """The daemon sends each large value once, and says when to drop it."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._packed: dict[str, bytes] = {}
        self._value = lru_cache(_UNPACKED_VALUES)(self._unpack)
        self._mounts = lru_cache(_MOUNT_SETS)(self._open_mounts)

    def update(self, job: WorkerJob) -> None:
        self._packed.update(job.cached)
        for digest in job.dropped:
            del self._packed[digest]

    def mounts(self, environment: Environment) -> MountSet:
        # The mounts outlive a job, but what their filters have read of the disk must not.
        forget_folders()
        return self._mounts(environment.folders, *environment.sources)

    def server_info(self, environment: Environment) -> ServerInfo:
        """What commands may know of the server and the caller.

        Later jobs share the values in its `extra`, so commands must not change them.
        """
        server = self._value(environment.server)
        context = {name: self._value(digest) for name, digest in environment.context.items()}
        own = {
            "identity": environment.identity,
            "door": environment.protocol,
            "enabled_commands": environment.enabled_commands,
            "extra": server["extra"] | context,
        }
        return ServerInfo(**server | own)

    def _unpack(self, digest: str) -> Any:
        return unpack(self._packed[digest])

    def _open_mounts(self, folders: str, *sources: str) -> MountSet:
        mounts = open_mounts(mounts_from_json(self._unpack(folders)))
        for points, listed, fixed in map(self._unpack, sources):
            for at in points:
                source = FixedFile(*fixed[at]) if at in fixed else RemoteSource(self._send, at)
                mounts.append(Mount(at, source, listed=listed))
        return MountSet(mounts)
