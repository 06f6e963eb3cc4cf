"""What a caller becomes after logging in: an avatar that opens commands, shells and SFTP."""

import errno
from collections.abc import Callable
from typing import Any

from attrs import evolve
from twisted.conch.avatar import ConchUser
from twisted.conch.interfaces import IConchUser
from twisted.cred.portal import IRealm
from zope.interface import implementer

from openlore.access.principal import Caller, Principal
from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.channel import Channel, Program
from openlore.ssh.commands import Command
from openlore.ssh.sftp import SftpServer
from openlore.ssh.shells import PromptShell, ScriptShell
from openlore.ssh.transfer import Transfer
from openlore.vfs.errors import failure

_MOTD = """\
Welcome to OpenLore. Explore with ls, tree, cat, grep and find.
Type 'help' for all commands, and 'exit' to leave.
"""


@implementer(IRealm)
class Realm:
    def __init__(self, settings: Settings, sessions: Sessions) -> None:
        self.sessions = sessions
        self.limits = settings.limits
        self.motd = _MOTD if settings.motd is None else settings.motd
        if settings.motd_file:
            self.motd = read_text(settings.motd_file, "MOTD file")

    def requestAvatar(
        self, avatarId: object, mind: Any, *interfaces: Any
    ) -> tuple[Any, "Avatar", Callable[[], None]]:
        """`avatarId` is a `Principal`, or anonymous; `mind` is the `Caller` without it."""
        caller = evolve(mind, principal=avatarId if isinstance(avatarId, Principal) else None)
        return IConchUser, Avatar(self, caller), lambda: None

    def limit_hit(self, name: str) -> str:
        """Count it, and return its message."""
        return self.sessions.traffic.hit(name)


class Avatar(ConchUser):
    def __init__(self, realm: Realm, caller: Caller) -> None:
        super().__init__()
        self.caller = caller
        self._realm = realm
        self._sessions = realm.sessions
        self._clock = realm.sessions.reactor
        # Replaced and never changed, because threads read it.
        self._sftp_servers: tuple[SftpServer, ...] = ()

    def lookupChannel(
        self, channelType: bytes, windowSize: int, maxPacket: int, data: bytes
    ) -> Channel:
        return Channel(self, windowSize, maxPacket)

    def gotGlobalRequest(self, requestType: bytes, data: bytes) -> bool:
        return False

    def command(self, channel: Channel, text: bytes) -> Program:
        return Command(channel, self._open(self.caller), self._clock, text)

    def shell(self, channel: Channel) -> Program:
        realm, session = self._realm, self._open(self.caller, interactive=True)
        common = (channel, session, self._clock, realm.limits, realm.limit_hit)
        return PromptShell(*common, realm.motd) if channel.pty else ScriptShell(*common)

    def sftp(self, channel: Channel) -> Program:
        server = SftpServer(self._check_room_for_handle)
        self._sftp_servers = (*(each for each in self._sftp_servers if not each.closed), server)
        session = self._open(evolve(self.caller, door="sftp"))
        return Transfer(channel, session, self._sessions, server)

    def _open(self, caller: Caller, interactive: bool = False) -> Session:
        return self._sessions.open(caller, interactive, connection=id(self))

    def _check_room_for_handle(self) -> None:
        if sum(each.open_handles for each in self._sftp_servers) >= self._realm.limits.sftp_handles:
            raise failure(errno.EMFILE, self._realm.limit_hit("sftp_handles"))
