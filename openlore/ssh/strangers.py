"""Decides when an unknown key is the last that a client has, so that it may enter as a guest.

A client offers its keys one by one and stops at the first that is accepted. Accepting an unknown
key would hide a known one behind it, and refusing all would shut out a guest. The protocol does
not say how many keys are left, so each family of clients needs its own way to tell. Clients that
are not named here are refused each unknown key, and then pass keyboard-interactive.
"""

from collections import Counter
from enum import Enum, auto
from typing import Any

from twisted.conch.ssh.common import NS
from twisted.conch.ssh.connection import MSG_GLOBAL_REQUEST

# Two sightings could be two files that hold the same key.
_SIGHTINGS = 3
_RETRY_SECONDS = 5
_MOST_AWAITED = 1024
_PING = NS("keepalive@openssh.com") + b"\1"


class Verdict(Enum):
    """What to do with an unknown key."""

    REFUSE = auto()
    #: Refuse it, but report partial success.
    ASK_AGAIN = auto()
    #: Admit the client as a guest, once it has signed.
    ADMIT = auto()


class Stranger:
    """Follows the unknown keys of one connection."""

    #: Whether the client accepts success in answer to a mere query about a key.
    may_skip_signature = False

    def __init__(self) -> None:
        #: How often each fingerprint was offered, in the order of the first offers.
        self.keys: Counter[str] = Counter()
        self.tried_none = False
        self.answered_ping = False

    def offered(self, key: str, user: str) -> Verdict:
        self.keys[key] += 1
        return Verdict.REFUSE

    def asked_to_sign(self) -> None:
        """The client was just told that a key would do."""

    def gave_up(self, user: str) -> None:
        """The client has left without logging in."""


class _OpenSSH(Stranger):
    """Tells when OpenSSH has offered all its keys.

    After a partial success it goes through its keys again. If one recurs, none was known.
    """

    may_skip_signature = True

    def offered(self, key: str, user: str) -> Verdict:
        super().offered(key, user)
        return Verdict.ADMIT if self.keys[key] >= _SIGHTINGS else Verdict.ASK_AGAIN


class _Rclone(Stranger):
    """Tells when rclone has offered all its keys.

    When all its keys are refused it connects again at once, and by then we know its last.
    """

    def __init__(self, address: str, retries: "AwaitedRetries") -> None:
        super().__init__()
        self._address = address
        self._retries = retries
        self._admitted: str | None = None

    def offered(self, key: str, user: str) -> Verdict:
        super().offered(key, user)
        if not self._admitted and self._retries.take((self._address, user, *self.keys)):
            self._admitted = key
        return Verdict.ADMIT if key == self._admitted else Verdict.REFUSE

    def gave_up(self, user: str) -> None:
        if self.keys:
            self._retries.expect((self._address, user, *self.keys))


class _NodeSsh2(Stranger):
    """Tells when node's ssh2 has offered all its keys.

    It never retries. Its `privateKey` is a single key, whereas an agent may hold more.

    It signs with a `privateKey` before it reads the next packet, and with an agent only later. So
    a ping that follows the request for a signature is answered first only where there is an agent.
    A client that does not begin with "none" has a list of methods of its own, perhaps of keys.
    """

    def __init__(self, transport: Any) -> None:
        super().__init__()
        self._transport = transport

    def offered(self, key: str, user: str) -> Verdict:
        super().offered(key, user)
        return Verdict.ADMIT if self.tried_none and not self.answered_ping else Verdict.REFUSE

    def asked_to_sign(self) -> None:
        self._transport.sendPacket(MSG_GLOBAL_REQUEST, _PING)


class AwaitedRetries:
    """The connections that were just refused. Each lets one more with the same keys in."""

    def __init__(self, clock: Any) -> None:
        self._clock = clock
        self._awaited: list[tuple[tuple[str, ...], float]] = []

    def expect(self, attempt: tuple[str, ...]) -> None:
        self._awaited.append((attempt, self._clock.seconds() + _RETRY_SECONDS))
        del self._awaited[:-_MOST_AWAITED]

    def take(self, attempt: tuple[str, ...]) -> bool:
        now = self._clock.seconds()
        self._awaited = [each for each in self._awaited if each[1] > now]
        found = next((each for each in self._awaited if each[0] == attempt), None)
        if found:
            self._awaited.remove(found)
        return found is not None


def stranger_on(transport: Any, retries: AwaitedRetries) -> Stranger:
    """The rules for the client at the other end of `transport`, by its version string."""
    software = transport.otherVersionString.removeprefix(b"SSH-2.0-")
    if software.startswith(b"OpenSSH"):
        return _OpenSSH()
    if software.startswith(b"rclone"):
        return _Rclone(transport.address, retries)
    if software.startswith(b"ssh2js"):
        return _NodeSsh2(transport)
    return Stranger()
