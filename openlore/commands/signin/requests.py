"""What the `passkey` command asks of the daemon. An `identity` of None is the caller."""

from attrs import frozen

from openlore.base.messages import Request


@frozen
class ListPasskeys(Request[list[tuple[str, str, str]]]):
    """Gives each passkey's label, holder and time. Without `identity`, all that one manages."""

    identity: str | None


@frozen
class RegisterPasskey(Request[tuple[str, str]]):
    """Gives the holder's name, and a one-time link at which to register."""

    identity: str | None
    label: str


@frozen
class RevokePasskey(Request[str]):
    """Gives the holder's name."""

    identity: str | None
    label: str
