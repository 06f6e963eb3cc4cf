"""The SFTP subsystem on a channel: framing, pacing, the operator's hooks, and leaving."""

from collections import deque

from twisted.internet.threads import deferToThreadPool

from openlore.access.policy.docsets import Rights
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.channel import Channel
from openlore.ssh.program import SessionProgram
from openlore.ssh.sftp import SftpServer, is_quick

# Requests are answered in turns, so that a greedy client does not hold up the others.
_REQUESTS_PER_TURN = 64
_BYTES_PER_TURN = 512 * 1024
_SHORTEST_PACKET = 5
# Making a view costs more than answering a request, so one lasts while the rights stay the same.
_VIEW_SECONDS = 0.25


class ReadHookPending(Exception):
    """The hooks must hear of this read first. Its request is then tried again."""


class Transfer(SessionProgram):
    """If there are hooks, each read is told to `Session.before_read`, which may forbid it."""

    def __init__(
        self, channel: Channel, session: Session, sessions: Sessions, server: SftpServer
    ) -> None:
        super().__init__(channel, session, sessions.reactor)
        self._reactor = sessions.reactor
        self._server = server
        self._announces = sessions.read_guard is not None
        self._traffic = sessions.traffic
        self._audit = sessions.access.audit
        self._rights: Rights | None = None
        self._view_expires = 0.0
        self._requests: deque[bytes] = deque()
        # What the hooks have said of the reads of the first request.
        self._verdicts: dict[tuple[str, str], OSError | None] = {}

    async def main(self) -> int:
        try:
            self._server.cwd = await self.session.directory()
            return await self._serve()
        finally:
            self._server.close()

    async def _serve(self) -> int:
        while True:
            self.require_open()
            sane = self._collect()
            if self._requests and self.channel.writable:
                await self._take_turn()
            elif not self._requests and not sane:
                short = int.from_bytes(self.channel.inbox[:4]) < _SHORTEST_PACKET
                self.complain("not an SFTP packet" if short else self._traffic.hit("packet_size"))
                return 1
            elif not self._requests and self.channel.input_ended:
                # Without a status scp fails after a good copy; without a close sftp hangs.
                return 0
            else:
                await self.changed()

    def _collect(self) -> bool:
        """Take whole requests from the channel. False if what comes next is no request."""
        inbox, room = self.channel.inbox, _BYTES_PER_TURN - sum(map(len, self._requests))
        while len(inbox) >= 4 and len(self._requests) < _REQUESTS_PER_TURN and room > 0:
            size = int.from_bytes(inbox[:4])
            if not _SHORTEST_PACKET <= size <= self._traffic.limits.packet_size:
                return False
            if len(inbox) < 4 + size:
                break
            self._requests.append(self.channel.read(4 + size)[4:])
            room -= size
        return True

    async def _refresh_view(self) -> None:
        rights, now = await self.session.rights(), self.clock.seconds()
        if rights != self._rights or now >= self._view_expires:
            self._server.tree = view = await self.session.view()
            view.before_read = self._check_read if self._announces else None
            self._rights, self._view_expires = rights, now + _VIEW_SECONDS

    async def _take_turn(self) -> None:
        await self._refresh_view()
        if all(map(is_quick, self._requests)):
            replies, read = self._answer_some()
        else:
            pool = self._reactor.getThreadPool()
            replies, read = await deferToThreadPool(self._reactor, pool, self._answer_some)
        while self._server.opened:
            path = self._server.opened.pop(0)
            self._audit.record(
                "command", self.session.caller, command="sftp get", status=0, read=[path]
            )
        self.channel.write(replies)
        if read:
            try:
                await self.session.before_read(*read)
                self._verdicts[read] = None
            except OSError as veto:
                self._verdicts[read] = veto

    def _answer_some(self) -> tuple[bytes, tuple[str, str] | None]:
        """The replies, and the read that must be announced before any more can be given."""
        replies = bytearray()
        while self._requests and len(replies) < _BYTES_PER_TURN:
            try:
                replies += self._server.answer(self._requests[0])
            except ReadHookPending as read:
                return bytes(replies), read.args
            self._requests.popleft()
            self._verdicts.clear()
        return bytes(replies), None

    def _check_read(self, kind: str, path: str) -> None:
        if (kind, path) not in self._verdicts:
            raise ReadHookPending(kind, path)
        if veto := self._verdicts[kind, path]:
            raise veto
