"""The SFTP subsystem."""

import errno
from collections.abc import Iterator

from twisted.conch.interfaces import ISFTPServer
from twisted.conch.ssh import filetransfer as wire
from twisted.conch.ssh.common import getNS
from zope.interface import implementer

from openlore.base.text import encode, printable
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.avatars.base import SessionAvatar
from openlore.ssh.channel import Channel
from openlore.ssh.sftp.attributes import Attributes, Listed, attributes_of, listed
from openlore.ssh.sftp.downloads import Download
from openlore.ssh.sftp.drafts import AgentDrafts
from openlore.ssh.sftp.files import CallerFiles
from openlore.ssh.sftp.handles import HandleCount
from openlore.ssh.sftp.protocol import SFTPProtocol
from openlore.ssh.sftp.uploads import Upload, Uploads
from openlore.vfs.errors import failure

# Requests are answered in turns, so that a greedy client does not hold up the others.
_REQUESTS_PER_TURN = 64
_BYTES_PER_TURN = 512 * 1024
_SHORTEST_PACKET = 5
# Libraries never read stderr, and what they leave unread takes up the channel's window.
_MOST_REPORTED = 64 * 1024
_RENAME, _STATVFS = b"posix-rename@openssh.com", b"statvfs@openssh.com"


@implementer(ISFTPServer)
class SFTPAvatar(SessionAvatar):
    """Serves the caller's view. What the client writes becomes changes, as with any command."""

    def __init__(
        self,
        channel: Channel,
        session: Session,
        sessions: Sessions,
        handles: HandleCount,
        drafts: AgentDrafts,
    ) -> None:
        super().__init__(channel, session, sessions)
        self.avatar = self
        self.protocol = SFTPProtocol(self, handles)
        self.files = CallerFiles(session, sessions)
        self._uploads = Uploads(self.files, sessions, drafts, self._report)
        self._reported = 0

    async def main(self) -> int:
        try:
            self.files.cwd = await self.session.directory()
            status = await self._serve()
        finally:
            self.protocol.close()
            all_stored = self._uploads.close()
        return status if all_stored else 1

    def gotVersion(self, otherVersion: int, extData: object) -> dict[bytes, bytes]:
        return {_RENAME: b"1", _STATVFS: b"2"}

    async def openFile(self, filename: bytes, flags: int, attrs: Attributes) -> Download | Upload:
        path = self.files.absolute(filename)
        if flags & ~wire.FXF_READ or await self._uploads.draft_at(path):
            return await self._uploads.open(path, flags)
        return await Download.open(self.files, path, self._uploads.is_backing_up)

    async def openDirectory(self, path: bytes) -> Iterator[Listed]:
        directory, entries = await self.files.list_directory(self.files.absolute(path))
        differences = self._uploads.differences_in(directory)
        if replaced := set(map(encode, differences)):
            entries = [each for each in entries if each[0] not in replaced]
            entries += [listed(name, draft.stat) for name, draft in differences.items() if draft]
        return (each for each in entries)

    async def getAttrs(self, path: bytes, followLinks: bool) -> Attributes:
        name = self.files.absolute(path)
        draft = await self._uploads.draft_at(name)
        return attributes_of(draft.stat if draft else await self.files.stat(name, followLinks))

    async def setAttrs(self, path: bytes, attrs: Attributes) -> None:
        """Answer a request to set a file's attributes.

        Modes, owners and times are accepted and ignored, or `scp -p` and editors would fail.
        """
        if "size" in attrs:
            await self._uploads.truncate(self.files.absolute(path), attrs["size"])
        else:
            await self._uploads.require_writable(self.files.absolute(path))

    async def removeFile(self, filename: bytes) -> None:
        await self._uploads.remove(self.files.absolute(filename))

    async def renameFile(self, oldpath: bytes, newpath: bytes) -> None:
        old, new = self.files.absolute(oldpath), self.files.absolute(newpath)
        await self._uploads.rename(old, new, replace=False)

    async def makeDirectory(self, path: bytes, attrs: Attributes) -> None:
        await self._uploads.make_directory(self.files.absolute(path))

    async def removeDirectory(self, path: bytes) -> None:
        await self._uploads.remove_directory(self.files.absolute(path))

    async def readLink(self, path: bytes) -> bytes:
        return encode(await self.files.link_target(self.files.absolute(path)))

    async def makeLink(self, linkPath: bytes, targetPath: bytes) -> None:
        raise failure(errno.EACCES, "Permission denied: links cannot be made")

    async def realPath(self, path: bytes) -> bytes:
        """The last part need not exist: `sftp put -r` asks before it makes the directory."""
        files = self.files
        return encode(await files.in_thread(lambda: files.view.resolve(files.absolute(path))[0]))

    async def extendedRequest(self, extendedName: bytes, extendedData: bytes) -> bytes | None:
        if extendedName == _STATVFS:
            return await self.files.disk_usage(self.files.absolute(getNS(extendedData)[0]))
        if extendedName != _RENAME:
            raise failure(errno.ENOTSUP)
        old, new, _ = getNS(extendedData, 2)
        await self._uploads.rename(self.files.absolute(old), self.files.absolute(new), replace=True)
        return None

    async def _serve(self) -> int:
        channel = self.channel
        while True:
            self.require_open()
            size = self._next_size()
            if size is not None and not _SHORTEST_PACKET <= size <= self.session.limits.packet_size:
                short = size < _SHORTEST_PACKET
                self.complain(
                    "not an SFTP packet" if short else self.sessions.traffic.hit("packet_size")
                )
                return 1
            if not self._has_request():
                if channel.input_ended:
                    # Without a status scp fails after a good copy; without a close sftp hangs.
                    return 0
                await self.changed()
            elif channel.writable:
                await self._take_turn()
            else:
                await self.changed()

    def _next_size(self) -> int | None:
        inbox = self.channel.inbox
        return int.from_bytes(inbox[:4]) if len(inbox) >= 4 else None

    def _has_request(self) -> bool:
        size = self._next_size() or 0
        fits = _SHORTEST_PACKET <= size <= self.session.limits.packet_size
        return fits and len(self.channel.inbox) >= 4 + size

    async def _take_turn(self) -> None:
        await self.files.refresh()
        replies = bytearray()
        for _ in range(_REQUESTS_PER_TURN):
            self.require_open()
            if len(replies) >= _BYTES_PER_TURN or not self._has_request():
                break
            packet = self.channel.read(4 + (self._next_size() or 0))[4:]
            replies += await self.protocol.answer(packet)
        self.channel.write(bytes(replies))

    def _report(self, message: str) -> None:
        self._reported += len(message)
        if self._reported < _MOST_REPORTED:
            self.complain(printable(message, "\n"))
