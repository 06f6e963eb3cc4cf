"""The realm, which turns a login into a user, and the user, which gives each channel an avatar."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from attrs import evolve
from twisted.conch.avatar import ConchUser
from twisted.conch.interfaces import IConchUser
from twisted.cred.portal import IRealm
from zope.interface import implementer

from openlore.access.principal import Caller, Principal
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.avatars.exec import ExecAvatar
from openlore.ssh.avatars.sftp import SFTPAvatar
from openlore.ssh.avatars.shell import ShellAvatar, read_motd
from openlore.ssh.channel import Avatar, Channel
from openlore.ssh.sftp.drafts import AgentDrafts
from openlore.ssh.sftp.handles import HandleCount


@implementer(IRealm)
class LoreRealm:
    """Gives Conch one `LoreUser` for each connection. Raises `ConfigError` for a bad MOTD file."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._motd = read_motd(sessions.settings)
        self._drafts = AgentDrafts(sessions)

    def requestAvatar(
        self, avatarId: object, mind: Any, *interfaces: Any
    ) -> tuple[Any, "LoreUser", Callable[[], None]]:
        """`avatarId` is a `Principal`, or anonymous; `mind` is the `Caller` without it."""
        caller = evolve(
            mind,
            principal=avatarId if isinstance(avatarId, Principal) else None,
            session=secrets.token_hex(8),
            session_started=time.time(),
        )
        return IConchUser, LoreUser(self._sessions, caller, self._motd, self._drafts), lambda: None


class LoreUser(ConchUser):
    """One logged-in connection. Each of its channels gets an avatar with a session of its own."""

    def __init__(self, sessions: Sessions, caller: Caller, motd: str, drafts: AgentDrafts) -> None:
        super().__init__()
        self.caller = caller
        self._sessions = sessions
        self._motd = motd
        self._drafts = drafts
        self._handles = HandleCount(sessions.traffic)

    def lookupChannel(
        self, channelType: bytes, windowSize: int, maxPacket: int, data: bytes
    ) -> Channel:
        return Channel(self, windowSize, maxPacket)

    def gotGlobalRequest(self, requestType: bytes, data: bytes) -> bool:
        return False

    def exec_avatar(self, channel: Channel, command: bytes) -> Avatar:
        return ExecAvatar(channel, self._open(self.caller), self._sessions, command)

    def shell_avatar(self, channel: Channel) -> Avatar:
        session = self._open(self.caller, interactive=True)
        return ShellAvatar(channel, session, self._sessions, self._motd)

    def sftp_avatar(self, channel: Channel) -> Avatar:
        session = self._open(evolve(self.caller, door="sftp"))
        return SFTPAvatar(channel, session, self._sessions, self._handles, self._drafts)

    def _open(self, caller: Caller, interactive: bool = False) -> Session:
        return self._sessions.open(caller, interactive, connection=self.caller.session)
